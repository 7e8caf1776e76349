// The log says what was true when each record was written. This file alone works out what is true now.
import { fileUnder } from "../model/lists.ts";
import type { Outcome } from "../model/outcome.ts";
import type { AuditRecord, RecordDetails } from "../model/record.ts";

type Numbered = AuditRecord & { readonly seq: number };
type Ending = NonNullable<RecordDetails["outcome"]>;

/** What the log cannot know: the questions that still wait, and the approvals that no call has used. */
export interface OpenQuestions {
  waits(id: string): boolean;
  isApproved(id: string): boolean;
}

/** A later record's part in the story of a question. */
interface Turn {
  readonly seq: number;
  readonly kind: "asked" | "approved" | "remembered" | "rejected" | "revoked" | "applied" | "used";
  /** Of `remembered`: the keys of the rules that were kept. */
  readonly rules?: readonly string[];
  /** Of `rejected`: the record names neither a request nor a person's answer at a prompt. */
  readonly isUnnamed?: boolean;
}

/** Whether a record only says how the call with its id ended. A read that got stand-ins is a call of its own. */
export function isEnding({ details }: AuditRecord): boolean {
  return details.outcome !== undefined && details.call === undefined;
}

/** Whether a record is a person's answer, revocation or undo, and no call. */
export function isByPerson({ rule, details }: AuditRecord): boolean {
  return details.askedBy !== undefined || details.undoes !== undefined || rule === "revoked" || rule === "prompt";
}

/** What one record shows to have gone wrong with its call. No later record changes that. */
export function troubleIn(record: AuditRecord): "refused" | "failed" | "timed-out" | undefined {
  const { outcome: ending, pending } = record.details;
  if (!ending) return record.result === "denied" && !pending && !isByPerson(record) ? "refused" : undefined;
  if (ending.held) return undefined;
  if (ending.standIns || ending.stopped === "declined" || ending.stopped === "refused") return "refused";
  if (ending.stopped === "timeout") return "timed-out";
  return ending.exitCode || ending.error !== undefined || ending.stopped ? "failed" : undefined;
}

/** Whether a record can bear on the outcome of an earlier one. */
export function changesOutcome(record: AuditRecord): boolean {
  if (!isEnding(record)) return record.result !== "allowed";
  return troubleIn(record) !== undefined || record.details.outcome?.held !== undefined || undoneIn(record).length > 0;
}

/** The ids of the calls that a person's undo took back whole. Its ending lists them; older logs have no ending. */
export function undoneIn({ details: { undoes, calls } }: AuditRecord): readonly string[] {
  return Array.isArray(calls) ? calls : typeof undoes === "string" ? [undoes] : [];
}

/** The records that say what became of earlier ones. They may be added in any order. */
export class Sequels {
  readonly #endings = new Map<string, { readonly ending: Ending; readonly trouble: Outcome | undefined }>();
  readonly #undos = new Map<string, string[]>();
  /** By approval id, by `callKey` and by `ruleKey`. */
  readonly #turns = new Map<string, Turn[]>();

  add(record: Numbered): void {
    const { id, details } = record;
    for (const call of undoneIn(record)) fileUnder(this.#undos, call, id);
    if (isEnding(record)) {
      const known = this.#endings.get(id);
      const trouble = known?.trouble ?? troubleIn(record);
      this.#endings.set(id, { ending: { ...known?.ending, ...details.outcome }, trouble });
    } else if (changesOutcome(record)) {
      for (const [key, turn] of turnsOf(record)) fileUnder(this.#turns, key, turn);
    }
  }

  /** Frees the ending of a call that ended well. Any other stays, as a call can have two records. */
  forget(id: string): void {
    const known = this.#endings.get(id);
    if (known && !known.trouble && !known.ending.held) this.#endings.delete(id);
  }

  endingOf(id: string): Ending | undefined {
    return this.#endings.get(id)?.ending;
  }

  /** The undo that took a call back, unless that undo has been undone in turn. */
  undoneBy({ id, details: { call } }: Pick<AuditRecord, "id" | "details">): string | undefined {
    const undos = this.#undos.get(id) ?? (typeof call === "string" ? this.#undos.get(call) : undefined);
    return undos?.find((undo) => undo !== id && !this.undoneBy({ id: undo, details: {} }));
  }

  /** The id under which a record's question waits or waited. */
  requestOf({ id, details }: AuditRecord): string | undefined {
    const request = this.endingOf(id)?.held ?? details.approvalId;
    return typeof request === "string" ? request : undefined;
  }

  /** Whether a record's outcome depends on an answer, and so can change at any time. */
  hangsOnAnswer({ id, details }: AuditRecord): boolean {
    return details.pending === true || this.endingOf(id)?.held !== undefined;
  }

  /** For lists and counts, in which a held command and the question about its changes are one thing. */
  outcomeOf(record: Numbered, open: OpenQuestions): Outcome {
    const { pending, stage, call } = record.details;
    const isPart = pending && stage !== undefined && typeof call === "string" && this.endingOf(call)?.held === stage;
    return isPart ? "part-of-call" : this.stateOf(record, open);
  }

  /** For a record that is looked at alone. */
  stateOf(record: Numbered, open: OpenQuestions): Outcome {
    const { ending, trouble = troubleIn(record) } = this.#endings.get(record.id) ?? {};
    if (isByPerson(record)) return (record.details.undoes !== undefined && trouble) || "by-person";
    if (trouble) return trouble;
    const outcome = this.hangsOnAnswer(record) ? this.#fateOf(record, ending?.held, open) : record.result;
    if (outcome === "denied") return "refused";
    const hasActed = ["allowed", "confirmed", "applied", "asked", "used"].includes(outcome);
    return hasActed && this.undoneBy(record) ? "undone" : outcome;
  }

  #fateOf(question: Numbered, held: unknown, open: OpenQuestions): Outcome {
    const { stage, reason = "" } = question.details;
    const id = this.requestOf(question);
    const isHeld = held !== undefined || stage !== undefined;
    const turns = this.#turnsAfter(question.seq, [id, isHeld ? undefined : callKey(question)]);
    // A refusal that names no request may be of another call to the same tool, so it counts only if nothing else does.
    const named = id === undefined ? turns : fromFirstAnswer(turns.filter(({ isUnnamed }) => !isUnnamed));
    const isWaiting = named.length === 0 && id !== undefined && open.waits(id);
    if (isWaiting) return isHeld ? "held" : "waiting";
    const [answer, next] = named.length > 0 ? named : turns;
    if (answer?.kind === "remembered")
      return answer.rules?.some((rule) => this.#turnsAfter(answer.seq, [rule]).length > 0) ? "revoked" : "remembered";
    if (answer?.kind === "approved") {
      if (next?.kind === "used" || next?.kind === "revoked") return next.kind;
      return !next && id !== undefined && open.isApproved(id) ? "approved" : "expired";
    }
    if (answer) return answer.kind;
    // A question at a host's prompt has an id too, but its reason sends nobody to `ambit approve`.
    return isHeld || reason.includes(`ambit approve ${id}`) ? "expired" : "asked";
  }

  #turnsAfter(seq: number, keys: readonly (string | undefined)[]): Turn[] {
    const turns = keys
      .flatMap((key) => (key === undefined ? [] : (this.#turns.get(key) ?? [])))
      .filter((turn) => turn.seq > seq)
      .sort((a, b) => a.seq - b.seq);
    return fromFirstAnswer(turns);
  }
}

/** Until a question is answered, to ask it again changes nothing. */
function fromFirstAnswer(turns: readonly Turn[]): Turn[] {
  const first = turns.findIndex(({ kind }) => kind !== "asked");
  return first < 0 ? [] : turns.slice(first);
}

function turnsOf(record: Numbered): [key: string, Turn][] {
  const { seq, op, target, rule, verdict, result, details } = record;
  const { approvalId, approvals, stage, remembered, forSession, project } = details;
  const turn = (kind: Turn["kind"], keys: readonly unknown[], rules?: readonly string[]): [string, Turn][] =>
    keys.flatMap((key) => (typeof key === "string" ? [[key, { seq, kind, rules }]] : []));
  if (details.pending) return turn("asked", [approvalId]);
  if (rule === "revoked") return turn("revoked", [approvalId, ruleKey(project, op, target)]);
  if (details.askedBy !== undefined) {
    const kept = remembered ?? forSession;
    if (result === "denied") return turn("rejected", [approvalId]);
    if (stage !== undefined) return turn("applied", [approvalId]);
    if (!Array.isArray(kept)) return turn("approved", [approvalId]);
    return turn(
      "remembered",
      [approvalId],
      kept.map((each) => ruleKey(project, each?.op, each?.match)),
    );
  }
  if (result === "denied" && verdict !== "ask") return [];
  if (result === "denied") {
    const isUnnamed = approvalId === undefined && rule !== "prompt";
    return isUnnamed
      ? [[callKey(record), { seq, kind: "rejected", isUnnamed }]]
      : turn("rejected", [approvalId ?? callKey(record)]);
  }
  if (stage !== undefined) return turn("applied", [stage]);
  return turn("used", Array.isArray(approvals) ? approvals : [approvalId ?? callKey(record)]);
}

/** Ties an answer to its question where no id does. */
function callKey({ session, op, target }: AuditRecord): string {
  return JSON.stringify([session, op, target]);
}

function ruleKey(project: unknown, op: unknown, match: unknown): string {
  return JSON.stringify(["rule", project, op, match]);
}
