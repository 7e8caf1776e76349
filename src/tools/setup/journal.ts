import { existsSync, readdirSync, rmdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { readStored, writeStored } from "../../core/state/json-file.ts";
import { SETUP_JOURNAL } from "../../core/state/layout.ts";
import { applyEdit, checkWritable, existingFolderOf } from "../../doors/settings/settings-file.ts";
import type { EditPlan, PlannedEdit } from "./plan.ts";

interface Entry extends PlannedEdit {
  /** The nearest folder above the file that was there already. */
  readonly oldFolder: string;
}

/** Records the edits of `ambit init`, so that a file which nobody has touched since can be restored byte for byte. */
export class SetupJournal {
  readonly #file: string;
  readonly #entries: Map<string, Entry>;

  constructor(stateFolder: string) {
    this.#file = join(stateFolder, SETUP_JOURNAL.path);
    const entries = readStored<{ entries: Entry[] }>(this.#file, SETUP_JOURNAL.version)?.entries ?? [];
    this.#entries = new Map(entries.map((entry) => [entry.file, entry]));
  }

  install(edits: readonly PlannedEdit[]): void {
    for (const { file } of edits) checkWritable(file);
    for (const edit of edits) {
      const earlier = this.#entries.get(edit.file);
      const before = earlier && earlier.after === edit.before ? earlier.before : edit.before;
      this.#entries.set(edit.file, { ...edit, before, oldFolder: earlier?.oldFolder ?? existingFolderOf(edit.file) });
    }
    this.#save();
    for (const edit of edits) applyEdit(edit);
  }

  /** Plans to put back the chosen files that are still as they were left. */
  planRestoring(plan: EditPlan, isChosen: (edit: PlannedEdit) => boolean): void {
    for (const entry of this.#entries.values()) {
      if (isChosen(entry) && plan.read(entry.file) === entry.after) plan.write(entry.owner, entry.file, entry.before);
    }
  }

  /** `isLast` says of a file that nothing of Ambit's is left in it. */
  uninstall(edits: readonly PlannedEdit[], isLast: (edit: PlannedEdit) => boolean): void {
    for (const { file } of edits) checkWritable(file);
    for (const edit of edits) applyEdit(edit);
    for (const { file } of edits.filter(isLast)) {
      const oldFolder = this.#entries.get(file)?.oldFolder;
      this.#entries.delete(file);
      if (oldFolder) removeEmptyFolders(dirname(file), oldFolder);
    }
    this.#save();
  }

  #save(): void {
    writeStored(this.#file, SETUP_JOURNAL.version, { entries: [...this.#entries.values()] });
  }
}

function removeEmptyFolders(folder: string, upTo: string): void {
  if (folder === upTo || (existsSync(folder) && readdirSync(folder).length > 0)) return;
  if (existsSync(folder)) rmdirSync(folder);
  removeEmptyFolders(dirname(folder), upTo);
}
