import { rmSync } from "node:fs";
import { join } from "node:path";
import { isWithin } from "../../model/paths.ts";
import { entryAt } from "../../system/entries.ts";
import { withPinned, withPinnedFolder } from "../../system/pinned.ts";
import type { Job } from "../job.ts";
import { HOST_DISK } from "./host-disk.ts";
import { Lender } from "./loans.ts";
import type { Fixture, Mount } from "./mounts.ts";
import { outermost } from "./plan.ts";
import type { Survey } from "./survey.ts";

/** The scratch folders of one command: the session's private temp folders, and one for each loan outside them. */
export class Borrowing {
  readonly fixtures: readonly Fixture[];
  readonly #job: Job;
  readonly #view: Survey;
  readonly #lenders: { readonly temp: Lender; readonly own: Lender };

  constructor(job: Job, view: Survey, temp: Lender, ownFolder: string) {
    this.#job = job;
    this.#view = view;
    this.#lenders = { temp, own: new Lender(ownFolder) };
    const scratch = ({ folder: root }: Lender, at: string): Fixture => ({ source: root + at, at, writable: true });
    this.fixtures = [
      ...view.tempFolders.map((folder) => scratch(temp, folder)),
      ...outermost(view.loans.flatMap(({ folder, inTemp }) => (inTemp ? [] : folder))).map((folder) =>
        scratch(this.#lenders.own, folder),
      ),
    ];
    for (const folder of job.gate.policy.temp) withPinnedFolder(temp.folder + folder, () => {}, { create: true });
    for (const loan of view.loans) this.#lenders[loan.inTemp ? "temp" : "own"].lend(loan, view.reading);
  }

  /** Gives sentences on what could not be taken back. */
  async settle(): Promise<string[]> {
    const { gate, admitting } = this.#job;
    const notes: string[] = [];
    for (const loan of this.#view.loans) {
      const note = await this.#lenders[loan.inTemp ? "temp" : "own"].takeBack(
        loan,
        this.#view.reading,
        gate,
        admitting,
      );
      if (note) notes.push(note);
    }
    return notes;
  }
}

/**
 * Removes what an earlier command left where a mount point must go, in a folder that it could write. An older
 * bubblewrap follows a link there, and creates the mount point wherever that leads.
 */
export function clearWay(mounts: readonly Mount[], fixtures: readonly Fixture[]): void {
  for (const { source, at: top } of fixtures.filter(({ writable }) => writable)) {
    for (const { at, options } of mounts.filter((mount) => mount.at !== top && isWithin(mount.at, top))) {
      const [path, ...more] = [source, ...at.slice(top.length + 1).split("/")];
      let way = path;
      for (const [index, name] of more.entries()) {
        way = join(way, name);
        const stats = entryAt(way);
        const wantsFile = index === more.length - 1 && options[0] !== "--symlink" && HOST_DISK.kindOf(at) === "file";
        if (stats?.isDirectory() || (wantsFile && stats?.isFile())) continue;
        if (stats) withPinned(way, (entry) => rmSync(entry));
        break;
      }
    }
  }
}
