import { type FileEdit, readEditableText, readText } from "../../doors/settings/settings-file.ts";

export interface PlannedEdit extends FileEdit {
  /** The host whose file it is, or "policy". */
  readonly owner: string;
}

/** Changes to files, gathered so that all can be shown before any is made. Later steps read what earlier ones left. */
export class EditPlan {
  readonly #edits = new Map<string, PlannedEdit>();

  readonly read = (file: string): string | undefined =>
    this.#edits.has(file) ? this.#edits.get(file)?.after : readText(file);

  write(owner: string, file: string, after: string | undefined): void {
    if (after === this.read(file)) return;
    this.#edits.set(file, { owner, file, before: readEditableText(file), ...this.#edits.get(file), after });
  }

  get edits(): PlannedEdit[] {
    return [...this.#edits.values()].filter(({ before, after }) => before !== after);
  }
}
