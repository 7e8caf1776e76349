import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Call } from "../model/call.ts";
import { AmbitDenied, messageOf } from "../model/errors.ts";
import type { Confinement } from "../sandbox/job.ts";
import type { Session } from "../sandbox/session.ts";
import { mirror } from "../sandbox/view/mirror.ts";
import { configChange } from "../stage/git/config.ts";
import { some } from "../stage/messages.ts";
import { type Snapshot, takeSnapshot } from "../stage/snapshot.ts";
import { entryAt } from "../system/entries.ts";
import { privateFolder } from "../system/places.ts";
import type { Admitted } from "./command-run.ts";
import type { Pipeline } from "./pipeline.ts";
import { putBack, refusedDeletes } from "./put-back.ts";

/** Beside a server that has run this long, a change is far more likely the user's. */
const SERVER_AFTER_MS = 60_000;

/**
 * A command that writes to the real tree. Mounts guard the protected files that exist. What they cannot prevent, a
 * delete or a new protected file, is taken back afterwards. Nothing tells the command's work from what a person did
 * in the same moment, so taking back destroys nothing.
 */
export class DirectRun {
  readonly #pipeline: Pipeline;
  readonly #admitted: Admitted;
  readonly #roots: readonly string[];
  readonly #snapshot: Snapshot;
  readonly #began: number;

  private constructor(pipeline: Pipeline, admitted: Admitted, roots: readonly string[], snapshot: Snapshot) {
    this.#pipeline = pipeline;
    this.#admitted = admitted;
    this.#roots = roots;
    this.#snapshot = snapshot;
    this.#began = Date.now();
  }

  static async begin(pipeline: Pipeline, admitted: Admitted, roots: readonly string[]): Promise<DirectRun> {
    const { permit, text: summary, lingers: lasting } = admitted;
    return new DirectRun(pipeline, admitted, roots, await takeSnapshot({ pipeline, permit, summary, roots, lasting }));
  }

  /** Gives sentences on what was taken back. `gone` is set where processes linger, which get a second look. */
  async settle(confinement: Confinement, session: Session, gone: Promise<void> | undefined): Promise<string[]> {
    const look = (): Promise<string[]> =>
      this.#takeBack(confinement).catch((error) => [
        `What a command wrote directly could not be judged in full: ${messageOf(error)}`,
      ]);
    const notes = await look();
    // What a server deletes later must be undoable too, and an unfinished snapshot is.
    if (gone)
      Promise.all([gone, session.secondLooks.add(look, gone)])
        .then(() => this.end())
        .catch(() => {});
    else this.end();
    return notes;
  }

  end(): void {
    this.#snapshot.finish();
  }

  async #takeBack(confinement: Confinement): Promise<string[]> {
    if (this.#admitted.lingers && Date.now() - this.#began > SERVER_AFTER_MS) return [];
    const made = (await confinement.newlyProtected()).filter(
      (path) => this.#pipeline.policy.path("write", path, undefined).rule && !isPlainGitSetup(path),
    );
    return [...made.map((path) => this.#setAside(path)), ...this.#restoreDeleted()];
  }

  #setAside(path: string): string {
    const kept = join(privateFolder(this.#pipeline.stateFolder, "sandbox/set-aside", this.#admitted.permit.id), path);
    mirror(path, kept, () => true);
    mirror(undefined, path, () => true);
    const note = `${path} is protected, and appeared while a command wrote directly. It was moved to ${kept}.`;
    return this.#recordRefusal({ op: "write", target: path }, note);
  }

  #restoreDeleted(): string[] {
    const { permit } = this.#admitted;
    const run = { permit, roots: this.#roots, before: this.#snapshot.found, began: this.#began };
    const restored = putBack(refusedDeletes(run, this.#pipeline), permit.id, this.#pipeline);
    if (!restored[0]) return [];
    const note = `A command that wrote directly deleted ${some(restored)}. The policy does not allow that, so Ambit put it back. To have a person asked, name the path in a plain rm.`;
    return [this.#recordRefusal({ op: "delete", target: restored[0] }, note)];
  }

  #recordRefusal(call: Call, note: string): string {
    try {
      return this.#pipeline.refuse(call, note);
    } catch (error) {
      if (error instanceof AmbitDenied) return note;
      throw error;
    }
  }
}

/** What `git init` and `git clone` make: a config that runs nothing, and hooks that are only samples. */
function isPlainGitSetup(path: string): boolean {
  const [, submodule, name] = /\/\.git\/(modules\/.+\/)?(config|hooks)$/.exec(path) ?? [];
  const stats = entryAt(path);
  if (name === "config")
    return stats?.isFile() === true && configChange(undefined, path, Boolean(submodule)) !== "protected";
  return (
    name === "hooks" && stats?.isDirectory() === true && readdirSync(path).every((hook) => hook.endsWith(".sample"))
  );
}
