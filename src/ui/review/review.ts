import { narrowRules, sessionRules, widenedTo } from "../../core/approvals/narrow-rules.ts";
import { type Answer, answerRecord, isUnusedYes, isWaiting, type Pause, Pauses } from "../../core/approvals/pauses.ts";
import { findPrompt } from "../../core/approvals/prompted.ts";
import { ApprovalQueue, type QueuedRequest, type Signature } from "../../core/approvals/queue.ts";
import {
  forget,
  type NarrowRule,
  type RememberedRule,
  remember,
  rememberedRules,
} from "../../core/approvals/remembered.ts";
import {
  keepForSession,
  revokeSessionAnswer,
  type SessionAnswer,
  sessionAnswers,
} from "../../core/approvals/session-answers.ts";
import { Stops } from "../../core/approvals/stops.ts";
import { FolderStore } from "../../core/approvals/store.ts";
import type { Origin, Pipeline } from "../../core/gate/pipeline.ts";
import { type Applied, approveHeld, type Force, rejectHeld } from "../../core/held/approve.ts";
import { migrateStages } from "../../core/held/migrate.ts";
import { type HeldPreview, previewHeld } from "../../core/held/preview.ts";
import { findHeld, type HeldCall, heldCalls } from "../../core/held/store.ts";
import { AmbitError, UsageError } from "../../core/model/errors.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import { printable } from "../../core/model/text.ts";
import { type Environment, loginName, stateFolder } from "../../core/os/places.ts";
import type { Mask } from "../../core/secrets/mask.ts";
import type { Comparison } from "../../core/undo/comparison.ts";
import { diffPageOf, fileChangesOf, linesOf } from "./file-changes.ts";
import { asPerson, recordAct, withPipeline } from "./person.ts";
import { outcomeOfRequest } from "./request-outcome.ts";
import type { DiffPage, FileChange } from "./shapes.ts";

const SEE_LIST = { hint: "See: ambit approvals" };

/** A refused call that may pass once, or a run whose changes are held. */
export type Waiting = Omit<QueuedRequest, "binding"> & {
  readonly kind: "call" | "stage";
  /** An application has paused the call, and acts on the answer when it resumes the run. */
  readonly isPaused?: true;
  readonly context?: Pause["context"];
};

export interface ShownRequest extends Waiting, Pick<HeldPreview, "conflicts" | "shown"> {
  /** Empty for a call, which has not run. */
  readonly changes: readonly FileChange[];
}

/** `by` is the login name unless it is given. */
export interface ApproveOptions extends Force, Signature {
  /** For a call: keep the answer as the rules that `rulesFor` gives. */
  readonly remember?: boolean;
  /** For a call: keep the answer until the session that asked ends. */
  readonly session?: boolean;
  /** A real path. A kept answer covers this whole folder, in place of the paths in it that were asked about. */
  readonly folder?: string;
}

export type Approval =
  { readonly kind: "call"; readonly remembered: readonly RememberedRule[] } | (Applied & { readonly kind: "stage" });

/** A person's actions on queued and held calls. The CLI and the console both use this. */
export class Review {
  readonly #env: Environment;
  readonly #state: string;
  readonly #queue: ApprovalQueue;
  readonly #pauses: Pauses;

  constructor(env: Environment) {
    this.#env = env;
    this.#state = stateFolder(env);
    this.#queue = new ApprovalQueue(this.#state);
    this.#pauses = new Pauses(new FolderStore(this.#state));
  }

  /** Oldest first. */
  async waiting(): Promise<Waiting[]> {
    migrateStages(this.#state);
    const all = [...this.#queue.pending(), ...(await this.#pauses.waiting()), ...heldCalls(this.#state)];
    return all.map(waitingOf).sort((a, b) => a.time - b.time);
  }

  remembered(): RememberedRule[] {
    return rememberedRules(this.#state);
  }

  forSessions(): SessionAnswer[] {
    return sessionAnswers(this.#state);
  }

  async show(id: string): Promise<ShownRequest> {
    return (await this.showWithDiffs(id)).request;
  }

  /** `diffAt` gives every line of the change with that index. */
  async showWithDiffs(id: string): Promise<{ request: ShownRequest; diffAt(index: number): Iterable<string> }> {
    const found = await this.#find(id);
    if (!isHeld(found))
      return { request: { ...waitingOf(found), changes: [], conflicts: [], shown: "" }, diffAt: () => [] };
    const { comparisons, mask, conflicts, shown } = await this.#preview(found);
    return {
      request: { ...mask.inData({ ...waitingOf(found), changes: fileChangesOf(comparisons), conflicts }), shown },
      diffAt: (index) => linesOf(comparisons[index] as Comparison, mask),
    };
  }

  async diff(id: string, path: string, from = 0): Promise<DiffPage> {
    const found = await this.#find(id);
    if (!isHeld(found)) throw new UsageError("This call has not run, so it has no changes to show.");
    const { comparisons, mask } = await this.#preview(found);
    return diffPageOf(comparisons, path, from, mask);
  }

  /** What has become of a request by now, also once it no longer waits. */
  async outcomeOf({ id, time }: Pick<Waiting, "id" | "time">): Promise<Outcome> {
    return outcomeOfRequest(this.#state, id, time);
  }

  /** The rules that would make a yes last. Show them before approving. */
  async rulesFor(id: string, { session, folder }: ApproveOptions = {}): Promise<NarrowRule[]> {
    const found = await this.#find(id);
    if (isHeld(found)) throw new UsageError("Held changes cannot be remembered. Write a rule in the policy instead.");
    if (found.isStop) throw new UsageError("This answer is about one file, and cannot be remembered.");
    const effects = folder === undefined ? found.effects : widenedTo(folder, found.effects);
    const rules = session ? sessionRules(effects) : narrowRules(effects);
    if (rules) return rules;
    throw new AmbitError(
      "A built-in rule, a loss that undo cannot restore and a command that cannot be read need a yes each time.",
      { hint: "Approve it once without --session." },
    );
  }

  async approve(id: string, options: ApproveOptions = {}): Promise<Approval> {
    const found = await this.#find(id);
    const rules = options.remember || options.session ? await this.rulesFor(id, options) : [];
    const answer = signed(true, options);
    if (isHeld(found)) {
      const applied = await withPipeline(this.#originOf(found), (pipeline) => approveHeld(found, pipeline, options));
      await this.#record(found, answer, { stage: id });
      return { kind: "stage", ...applied };
    }
    if (rules.length === 0) refusePrompted(found);
    const lasting = options.session ? { forSession: rules, askedIn: found.session } : { remembered: rules };
    await this.#record(found, answer, rules.length > 0 ? lasting : {});
    if (!found.wasPrompted) await this.#answer(found, answer);
    // The rules stand in for the single pass, which would otherwise outlive their revoking.
    const single = rules.length > 0 ? this.#queue.withdraw(id) : undefined;
    if (single?.during?.earlier.length) this.#queue.keepApproved({ ...single, effects: [] });
    const keep = (rule: NarrowRule): RememberedRule =>
      options.session ? keepForSession(this.#state, found, rule) : remember(this.#state, found.project, rule);
    return { kind: "call", remembered: rules.map(keep) };
  }

  async reject(id: string, signature: Signature = {}): Promise<Waiting> {
    const answer = signed(false, signature);
    const found = await this.#find(id);
    if (!isHeld(found)) refusePrompted(found);
    if (isHeld(found)) await rejectHeld(this.#state, found);
    else await this.#answer(found, answer);
    await this.#record(found, answer);
    return waitingOf(found);
  }

  /** Forgets a remembered rule or a yes for a session, or takes back an approval that has not been used. */
  async revoke(id: string): Promise<NarrowRule> {
    const request = isUnusedYes(await this.#pauses.find(id)) ? await this.#pauses.use(id) : this.#queue.withdraw(id);
    const revoked = request
      ? { ...request, match: request.target }
      : (forget(this.#state, id) ?? revokeSessionAnswer(this.#state, id));
    if (!revoked) throw new AmbitError(`No approval has the id "${printable(id)}".`, SEE_LIST);
    const { op, match, project } = revoked;
    const entry = { op, target: match, rule: "revoked", result: "denied", details: { approvalId: id } } as const;
    await asPerson({ env: this.#env, project }, (pipeline) => recordAct(pipeline, revoked, entry));
    return { op, match };
  }

  async #find(id: string): Promise<QueuedRequest | HeldCall> {
    migrateStages(this.#state);
    const pause = await this.#pauses.find(id);
    if (pause && isWaiting(pause)) return pause;
    const found = this.#queue.find(id) ?? findHeld(this.#state, id) ?? findPrompt(this.#state, id);
    if (found) return found;
    throw new AmbitError(
      `Nothing waits under the id "${printable(id)}": it is mistyped, settled or expired.`,
      SEE_LIST,
    );
  }

  #originOf({ origin, session }: HeldCall): Origin & { env: Environment } {
    return { ...(origin as Origin), session, env: this.#env };
  }

  /** It can be read and rejected even where its policy no longer loads. */
  #preview(held: HeldCall): Promise<HeldPreview & { mask: Mask }> {
    const preview = (pipeline: Pipeline): HeldPreview & { mask: Mask } => ({
      ...previewHeld(held, pipeline),
      mask: pipeline.mask("fresh"),
    });
    return withPipeline(this.#originOf(held), preview).catch(() =>
      asPerson({ env: this.#env, project: held.project }, preview),
    );
  }

  async #answer(request: QueuedRequest, answer: Answer): Promise<void> {
    const { approved, ...signature } = answer;
    const isFirst = isPause(request)
      ? await this.#pauses.answer(request.id, answer)
      : this.#queue.answer({ ...request, signature }, approved ? "approved" : "rejected");
    if (!isFirst) throw new AmbitError(`${request.id} has been settled meanwhile.`);
    if (!request.isStop) return;
    const stops = new Stops(this.#state, request.project);
    if (approved) stops.lift(request.id);
    else stops.add({ id: request.id, path: request.target, isRejected: true });
  }

  #record(found: QueuedRequest | HeldCall, answer: Answer, more = {}): Promise<void> {
    const record = answerRecord(waitingOf(found), answer);
    return asPerson({ env: this.#env, project: found.project }, (pipeline) =>
      recordAct(pipeline, found, { ...record, details: { ...record.details, ...more } }),
    );
  }
}

function refusePrompted({ id, wasPrompted }: QueuedRequest): void {
  if (wasPrompted)
    throw new UsageError("This was asked at the host's prompt, and does not wait.", {
      hint: `To make a yes last: ambit approve ${id} --session, or --remember`,
    });
}

function signed(approved: boolean, { by = loginName(), reason }: Signature): Answer {
  return { approved, by, reason };
}

function isPause(request: QueuedRequest): request is Pause {
  return "retryId" in request;
}

function isHeld(found: QueuedRequest | HeldCall): found is HeldCall {
  return "changes" in found;
}

function waitingOf(found: QueuedRequest | HeldCall): Waiting {
  const { id, time, expires, agent, session, project, cwd, effects, reason } = found;
  const common = { id, time, expires, agent, session, project, cwd, effects, reason };
  if (isHeld(found)) return { kind: "stage", op: "shell", target: found.summary, ...common };
  if (found.during) {
    const again = {
      verdict: "ask",
      rule: "approved",
      reason: "You approved it for the last run. The next one needs it again.",
    } as const;
    const all = [...effects, ...found.during.earlier.map(({ op, target }) => ({ op, target, ...again }))];
    return { kind: "call", op: "shell", target: found.during.command, during: found.during, ...common, effects: all };
  }
  return {
    kind: "call",
    op: found.op,
    target: found.target,
    args: found.args,
    input: found.input,
    isStop: found.isStop,
    ...(isPause(found) && { isPaused: true, context: found.context }),
    ...common,
  };
}
