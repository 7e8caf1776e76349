import { ApprovalQueue } from "../../core/approvals/queue.ts";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { type Grant, grantsOf } from "../../core/model/gate.ts";
import { isPathOperation } from "../../core/model/operation.ts";
import { isWithin } from "../../core/model/paths.ts";
import type { Asker, RunningCommand } from "../../core/model/question.ts";
import { reachableEntry } from "../../core/os/entries.ts";
import { newRecordId } from "../../core/state/ids.ts";
import type { Supervision } from "../../core/supervisor/client.ts";
import type { Loans } from "./loans.ts";
import { stateOf } from "./private-files.ts";

/** How long a yes from the queue waits for the agent to try again. */
const QUEUED_YES_MS = 15 * 60_000;
/** A host may put several calls to its hook before it acts on the first. */
const OVERLAP_MS = 30_000;
/** One edit is several system calls. */
const ONE_EDIT_MS = 2000;

type FileUse = Pick<Grant, "op" | "target">;

interface Allowance {
  readonly grants: readonly Grant[];
  readonly paths: readonly string[];
  /** The state of the paths when it began. A change uses it up. */
  readonly found: string;
  /** Set for a tool call. Nothing tells when the host's prompt closes, so it lasts until a later call. */
  readonly calledAt?: number;
  until: number;
}

/** What a launched agent may do beyond its policy just now: what a person approved, or its hook admitted. */
export class Allowances {
  readonly #pipeline: Pipeline;
  readonly #queue: ApprovalQueue;
  readonly #during: RunningCommand;
  #open: Allowance[] = [];
  #running: { readonly supervision: Supervision; readonly loans: Loans } | undefined;

  constructor(pipeline: Pipeline, command: string) {
    this.#pipeline = pipeline;
    this.#queue = new ApprovalQueue(pipeline.stateFolder);
    this.#during = { command, key: pipeline.session, earlier: [] };
  }

  get grants(): readonly Grant[] {
    return this.#open.flatMap(({ grants }) => grants);
  }

  /** For what the sandbox stops. `update` picks the answer up. */
  readonly ask: Asker = (request) => {
    const answer = this.#queue.ask({ ...request, during: this.#during });
    if (answer === true) this.#add(grantsOf(request), [], QUEUED_YES_MS);
    const id = answer !== true && answer.approvalId;
    return id ? { approvalId: id, pending: `Run \`ambit approve ${id}\`, then have the agent try again.` } : answer;
  };

  attach(supervision: Supervision, loans: Loans): void {
    this.#running = { supervision, loans };
  }

  /** Takes the queue's yeses, ends those that are used up, and passes on the changes of lent files. */
  async update(): Promise<void> {
    await this.#running?.loans.sync();
    const before = this.#open;
    for (const request of this.#queue.takeFor(this.#during.key)) {
      const grants = grantsOf(request);
      const files = grants.filter(({ op }) => isPathOperation(op));
      this.#add(grants, files, files.length > 0 ? QUEUED_YES_MS : Infinity);
      this.#lend(files, grants);
    }
    const now = performance.now();
    for (const each of this.#open)
      if (each.found !== statesOf(each.paths)) each.until = Math.min(each.until, now + ONE_EDIT_MS);
    if (this.#open !== before || before.some(({ until }) => until <= now)) await this.#renew();
  }

  /** Closes the undo record of what the agent did before this tool call. */
  async beforeCall(): Promise<void> {
    const now = performance.now();
    await this.#running?.loans.sync();
    for (const each of this.#open) if (now - (each.calledAt ?? now) > OVERLAP_MS) each.until = now;
    await this.#renew();
  }

  /** Lets the agent carry out a call that its hook admitted. Gives the paths that it still cannot reach. */
  async open(summary: string, uses: readonly FileUse[], grants: readonly Grant[]): Promise<string[]> {
    const unreachable = this.#lend(uses, grants);
    if (unreachable.length > 0) return unreachable;
    this.#add(grants, uses, Infinity, performance.now());
    await this.#renew(summary);
    return [];
  }

  #add(grants: readonly Grant[], uses: readonly FileUse[], lifeMs: number, calledAt?: number): void {
    const paths = uses.map(({ target }) => target);
    this.#open = [
      ...this.#open,
      { grants, paths, found: statesOf(paths), calledAt, until: performance.now() + lifeMs },
    ];
  }

  #lend(uses: readonly FileUse[], grants: readonly Grant[]): string[] {
    const loans = this.#running?.loans;
    return uses.flatMap(({ op, target }) => (loans?.provide(target, op === "read" ? undefined : grants) ? [] : target));
  }

  async #renew(summary = this.#during.command): Promise<void> {
    const now = performance.now();
    this.#open = this.#open.filter(({ until }) => until > now);
    this.#running?.loans.recall((path) => this.#open.some(({ paths }) => paths.some((each) => isWithin(path, each))));
    const { agent, session } = this.#pipeline;
    await this.#running?.supervision.renew({ id: newRecordId(), agent, session, summary }, this.grants);
  }
}

function statesOf(paths: readonly string[]): string {
  return paths.map((path) => stateOf(reachableEntry(path))).join();
}
