import type { Job } from "../job.ts";
import { Lender } from "./loans.ts";
import type { Fixture } from "./mounts.ts";
import { outermost } from "./paths.ts";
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
    for (const folder of job.gate.policy.temp) temp.makeFolder(folder);
    for (const loan of view.loans) this.#lenders[loan.inTemp ? "temp" : "own"].lend(loan, view.reading);
  }

  /** Gives sentences on what could not be taken back. */
  async settle(): Promise<string[]> {
    const { gate, admitting } = this.#job;
    const notes: string[] = [];
    for (const { root } of this.#view.trees)
      if (this.#view.named.includes(root)) this.#lenders.temp.noteMountPoint(root);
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
