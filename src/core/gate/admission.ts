import { sessionRules } from "../approvals/narrow-rules.ts";
import type { NarrowRule } from "../approvals/remembered.ts";
import { keepForSession } from "../approvals/session-answers.ts";
import { APPROVED, grantedBy } from "../decide/approved.ts";
import type { Assessment } from "../decide/assess.ts";
import { refusal, withEffect } from "../decide/explain.ts";
import type { Call, CalledTool } from "../model/call.ts";
import { type DecidedEffect, type Decision, isStricter, strictest, type Verdict } from "../model/decision.ts";
import { AmbitDenied, AmbitError, messageOf } from "../model/errors.ts";
import { type AdmitOptions, type CheckedPath, grantsOf, type Permit } from "../model/gate.ts";
import { memoised } from "../model/lists.ts";
import { isPathOperation, type PathOperation } from "../model/operation.ts";
import type { Deferral } from "../model/question.ts";
import type { RecordDetails, Result } from "../model/record.ts";
import { visibleEntry } from "../os/entries.ts";
import { newRecordId } from "../state/ids.ts";
import { type Answer, askOnce } from "./ask.ts";
import type { Context } from "./context.ts";
import { CountedCall } from "./counted-call.ts";
import { type Decided, decide, toolOf } from "./decider.ts";
import { fingerprintOf } from "./fingerprint.ts";
import type { LiveContext } from "./live-context.ts";
import { recordedInput } from "./recorded-input.ts";
import { detailsOf, type RecordDraft, shownTarget } from "./recorder.ts";
import { shownQuestion, withoutSecrets } from "./shown.ts";
import { noteCreated, UndoCapture } from "./undo-capture.ts";

const LAPSED = "The target changed while the question was open, so the yes has lapsed. Make the call again.";

/** Takes one call from a decision to a permit or a refusal: asks, saves old versions for undo, and records. */
export class Admission {
  readonly #call: Call;
  readonly #live: LiveContext;
  readonly #context: Context;
  readonly #options: AdmitOptions;
  readonly #id: string;
  readonly #tool: CalledTool | undefined;
  #counted: CountedCall | undefined;
  #undoCapture: UndoCapture | undefined;
  #created: readonly string[] = [];
  #forSession: readonly NarrowRule[] | undefined;
  #signature: Answer["signature"];

  constructor(call: Call, live: LiveContext, options: AdmitOptions) {
    this.#call = call;
    this.#live = live;
    this.#context = live.current;
    this.#options = options;
    this.#id = options.continues ?? newRecordId();
    this.#tool = call && toolOf(call, options);
  }

  async run(): Promise<Permit> {
    const { continues, reportsResult } = this.#options;
    const tool = this.#tool;
    if (typeof tool?.name === "string" && !continues)
      this.#counted = this.#orFail(() => new CountedCall(this.#id, tool, this.#context, reportsResult));
    const decided = this.#weigh();
    const { decision, assessment } = decided;
    if (!assessment || decision.verdict === "deny") this.#deny(decided);
    const handOver = decision.verdict === "ask" ? await this.#ask(decided, assessment) : undefined;
    const copying = decision.verdict === "allow" && this.#undoCapture?.copyAhead();
    if (copying) await copying;
    const conclude = (): Permit => (handOver ? this.#handOver(decided, handOver) : this.#pass(decided, assessment));
    const counted = this.#counted;
    if (!counted) return conclude();

    const step = (isStale: boolean): Permit | undefined =>
      isStale && this.#isNowStricter(decided) ? undefined : conclude();
    return this.#orFail(() => counted.inTurn(step)) ?? new Admission(this.#call, this.#live, this.#options).run();
  }

  /** Whether calls that were admitted meanwhile have made the verdict on any tool stricter. */
  #isNowStricter({ decision: before }: Decided): boolean {
    const { effects } = decide(this.#call, this.#context, this.#options).decision;
    const verdictBefore = ({ op, target }: DecidedEffect): Verdict =>
      before.effects.find((effect) => effect.op === op && effect.target === target)?.verdict ?? "allow";
    return effects.some((effect) => isStricter(effect.verdict, verdictBefore(effect)));
  }

  #pass(decided: Decided, assessment: Assessment): Permit {
    const { decision } = decided;
    const isConfirmed = decision.verdict === "ask" || assessment.findings.some(({ basis }) => basis === APPROVED);
    const result = isConfirmed ? "confirmed" : "allowed";
    this.#prepare(decided);
    const isQuiet = this.#options.isQuiet && !this.#context.policy.conditions.exist;
    if (isConfirmed || !(this.#options.continues || isQuiet))
      this.#record(decided, result, this.#forSession && { forSession: this.#forSession });
    this.#orFail(() => this.#counted?.count());
    for (const rule of this.#forSession ?? [])
      keepForSession(this.#context.stateFolder, { ...this.#context, project: this.#context.policy.project }, rule);
    return this.#permit(decided, assessment, result);
  }

  /** The host asks, and after a yes acts without calling back. So the call counts from now, and gets no permit. */
  #handOver(decided: Decided, deferral: Deferral): never {
    this.#prepare(decided);
    if (!deferral.comesBack) this.#orFail(() => this.#counted?.count());
    return this.#deny(decided, deferral.pending, deferral);
  }

  /** Refuses the call for a cause other than a rule. */
  fail(reason: string): never {
    return this.#deny({ decision: refusal(this.#call, "error", reason), cwd: this.#context.cwd });
  }

  /** The decision, with the questions and refusals that only a real call raises. */
  #weigh(): Decided {
    const { op, target } = this.#call;
    const { objection, keep = true, grants = [] } = this.#options;
    const decided = decide(this.#call, this.#context, this.#options);
    let { decision } = decided;
    if (objection && !(objection.verdict === "ask" && grantedBy(grants)(op, target))) {
      decision = withEffect(decision, { op, target, ...objection });
    }
    this.#undoCapture = keep ? UndoCapture.of(decided, this.#context) : undefined;
    const loss = this.#undoCapture?.question();
    // Approving a delete does not approve a loss that undo cannot restore.
    const acceptedLosses = loss ? grants.filter(({ isFinal }) => isFinal) : [];
    if (loss && !grantedBy(acceptedLosses)(loss.op, loss.target)) decision = withEffect(decision, loss);
    return decision === decided.decision ? decided : { ...decided, decision };
  }

  /** Returns only if a person approves and the call's fingerprint has not changed meanwhile, or if a host will ask. */
  async #ask(decided: Decided, { findings }: Assessment): Promise<Deferral | undefined> {
    const call = this.#call;
    const { decision, cwd } = decided;
    const { agent, session, policy, confirm, confirmTimeout } = this.#context;
    const fingerprintWith = (found: Assessment["findings"]): string =>
      this.#orFail(() => fingerprintOf(call, cwd, found, !this.#options.keepsKeyOrder));
    const fingerprint = fingerprintWith(findings);
    const effects = decision.effects.filter(({ verdict }) => verdict === "ask");
    const asked = { op: call.op, target: shownTarget(call, decision), effects, reason: decision.reason, call };
    const shown = shownQuestion(asked, decision.effects, this.#context.mask("fresh"));
    const context = this.#context.mask("recent").inData(this.#context.appContext);
    const question = { agent, session, context, project: policy.project, cwd, decision, fingerprint, ...shown };

    const answer = await askOnce(this.#options.ask ?? confirm, question, confirmTimeout);
    this.#signature = answer.signature;
    if (!answer.yes)
      return answer.deferral?.proceeds ? answer.deferral : this.#deny(decided, answer.why, answer.deferral);
    this.#undoCapture?.lookAgain();
    await this.#undoCapture?.copyAhead();
    // The policy may have been edited while the question was open.
    await this.#live.refresh(0);
    const now = decide(call, this.#live.current, this.#options);
    if (!now.assessment || now.decision.verdict === "deny") this.#deny(now, LAPSED);
    if (fingerprintWith(now.assessment.findings) !== fingerprint) this.#deny(decided, LAPSED);
    if (answer.isForSession) this.#forSession = sessionRules(effects);
    return undefined;
  }

  #prepare(decided: Decided): void {
    this.#orFail(() => {
      const { op } = this.#call;
      this.#undoCapture?.keep(
        this.#id,
        `${op} ${withoutSecrets(shownTarget(this.#call, decided.decision), this.#context.mask(isPathOperation(op) ? "recent" : "checked"))}`,
      );
      // The supervisor tracks the files that it creates itself.
      if (!this.#options.resolved) this.#created = noteCreated(decided, this.#context);
    });
  }

  #permit({ decision }: Decided, { analysis, paths, files }: Assessment, result: Permit["result"]): Permit {
    const context = this.#context;
    const grants = [...(this.#options.grants ?? []), ...grantsOf(decision)];
    let isGranted: ReturnType<typeof grantedBy> | undefined;
    const covers = (op: PathOperation, target: string, folder: boolean): target is CheckedPath => {
      const { verdict } = files.ruling(context.policy, op, target, folder);
      if (verdict !== "ask") return verdict === "allow";
      isGranted ??= grantedBy(grants);
      if (isGranted(op, target)) return true;
      // Only a remembered answer can cover it now.
      const entry: Call = { op, target, effects: [{ op, target, folder, onLink: true }] };
      return decide(entry, context, {}).decision.verdict === "allow";
    };
    const done = (): void => {
      if (files.changes.length === 0 && this.#created.length === 0) return;
      const look = memoised(visibleEntry);
      if (files.changes.length > 0) context.undo().seal(this.#id, look);
      context.created.settle(this.#created, look);
    };
    const recordOutcome = (outcome: RecordDetails["outcome"]): void =>
      context.recorder.writeOrWarn(
        context,
        this.#entry(decision, result, shownTarget(this.#call, decision), { outcome }),
      );
    const returned = (value: unknown): void => this.#counted?.returned(value);
    const withdraw = (): void => this.#counted?.withdraw();
    // The one place where paths become checked: the call is allowed and on record.
    const checked = paths as Permit["paths"];
    return {
      id: this.#id,
      result,
      decision,
      analysis,
      grants,
      paths: checked,
      covers,
      done,
      returned,
      withdraw,
      recordOutcome,
    };
  }

  #entry({ effects, verdict }: Decision, result: Result, target: string, details: RecordDetails): RecordDraft {
    const rule = strictest(effects)?.rule ?? "no effects";
    return { id: this.#id, op: this.#call.op, target, rule, verdict, result, details };
  }

  /** An unrecorded call must not run, nor may its question go to a host, which would act on a yes. */
  #record({ decision, cwd }: Decided, result: Result, more?: RecordDetails): void {
    const narrowings = decision.verdict === "allow" ? undefined : this.#context.narrowings;
    const target = shownTarget(this.#call, decision);
    const details = {
      cwd,
      narrowings,
      ...this.#toolDetails(decision),
      ...this.#signature,
      ...this.#options.details,
      ...more,
      ...detailsOf(decision, this.#call.op, target),
    };
    try {
      this.#context.recorder.write(this.#context, this.#entry(decision, result, target, details));
    } catch (error) {
      throw new AmbitDenied(refusal(this.#call, "error", messageOf(error)));
    }
  }

  /** The target and effects say what a host's own tool did, so its input is recorded only where a rule named it. */
  #toolDetails({ effects }: Decision): RecordDetails | undefined {
    const tool = this.#tool;
    if (!tool || !effects.some(({ op }) => op === "tool")) return undefined;
    const input = this.#context.policy.settings.audit.inputs === false ? undefined : recordedInput(tool.input);
    return { ...(tool.name !== this.#call.target && { tool: tool.name }), ...input };
  }

  #deny(decided: Decided, why?: string, deferral?: Deferral): never {
    const decision = why ? { ...decided.decision, reason: `${decided.decision.reason} ${why}` } : decided.decision;
    this.#record({ ...decided, decision }, "denied", deferral && { pending: true, approvalId: deferral.approvalId });
    throw new AmbitDenied({ ...decision, reason: this.#context.mask("recent").inText(decision.reason) }, deferral);
  }

  #orFail<T>(step: () => T): T {
    try {
      return step();
    } catch (error) {
      if (error instanceof AmbitDenied) throw error;
      return this.fail(
        error instanceof AmbitError ? error.message : `The call could not be prepared (${messageOf(error)}).`,
      );
    }
  }
}
