import { dirname } from "node:path";
import { guardedFs } from "../../core/files/fs.ts";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { messageOf, unlessThrown } from "../../core/model/errors.ts";
import type { Grant } from "../../core/model/gate.ts";
import { entryAt } from "../../core/os/entries.ts";
import { writeIdentity } from "../../core/os/identity.ts";
import { withPinnedUnchecked } from "../../core/os/pinned.ts";
import type { RunningAgent } from "../../core/run/agent.ts";
import type { AgentHomeFolder } from "./agent-home.ts";
import { contentAt, isNewer, PrivateFiles } from "./private-files.ts";

/** Each is looked at several times a second. */
const MOST_LASTING = 200;

export type FileUse = Pick<Grant, "op" | "target">;

interface Loan {
  /** The changes of the copy that are made for real, and the grants for that. */
  readonly ops: readonly Grant["op"][];
  readonly grants: readonly Grant[];
  /** It needed no yes, so it need not end. */
  readonly isLasting: boolean;
  /** The states of the copy and of the real file when both were last the same. */
  synced: string;
  real: string;
}

/**
 * No mount can be added to an agent that has started. So a file that it is allowed later is copied into its private
 * home or temp folder, and each change of the copy is made to the real file through the pipeline.
 */
export class Loans {
  readonly #agent: RunningAgent;
  readonly #home: AgentHomeFolder;
  /** The file system as the agent sees it. */
  readonly #sandbox: PrivateFiles;
  readonly #pipeline: Pipeline;
  readonly #note: (text: string) => void;
  readonly #loans = new Map<string, Loan>();
  #turn: Promise<unknown> = Promise.resolve();

  constructor(agent: RunningAgent, home: AgentHomeFolder, pipeline: Pipeline, note: (text: string) => void) {
    this.#agent = agent;
    this.#home = home;
    this.#sandbox = new PrivateFiles(() => agent.root());
    this.#pipeline = pipeline;
    this.#note = note;
  }

  /** False for a masked file or a read-only tree, and where no copy can stand in, as for a folder. */
  canProvide({ op, target }: FileUse): boolean {
    const [place, stats] = [this.#agent.placeOf(target), entryAt(target)];
    if (place === "private") return !stats || stats.isFile();
    if (place === "absent") return op === "read" && !stats;
    return (!stats || this.#agent.mayRead(target, stats.isDirectory())) && (op === "read" || place === "writable");
  }

  provide(use: FileUse, grants: readonly Grant[], isLasting: boolean): void {
    const { op, target } = use;
    if (this.#agent.placeOf(target) !== "private") return;
    try {
      if (!this.canProvide(use)) throw new Error("Only a file can be added to a running agent.");
      const earlier = this.#loans.get(target);
      if (!isLasting) this.#home.noteLoan(target);
      if (op !== "read") this.#sandbox.makeFolderOf(target);
      // What the agent has under that name is not the file that was approved.
      if (!earlier && entryAt(target) && (!isLasting || this.#sandbox.stats(target)?.size === 0))
        this.#sandbox.remove(target);
      if (earlier?.real !== writeIdentity(entryAt(target)) || !this.#sandbox.stats(target)) this.#copyIn(target);
      this.#loans.delete(target);
      const both = { ops: [op, ...(earlier?.ops ?? [])], grants: [...grants, ...(earlier?.grants ?? [])] };
      const distinct = { ops: [...new Set(both.ops)], grants: isLasting && op !== "read" ? grants : both.grants };
      this.#loans.set(target, {
        ...distinct,
        isLasting,
        synced: writeIdentity(this.#sandbox.stats(target)),
        real: writeIdentity(entryAt(target)),
      });
    } catch (error) {
      this.#note(`${target} could not be given to the agent. ${messageOf(error)}`);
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

  /** Ends the loans that a yes no longer covers. One with a change that `sync` has not seen stays. */
  recallAllBut(covered: readonly string[]): void {
    const lasting = [...this.#loans].flatMap(([path, { isLasting }]) => (isLasting ? path : []));
    const kept = new Set([...covered, ...lasting.slice(-MOST_LASTING)]);
    for (const [path, { synced }] of this.#loans) {
      if (kept.has(path) || writeIdentity(this.#sandbox.stats(path)) !== synced) continue;
      this.#loans.delete(path);
      if (entryAt(path)) unlessThrown(() => this.#sandbox.remove(path));
    }
  }

  async #sync(path: string, loan: Loan): Promise<void> {
    const state = writeIdentity(this.#sandbox.stats(path));
    if (state === loan.synced) {
      const real = writeIdentity(entryAt(path));
      if (real !== loan.real && this.#copyIn(path)) loan.synced = writeIdentity(this.#sandbox.stats(path));
      loan.real = real;
      return;
    }
    loan.synced = state;
    const [content, files] = [this.#sandbox.read(path), guardedFs(this.#pipeline)];
    if (!loan.ops.includes(content ? "write" : "delete")) return;
    await this.#pipeline.during(loan, async () => {
      if (!content) return files.rm(path, { force: true });
      if (!entryAt(dirname(path))) await files.mkdir(dirname(path), { recursive: true });
      await files.writeFile(path, content.bytes);
    });
    loan.real = writeIdentity(entryAt(path));
  }

  #copyIn(path: string): boolean {
    const content = isNewer(entryAt(path), this.#sandbox.stats(path)) && withPinnedUnchecked(path, contentAt);
    if (content) this.#sandbox.write(path, content);
    return Boolean(content);
  }
}
