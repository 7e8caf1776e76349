import { ApprovalQueue } from "../../core/approvals/queue.ts";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { type Grant, grantsOf } from "../../core/model/gate.ts";
import { isPathOperation } from "../../core/model/operation.ts";
import type { Asker, ConfirmRequest, RunningCommand } from "../../core/model/question.ts";
import { reachableEntry } from "../../core/os/entries.ts";
import { writeIdentity } from "../../core/os/identity.ts";
import { newRecordId } from "../../core/state/ids.ts";
import type { Supervision } from "../../core/supervisor/client.ts";
import type { Leave } from "../hosts/exchange.ts";
import type { FileUse, Loans } from "./loans.ts";

/** How long a yes from the queue waits for the agent to try again. */
const QUEUED_YES_MS = 15 * 60_000;
/** A host may put several calls to its hook before it acts on the first. */
const OVERLAP_MS = 30_000;
/** One edit is several system calls. */
const ONE_EDIT_MS = 2000;
/** The supervisor says each thing once between two renewals. */
const RENEW_MS = 60_000;

const ESCAPE = ["\x1b", "\x1b[27u", "\x03"];

/** Enter, also as newer terminals send it, the key of an option, or a click. */
function isChoice(key: string): boolean {
  return /[\r\n]|^[y\d]$|\[(13|49|50|51)[;\d]*u|\[<0;/.test(key);
}

/** A tool call that the hook let through. */
export interface AdmittedCall extends Leave {
  readonly summary: string;
  /** It has no other way, so it runs with what can be given. */
  readonly isCommand: boolean;
  readonly uses: readonly FileUse[];
}

interface Allowance {
  readonly grants: readonly Grant[];
  readonly paths: readonly string[];
  /** The state of the paths when it began. A change uses it up. */
  readonly found: string;
  /** Set if it lasts until a later tool call, since an edit needs the file that was read before it. */
  readonly calledAt?: number;
  until: number;
}

/** What a launched agent may do beyond its policy just now, because a person approved it. */
export class Allowances {
  /** The paths that the hook has been called about. */
  readonly hookedPaths = new Set<string>();
  readonly #pipeline: Pipeline;
  readonly #queue: ApprovalQueue;
  readonly #during: RunningCommand;
  #open: Allowance[] = [];
  /** The calls at the host's prompt, in its order. */
  #prompted: (AdmittedCall & { readonly calledAt: number })[] = [];
  #promptedTickets: string[] = [];
  readonly #declinedTickets: string[] = [];
  #renewBy = 0;
  #running: { readonly supervision: Supervision; readonly loans: Loans } | undefined;

  constructor(pipeline: Pipeline, command: string) {
    this.#pipeline = pipeline;
    this.#queue = new ApprovalQueue(pipeline.stateFolder);
    this.#during = { command, key: pipeline.session, earlier: [] };
  }

  get grants(): readonly Grant[] {
    return this.#open.flatMap(({ grants }) => grants);
  }

  /** For what the sandbox stops. `update` picks the answer up, unless the agent tries again sooner. */
  readonly ask: Asker = (request) => {
    const answer = this.#queue.ask({ ...request, during: this.#during });
    if ("answer" in answer) this.#addQueued(request);
    const id = "pending" in answer && answer.approvalId;
    return id ? { approvalId: id, pending: `Run \`ambit approve ${id}\`, then have the agent try again.` } : answer;
  };

  /** Whether a note offers a question that no longer waits. */
  isAnswered(note: string): boolean {
    const [, id] = /`ambit approve (\w+)`/.exec(note) ?? [];
    return id !== undefined && !this.#queue.find(id);
  }

  attach(supervision: Supervision, loans: Loans): void {
    this.#running = { supervision, loans };
  }

  /** Takes the queue's yeses, ends those that are used up, and passes on the changes of lent files. */
  async update(): Promise<void> {
    await this.#running?.loans.sync();
    for (const request of this.#queue.takeFor(this.#during.key)) this.#addQueued(request);
    const now = performance.now();
    for (const each of this.#open)
      if (each.found !== statesOf(each.paths)) each.until = Math.min(each.until, now + ONE_EDIT_MS);
    if (this.#renewBy <= now || this.#open.some(({ until }) => until <= now)) await this.#renew();
  }

  /** Closes the undo record of what the agent did before this tool call. */
  async beforeCall(): Promise<void> {
    const now = performance.now();
    await this.#running?.loans.sync();
    for (const each of this.#open) if (now - (each.calledAt ?? now) > OVERLAP_MS) each.until = now;
    this.#prompted = this.#prompted.filter(({ calledAt }) => now - calledAt <= OVERLAP_MS);
    await this.#renew();
  }

  /** Lets the agent carry out a call. Gives the paths that it cannot be given. */
  async admit(call: AdmittedCall): Promise<string[]> {
    for (const { target } of call.uses) this.hookedPaths.add(target);
    const unreachable = call.uses.filter((use) => !this.#running?.loans.canProvide(use));
    if (unreachable.length > 0 && !call.isCommand) return unreachable.map(({ target }) => target);
    if (call.basis === "prompt") this.#prompted.push({ ...call, calledAt: performance.now() });
    else await this.#openFor(call);
    return [];
  }

  /** A host does not say how its prompt was answered, but a yes takes a key. Call this before the agent gets it. */
  async beforeKey(key: string): Promise<void> {
    if (ESCAPE.includes(key)) {
      this.#prompted = [];
      this.#declinedTickets.push(...this.#promptedTickets.splice(0));
    }
    if (!isChoice(key)) return;
    this.#promptedTickets = [];
    const call = this.#prompted.shift();
    if (call) await this.#openFor(call);
  }

  /** The ticket of a command at the host's prompt carries a yes, and other hooks can see it. */
  noteQuestion(ticketId: string): void {
    this.#promptedTickets.push(ticketId);
  }

  /** Whether a text names such a ticket, and no key that could be a yes was pressed for it. */
  lacksAnswer(text: string): boolean {
    return [...this.#promptedTickets, ...this.#declinedTickets].some((id) => text.includes(id));
  }

  async #openFor({ summary, uses, grants, basis }: AdmittedCall): Promise<void> {
    const now = performance.now();
    const isRead = uses.length > 0 && uses.every(({ op }) => op === "read");
    if (basis !== "rule")
      this.#add(grants, uses, isRead ? { until: Infinity, calledAt: now } : { until: now + OVERLAP_MS });
    const loans = this.#running?.loans;
    for (const use of uses) if (loans?.canProvide(use)) loans.provide(use, grants, basis === "rule");
    await this.#renew(summary);
  }

  #addQueued(request: Pick<ConfirmRequest, "effects">): void {
    const grants = grantsOf(request);
    const uses = grants.filter(({ op }) => isPathOperation(op));
    this.#add(grants, uses, { until: uses.length > 0 ? performance.now() + QUEUED_YES_MS : Infinity });
    for (const use of uses) this.#running?.loans.provide(use, grants, false);
    this.#renewBy = 0;
  }

  #add(grants: readonly Grant[], uses: readonly FileUse[], life: Pick<Allowance, "until" | "calledAt">): void {
    const paths = uses.map(({ target }) => target);
    this.#open.push({ grants, paths, found: statesOf(paths), ...life });
  }

  async #renew(summary = this.#during.command): Promise<void> {
    const now = performance.now();
    this.#renewBy = now + RENEW_MS;
    this.#open = this.#open.filter(({ until }) => until > now);
    this.#running?.loans.recallAllBut(this.#open.flatMap(({ paths }) => paths));
    const { agent, session } = this.#pipeline;
    await this.#running?.supervision.renew({ id: newRecordId(), agent, session, summary }, this.grants);
  }
}

function statesOf(paths: readonly string[]): string {
  return paths.map((path) => writeIdentity(reachableEntry(path))).join();
}
