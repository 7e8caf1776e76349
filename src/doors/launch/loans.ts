import { dirname } from "node:path";
import { guardedFs } from "../../core/files/fs.ts";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { AmbitError, codeOf, messageOf, unlessThrown } from "../../core/model/errors.ts";
import type { Grant } from "../../core/model/gate.ts";
import { entryAt } from "../../core/os/entries.ts";
import { withPinnedUnchecked } from "../../core/os/pinned.ts";
import type { RunningAgent } from "../../core/run/agent.ts";
import { contentAt, isNewer, PrivateFiles, stateOf } from "./private-files.ts";

interface Loan {
  /** With which a change of the copy is made for real. Without them it is only read. */
  readonly grants: readonly Grant[] | undefined;
  /** The state of the copy when both were last the same. */
  synced: string;
}

/**
 * No mount can be added to an agent that has started. So a file that it is allowed later is copied into its private
 * home or temp folder, and each change of the copy is made to the real file through the pipeline.
 */
export class Loans {
  readonly #agent: RunningAgent;
  /** The file system as the agent sees it. */
  readonly #sandbox: PrivateFiles;
  readonly #pipeline: Pipeline;
  readonly #note: (text: string) => void;
  readonly #loans = new Map<string, Loan>();
  #turn: Promise<unknown> = Promise.resolve();

  constructor(agent: RunningAgent, pipeline: Pipeline, note: (text: string) => void) {
    this.#agent = agent;
    this.#sandbox = new PrivateFiles(() => agent.root());
    this.#pipeline = pipeline;
    this.#note = note;
  }

  /** Sees to it that the agent can read a path, or with `grants` change it. False if that cannot be done. */
  provide(path: string, grants: readonly Grant[] | undefined): boolean {
    const tree = this.#agent.treeAt(path);
    if (!tree) return this.#lend(path, grants);
    const stats = entryAt(path);
    return (!stats || this.#agent.mayRead(path, stats.isDirectory())) && (!grants || tree.writable);
  }

  /** False where no copy can stand in: for a folder, or in a place that is read-only to the agent. */
  #lend(path: string, grants: readonly Grant[] | undefined): boolean {
    try {
      const real = entryAt(path);
      if (real && !real.isFile()) return false;
      if (grants) this.#sandbox.makeFolderOf(path);
      if (this.#sandbox.stats(path)?.size === 0 && real) this.#sandbox.remove(path);
      this.#copyIn(path);
      const earlier = this.#loans.get(path)?.grants;
      this.#loans.set(path, { grants: grants ?? earlier, synced: stateOf(this.#sandbox.stats(path)) });
      return true;
    } catch (error) {
      if (codeOf(error) || error instanceof AmbitError) return false;
      throw error;
    }
  }

  /** Passes on the changes of either side. */
  sync(): Promise<unknown> {
    this.#turn = this.#turn.then(async () => {
      for (const [path, loan] of this.#loans) {
        await this.#sync(path, loan).catch((error) => {
          this.#loans.delete(path);
          this.#note(`The agent's change of ${path} was made only in its sandbox. ${messageOf(error)}`);
        });
      }
    });
    return this.#turn;
  }

  /** Ends the loans that are not `kept`. Call `sync` first. */
  recall(kept: (path: string) => boolean): void {
    for (const [path, { synced }] of this.#loans) {
      if (kept(path) || stateOf(this.#sandbox.stats(path)) !== synced) continue;
      this.#loans.delete(path);
      if (entryAt(path)) unlessThrown(() => this.#sandbox.remove(path));
    }
  }

  async #sync(path: string, loan: Loan): Promise<void> {
    const state = stateOf(this.#sandbox.stats(path));
    if (state === loan.synced && this.#copyIn(path)) loan.synced = stateOf(this.#sandbox.stats(path));
    else if (state !== loan.synced) {
      loan.synced = state;
      const [{ grants }, content, files] = [loan, this.#sandbox.read(path), guardedFs(this.#pipeline)];
      if (!grants) return;
      await this.#pipeline.during({ grants }, async () => {
        if (!content) return files.rm(path, { force: true });
        if (!entryAt(dirname(path))) await files.mkdir(dirname(path), { recursive: true });
        await files.writeFile(path, content.bytes);
        await files.utimes(path, content.stats.atime, content.stats.mtimeMs / 1000);
      });
    }
  }

  #copyIn(path: string): boolean {
    const content = isNewer(entryAt(path), this.#sandbox.stats(path)) && withPinnedUnchecked(path, contentAt);
    if (content) this.#sandbox.write(path, content);
    return Boolean(content);
  }
}
