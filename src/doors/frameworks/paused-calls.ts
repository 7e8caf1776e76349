import { takeFormerPause } from "../../core/approvals/former-pauses.ts";
import { type Answer, isRejected, type Pause, type Pauses } from "../../core/approvals/pauses.ts";
import { queued } from "../../core/approvals/queue.ts";
import { LONGEST_LIFE_MS } from "../../core/approvals/store.ts";
import { refusal } from "../../core/decide/explain.ts";
import { tenantsAbove } from "../../core/gate/narrowing.ts";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { recordedInput } from "../../core/gate/recorded-input.ts";
import type { Call } from "../../core/model/call.ts";
import { effectLine, effectText } from "../../core/model/effect-text.ts";
import { AmbitDenied, messageOf, unlessThrown } from "../../core/model/errors.ts";
import { fieldsOf, nonEmptyText, stableJson } from "../../core/model/fields.ts";
import type { AdmitOptions } from "../../core/model/gate.ts";
import type { Asker, AskerReply, ConfirmRequest } from "../../core/model/question.ts";
import { printable, shorten } from "../../core/model/text.ts";
import { digestOf } from "../../core/os/entries.ts";
import { folderId } from "../../core/state/folder-id.ts";
import { type Guard, pausesOf, pipelineOf } from "../library/guard.ts";

/** A model's call of a tool. */
export interface CallRef {
  /** Plain data that identifies the call, and is the same after a resume. */
  readonly id: unknown;
  /** The framework's id of the call. Without one there is no run to resume, only the same call to make again. */
  readonly callId?: string | undefined;
  readonly name: string;
  readonly input: unknown;
}

const LONGEST_SHOWN_INPUT = 2000;
const REJECTED = "A person rejected this call.";

export const NOT_COVERED =
  "The approval does not cover this call: it was used already, is for another session, or what the call would do has changed. Make the call again.";

const OTHER_HISTORY =
  "This tool's rules depend on the session's earlier calls, and the process that resumed the run does not have them. Give both guards the same `session` and AMBIT_HOME.";

/** Pauses a guard's calls for a person, and turns each answer into one pass at most. */
export class PausedCalls {
  readonly #pipeline: Pipeline;
  readonly #pauses: Pauses;

  constructor(guard: Guard) {
    this.#pipeline = pipelineOf(guard);
    this.#pauses = pausesOf(guard);
  }

  /** Stores a question, where `ambit approvals` and `guard.approvals` find it. */
  async open(ref: CallRef, question: ConfirmRequest, lifeMs = LONGEST_LIFE_MS): Promise<Pause> {
    // Always JSON, which also escapes the characters that a database may not take.
    const request = { ...queued(question), input: stableJson(question.call.input, false) };
    const pause: Pause = {
      ...request,
      ...this.#idsOf(ref),
      expires: request.time + lifeMs,
      reason: reasonFor(question, request.input),
      fingerprint: question.fingerprint,
      parents: this.#pipeline.origin.parents,
      parentSessions: this.#pipeline.origin.parentSessions,
      context: this.#pipeline.mask("recent").inData(this.#pipeline.context),
      callId: ref.callId,
      history: this.#pipeline.policy.conditions.readCalls(ref.name) ? this.#history() : undefined,
    };
    await this.#pauses.open(pause);
    return pause;
  }

  /** The id that the call's pause has, or will have. */
  idOf(ref: CallRef): string {
    return this.#digestOf("call", ref.id);
  }

  /** The call's own pause, also once it has been used. */
  async find(ref: CallRef): Promise<Pause | undefined> {
    const ids = this.#idsOf(ref);
    const found = await this.#pauses.find(ids.id);
    if (found) return found;
    const { stateFolder, cwd, who } = this.#pipeline;
    const former = takeFormerPause(stateFolder, [who.agent, cwd, ref.id]);
    const pause = former && ({ ...former, ...who, ...ids, cwd } as Pause);
    if (pause && !pause.isUsed) await this.#pauses.open(pause);
    return pause;
  }

  /** Whether a person has answered apart from the framework, so that the call need not pause. */
  async isAnswered(ref: CallRef): Promise<boolean> {
    return (await this.#pauses.answered(this.#idsOf(ref))) !== undefined;
  }

  /** Gives such an answer if there is one that covers the call, and else asks `otherwise`. */
  storedAnswerOr(ref: CallRef, otherwise: Asker): Asker {
    return async (question) => {
      const ids = this.#idsOf(ref);
      const found = await this.#pauses.answered(ids);
      if (!found?.answer) return otherwise(question);
      const resumes = found.id === ids.id && ref.callId !== undefined;
      if (resumes && !isRejected(found) && this.#hasOtherHistory(found)) return { refusal: OTHER_HISTORY };
      const used = await this.#pauses.use(found.id);
      const isCovered = isRejected(found) || used?.fingerprint === question.fingerprint;
      return isCovered ? replyOf(found, found.answer) : otherwise(question);
    };
  }

  /** Uses up the pause of a run that has resumed, and says how to admit its call. A no rejects with `AmbitDenied`. */
  async resume(ref: CallRef, call: Call, given: Answer): Promise<AdmitOptions> {
    const failed = (error: unknown): never =>
      this.#pipeline.refuse(call, `The approval could not be looked up (${messageOf(error)}), so the call is refused.`);
    const found = await this.find(ref).catch(failed);
    if (given.approved && found && this.#hasOtherHistory(found)) this.#pipeline.refuse(call, OTHER_HISTORY);
    const pause = found && !found.isUsed ? await this.#pauses.use(found.id).catch(failed) : undefined;
    if (!pause) {
      if (!given.approved) this.#pipeline.refuse(call, rejectionText(given));
      if (found) this.#pipeline.refuse(call, NOT_COVERED);
      // The application may have paused the call for a cause of its own.
      return { ask: () => ({ refusal: NOT_COVERED }) };
    }
    const answer = together(given, pause.answer);
    if (!answer.approved) {
      this.#recordRejection(pause, answer);
      throw new AmbitDenied(refusal(call, "rejected", rejectionText(answer)));
    }
    return {
      keepsKeyOrder: pause.keepsKeyOrder,
      ask: ({ fingerprint }) => (fingerprint === pause.fingerprint ? replyOf(pause, answer) : { refusal: NOT_COVERED }),
    };
  }

  /** For a framework that deals with a no by itself. Each pause is recorded once, and no later yes can use it. */
  async reject(pause: Pause | undefined, given: Answer): Promise<void> {
    const used = pause && (await this.#pauses.use(pause.id));
    if (used) this.#recordRejection(used, together(given, used.answer));
  }

  /** Lets `byAlias` find a pause, where a framework tells of an answer with less than the call's whole id. */
  link(alias: unknown, pause: Pause): Promise<void> {
    return this.#pauses.link(this.#digestOf("alias", alias), pause.id);
  }

  async byAlias(alias: unknown): Promise<Pause[]> {
    return (await this.#pauses.linked(this.#digestOf("alias", alias))).filter(({ isUsed }) => !isUsed);
  }

  /** Waits for an answer that is given apart from the framework. */
  async answerTo({ id }: Pause, signal: AbortSignal): Promise<Answer | undefined> {
    return (await this.#pauses.untilSettled(id, signal))?.answer;
  }

  /** Takes back a question that nobody waits for any more. */
  async withdraw(ref: CallRef): Promise<void> {
    await this.#pauses.use(this.idOf(ref));
  }

  #recordRejection({ id, op, target, effects, input, reason }: Pause, answer: Answer): void {
    const hasInput = op === "tool" && input && this.#pipeline.policy.settings.audit.inputs !== false;
    const details = {
      reason: hasInput ? REJECTED : `${REJECTED} It asked for: ${reason.split(WITH_INPUT)[0]}`,
      ...(hasInput && recordedInput(unlessThrown(() => JSON.parse(input)) ?? input)),
      approvalId: id,
      approver: answer.by,
      approverReason: answer.reason,
    };
    const rule = effects[0]?.rule ?? "otherwise";
    this.#pipeline.record({ op, target, rule, verdict: "ask", result: "denied", details });
  }

  #history(): string {
    return digestOf([folderId(this.#pipeline.stateFolder), this.#pipeline.session]);
  }

  /** A count would start again from nothing there. */
  #hasOtherHistory({ history }: Pause): boolean {
    return history !== undefined && history !== this.#history();
  }

  #idsOf(ref: CallRef): Pick<Pause, "id" | "retryId"> {
    return { id: this.idOf(ref), retryId: this.#digestOf("retry", [ref.name, ref.input]) };
  }

  /** Only the same caller arrives at the same id. A session counts if it is named, as any other ends with its process. */
  #digestOf(kind: string, identity: unknown): string {
    const { agent, cwd, context = {}, origin } = this.#pipeline;
    return digestOf([stableJson([...tenantsAbove(origin), agent, cwd, context, origin.session, kind, identity])]).slice(
      0,
      16,
    );
  }
}

/** An answer, with who gave it and why, from the keys that stand beside the yes or no in a framework's response. */
export function answerOf(approved: boolean, response: unknown): Answer {
  const { by, reason, message } = fieldsOf(response);
  return { approved, by: nonEmptyText(by), reason: nonEmptyText(reason) ?? nonEmptyText(message) };
}

const WITH_INPUT = " Input: ";

/** All that a person needs to decide, since a framework's page may show nothing else. */
function reasonFor({ effects }: ConfirmRequest, input: string | undefined): string {
  const lines = effects.map(effectText).map((effect) => `${effectLine(effect)}: ${effect.why}`);
  const isAboutInput = input !== undefined && effects.some(({ op }) => op === "tool");
  return lines.join("\n") + (isAboutInput ? WITH_INPUT + printable(shorten(input, LONGEST_SHOWN_INPUT)) : "");
}

/** A no from either side wins. Where they agree, the stored answer is the one that the framework passes on. */
function together(given: Answer, stored: Answer | undefined): Answer {
  if (!stored || (stored.approved && !given.approved)) return given;
  return stored.approved === given.approved
    ? { approved: given.approved, by: stored.by ?? given.by, reason: stored.reason ?? given.reason }
    : stored;
}

function replyOf({ id }: Pause, { approved, by, reason }: Answer): AskerReply {
  return { answer: approved, by, reason, approvalId: id };
}

function rejectionText({ reason }: Answer): string {
  return reason ? `${REJECTED} ${reason}` : REJECTED;
}
