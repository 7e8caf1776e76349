import { setTimeout as sleep } from "node:timers/promises";
import { AmbitError, unreadableFormat } from "../model/errors.ts";
import type { Fields } from "../model/fields.ts";
import type { AuditRecord } from "../model/record.ts";
import { PAUSES } from "../state/layout.ts";
import type { QueuedRequest, Signature } from "./queue.ts";
import { type ApprovalStore, FolderStore, LONGEST_LIFE_MS, type StoredApproval } from "./store.ts";

/** How long an answer also goes to the same call when the model makes it anew, as for the queue. */
const RETRY_MS = 15 * 60_000;
const ID = /^[0-9a-f]{16}$/;
const POLL_MS = 500;
/** A write is lost only to another that succeeded, so this many losses in a row mean a broken store. */
const MOST_ATTEMPTS = 100;

/** What a person said about a paused call. */
export interface Answer extends Signature {
  readonly approved: boolean;
}

/** A call that an application has paused, as it was shown. */
export interface Pause extends QueuedRequest {
  readonly fingerprint: string;
  readonly context?: Fields | undefined;
  /** The agents and named sessions of the guards that its own was narrowed from. */
  readonly parents?: readonly string[] | undefined;
  readonly parentSessions?: readonly string[] | undefined;
  /** The id under which the same call finds an answer when it is made anew. */
  readonly retryId: string;
  /** The framework's id of the call. */
  readonly callId?: string | undefined;
  /** Names the earlier calls that it was decided on, if a condition reads them. */
  readonly history?: string | undefined;
  /** Given apart from the framework, as by `ambit approve`. */
  readonly answer?: Answer;
  /** The run has resumed. It is kept, so that a history which is sent twice does not act twice. */
  readonly isUsed?: true;
  /** Its fingerprint is from a release that did not sort keys. */
  readonly keepsKeyOrder?: true;
}

/** Leads to pauses from another id. */
interface Link {
  readonly id: string;
  readonly expires: number;
  readonly to: readonly string[];
}

type Stored<Entry> = Entry & StoredApproval & { readonly version: number };

/**
 * The life of paused calls in any store. A framework keeps only a yes or no, often in a history that its client can
 * edit or replay, so what was shown is kept here, out of the client's reach.
 */
export class Pauses {
  readonly #store: ApprovalStore;

  constructor(store: ApprovalStore) {
    this.#store = store;
  }

  /** Replaces what has the same id, except an answer to the same question that is still to be used. */
  async open(pause: Pause): Promise<void> {
    await this.#change<Pause>(pause.id, (now) =>
      now?.answer && !now.isUsed && now.fingerprint === pause.fingerprint ? undefined : pause,
    );
  }

  async find(id: string): Promise<Pause | undefined> {
    return ID.test(id) ? pauseIn(await this.#store.get(id)) : undefined;
  }

  /** Oldest first. */
  async waiting(): Promise<Pause[]> {
    return (await this.#store.waiting()).flatMap((each) => inForce<Pause>(each) ?? []).sort((a, b) => a.time - b.time);
  }

  /** Gives the pause to the first who answers, and to nobody once the run has resumed. */
  async answer(id: string, answer: Answer): Promise<Pause | undefined> {
    const pause = await this.#change<Pause>(id, (now) => (now && isWaiting(now) ? { ...now, answer } : undefined));
    if (pause) await this.link(pause.retryId, pause.id, RETRY_MS);
    return pause;
  }

  /** Gives the pause to the first caller only, across all processes. */
  use(id: string): Promise<Pause | undefined> {
    return this.#change<Pause>(id, (now) => (now && !now.isUsed ? { ...now, isUsed: true } : undefined));
  }

  /** The pause that holds a stored answer for a call: its own, or that of the same call a short while ago. */
  async answered({ id, retryId }: Pick<Pause, "id" | "retryId">): Promise<Pause | undefined> {
    const own = await this.find(id);
    if (own?.answer && !own.isUsed) return own;
    const earlier = await this.linked(retryId);
    return earlier.find(isUnusedYes) ?? earlier.find(isRejected);
  }

  /** Settles once nothing waits under the id any more. */
  async untilSettled(id: string, signal: AbortSignal): Promise<Pause | undefined> {
    for (;;) {
      const pause = await this.find(id);
      if (!isWaiting(pause)) return pause;
      await sleep(POLL_MS, undefined, { signal });
    }
  }

  async link(from: string, to: string, lifeMs = LONGEST_LIFE_MS): Promise<void> {
    const expires = Date.now() + lifeMs;
    await this.#change<Link>(from, (now) => ({ id: from, expires, to: [...new Set([...(now?.to ?? []), to])] }));
  }

  async linked(from: string): Promise<Pause[]> {
    const ids = inForce<Link>(await this.#store.get(from))?.to ?? [];
    return (await Promise.all(ids.map((id) => this.find(id)))).flatMap((pause) => pause ?? []);
  }

  /** Stores what `edit` makes of the entry, unless it gives nothing. Starts over if another process wrote first. */
  async #change<Entry extends Pause | Link>(
    id: string,
    edit: (now: Entry | undefined) => Entry | undefined,
  ): Promise<Entry | undefined> {
    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      const stored = await this.#store.get(id);
      const next = edit(inForce<Entry>(stored));
      if (!next) return undefined;
      const revision = (stored?.revision ?? 0) + 1;
      const entry = { ...next, version: PAUSES.version, revision, isWaiting: "fingerprint" in next && isWaiting(next) };
      if ((await this.#store.save(entry)) === true) return next;
    }
    throw new AmbitError("The approval store takes no change. Its `save` must give true when it has stored an entry.");
  }
}

/** For a view of the log, which cannot wait. */
export function findLocalPause(stateFolder: string, id: string): Pause | undefined {
  return ID.test(id) ? pauseIn(new FolderStore(stateFolder).getSync(id)) : undefined;
}

/** The record of a person's answer to a call that waits. */
export function answerRecord(
  { id, op, target, agent }: Pick<QueuedRequest, "id" | "op" | "target" | "agent">,
  { approved, by, reason }: Answer,
): Pick<AuditRecord, "op" | "target" | "rule" | "verdict" | "result" | "details"> {
  const details = { approvalId: id, askedBy: agent, approver: by, approverReason: reason };
  const outcome = approved
    ? ({ rule: "approved", result: "confirmed" } as const)
    : ({ rule: "rejected", result: "denied" } as const);
  return { op, target, verdict: "ask", details, ...outcome };
}

export const isWaiting = (pause: Pause | undefined): boolean => pause !== undefined && !pause.answer && !pause.isUsed;
export const isUnusedYes = (pause: Pause | undefined): boolean => pause?.answer?.approved === true && !pause.isUsed;
export const isRejected = ({ answer }: Pause): boolean => answer?.approved === false;

function pauseIn(stored: StoredApproval | undefined | null): Pause | undefined {
  const found = inForce<Pause | Link>(stored);
  return found && "fingerprint" in found ? found : undefined;
}

function inForce<Entry>(stored: StoredApproval | undefined | null): Entry | undefined {
  if (!stored) return undefined;
  const { version, expires } = stored as Stored<Entry>;
  if (typeof version !== "number")
    throw new AmbitError("The approval store must give each entry back whole, as an object.");
  if (version !== PAUSES.version) throw unreadableFormat("A stored approval", version, PAUSES.version);
  return expires > Date.now() ? (stored as Entry) : undefined;
}
