import { renameSync, rmSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { unlessGone } from "../model/errors.ts";
import { fieldsOf, nonEmptyText, stableJson } from "../model/fields.ts";
import { type Grant, grantsOf } from "../model/gate.ts";
import type { Operation } from "../model/operation.ts";
import type { Asker, ConfirmRequest, Deferral, RunningCommand, StoredReply } from "../model/question.ts";
import type { OpenQuestion } from "../model/waiting.ts";
import { digestOf, entryAt, pathsIn } from "../os/entries.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { QUEUE } from "../state/layout.ts";

const MINUTE = 60_000;
const END_OF_TIME = 8.64e15;

/** How long a request stays in each state. The state is its file's extension, so it changes by one rename. */
const LIFETIMES = { pending: 60 * MINUTE, approved: 15 * MINUTE, rejected: 15 * MINUTE } as const;
type State = keyof typeof LIFETIMES;

/** An agent that asks without end must not bury the requests that a person is reading. */
export const MOST_PENDING = 200;

/** What goes on record beside an answer. */
export interface Signature {
  readonly by?: string | undefined;
  readonly reason?: string | undefined;
}

/** The `by` and `reason` of a reply, where they are text. */
export function signatureOf(reply: unknown): Signature {
  const { by, reason } = fieldsOf(reply);
  return { by: nonEmptyText(by), reason: nonEmptyText(reason) };
}

/** A call that was refused until a person says yes. */
export interface QueuedRequest extends OpenQuestion {
  readonly op: Operation;
  readonly target: string;
  readonly args?: readonly string[];
  /** A tool's arguments or a file's new content. It is whole, since a yes covers all of it. */
  readonly input?: string;
  /** A digest of the call's fingerprint, folder, agent and session. */
  readonly binding: string;
  /** Set if a running command raised the question. The yes then goes to that command's next run. */
  readonly during?: RunningCommand;
  /** The question went to a host's prompt, so nothing waits for an answer. */
  readonly wasPrompted?: true;
  /** The request is about a protected file that stops its project, not a call. It lasts while the file exists. */
  readonly isStop?: true;
  /** Who answered, and why. */
  readonly signature?: Signature;
}

/** Passes a call once if a person approved exactly that call. Otherwise queues it and tells the agent its id. */
export function queueAsker(stateFolder: string): Asker {
  return (request) => new ApprovalQueue(stateFolder).ask(request);
}

export class ApprovalQueue {
  readonly #folder: string;

  constructor(stateFolder: string) {
    this.#folder = join(stateFolder, QUEUE.path);
  }

  /** Uses up the approval of exactly this call, if there is one. */
  spend(request: ConfirmRequest): StoredReply | undefined {
    const binding = bindingOf(request);
    const id = idOf(binding);
    const approved = this.#read(id, "approved");
    // Of calls that race for one approval, only one can remove its file.
    const isTaken = approved?.binding === binding && unlessGone(() => unlinkSync(this.#path(id, "approved")));
    return isTaken ? { answer: true, ...approved.signature, approvalId: id } : undefined;
  }

  ask(request: ConfirmRequest): StoredReply | Deferral | { readonly refusal: string } {
    const approval = this.spend(request);
    if (approval) return approval;
    const binding = bindingOf(request);
    const id = idOf(binding);
    const isIn = (state: State): boolean => this.#read(id, state)?.binding === binding;

    if (isIn("rejected")) return { refusal: "A person has rejected this call. Do not try it again." };
    if (isIn("pending")) this.#addEarlier(id, request);
    else {
      if (this.pending().length >= MOST_PENDING) {
        return { refusal: `${MOST_PENDING} requests are waiting. Ask the user to settle them: ambit approvals` };
      }
      // A request that is being read is never swapped for another with the same short id.
      if (this.find(id)) return { refusal: "Another request is in the way. Ask the user to run: ambit approvals" };
      writeStored(this.#path(id, "pending"), QUEUE.version, queued(request));
    }
    const again = request.during ? "run the same command again" : "make the same call again";
    return { approvalId: id, pending: `Ask the user to run \`ambit approve ${id}\`, then ${again}.` };
  }

  /** Uses up the approvals that wait for a command's next run. */
  takeFor(key: string): QueuedRequest[] {
    return this.#approvedFor(key).flatMap(({ id }) => this.withdraw(id) ?? []);
  }

  /** Whether the approvals that wait for this command's next run cover all that it asks. None is used up. */
  willCover(request: ConfirmRequest): boolean {
    const waiting = this.#approvedFor(commandKey(request)).flatMap(grantsIn).map(keyOf);
    return grantsOf(request).every((grant) => waiting.includes(keyOf(grant)));
  }

  /** For a yes that the running command could not use any more. */
  approveForNextRun(request: ConfirmRequest, signature?: Signature): void {
    this.keepApproved({ ...queued(request), signature, expires: Date.now() + LIFETIMES.approved });
  }

  keepApproved(request: QueuedRequest): void {
    writeStored(this.#path(request.id, "approved"), QUEUE.version, request);
  }

  addStop(request: Omit<QueuedRequest, "time" | "expires" | "binding">): void {
    const times = { time: Date.now(), expires: END_OF_TIME };
    writeStored(this.#path(request.id, "pending"), QUEUE.version, { ...request, ...times, binding: "", isStop: true });
  }

  isApproved(id: string): boolean {
    return this.#read(id, "approved") !== undefined;
  }

  /** The pending requests, oldest first. Listing also removes expired ones. */
  pending(): QueuedRequest[] {
    const waiting: QueuedRequest[] = [];
    for (const file of pathsIn(this.#folder)) {
      const [, id, state] = /\/(\w+)\.(pending|approved|rejected)$/.exec(file) ?? [];
      const request = id ? this.#read(id, state as State) : undefined;
      if (request && state === "pending") waiting.push(request);
    }
    return waiting.sort((a, b) => a.time - b.time);
  }

  find(id: string): QueuedRequest | undefined {
    return this.#read(id, "pending");
  }

  /** False if somebody else has answered meanwhile. */
  answer(request: QueuedRequest, state: "approved" | "rejected"): boolean {
    const claimed = `${this.#path(request.id, state)}.${process.pid}`;
    if (!unlessGone(() => renameSync(this.#path(request.id, "pending"), claimed))) return false;
    writeStored(this.#path(request.id, state), QUEUE.version, { ...request, expires: Date.now() + LIFETIMES[state] });
    unlinkSync(claimed);
    return true;
  }

  /** Takes back an approval that no call has used yet. */
  withdraw(id: string): QueuedRequest | undefined {
    const request = this.#read(id, "approved");
    return request && unlessGone(() => unlinkSync(this.#path(id, "approved"))) ? request : undefined;
  }

  #approvedFor(key: string): QueuedRequest[] {
    return pathsIn(this.#folder, ".approved")
      .flatMap((file) => this.#read(basename(file, ".approved"), "approved") ?? [])
      .filter(({ during }) => during?.key === key);
  }

  /** A later run has met a question that still waits, having used yeses that the first run lacked. */
  #addEarlier(id: string, { during }: ConfirmRequest): void {
    const waiting = during?.earlier.length ? this.find(id) : undefined;
    if (!during || !waiting?.during) return;
    const earlier = distinct([...waiting.during.earlier, ...during.earlier]);
    // The new time tells a console that shows the request that it has changed.
    if (earlier.length > waiting.during.earlier.length)
      writeStored(this.#path(id, "pending"), QUEUE.version, {
        ...waiting,
        time: Date.now(),
        during: { ...during, earlier },
      });
  }

  #read(id: string, state: State): QueuedRequest | undefined {
    if (!/^\w+$/.test(id)) return undefined;
    const request = readStored<QueuedRequest>(this.#path(id, state), QUEUE.version);
    if (!request || (request.expires > Date.now() && (!request.isStop || entryAt(request.target)))) return request;
    rmSync(this.#path(id, state), { force: true });
    return undefined;
  }

  #path(id: string, state: State): string {
    return join(this.#folder, `${id}.${state}`);
  }
}

/** Equal for two runs of the same command. */
export function commandKey({
  call,
  cwd,
  agent,
  session,
}: Pick<ConfirmRequest, "call" | "cwd" | "agent" | "session">): string {
  return digestOf([JSON.stringify([call.op, call.target, call.args, cwd, agent, session])]);
}

/** All that approving a request grants. */
export function grantsIn(request: QueuedRequest): Grant[] {
  return [...grantsOf(request), ...(request.during?.earlier ?? [])];
}

const keyOf = ({ op, target, request, isFinal }: Grant): string => JSON.stringify([op, target, request, isFinal]);
const distinct = (grants: readonly Grant[]): Grant[] => [
  ...new Map(grants.map((each) => [keyOf(each), each])).values(),
];

/** A running command changes the state of its targets, so its questions are bound to what they name. */
function bindingOf(request: ConfirmRequest): string {
  const { fingerprint, cwd, agent, session, during } = request;
  return digestOf([JSON.stringify(during ? [during.key, grantsOf(request)] : [fingerprint, cwd, agent, session])]);
}

function idOf(binding: string): string {
  return binding.slice(0, 10);
}

export function queued(request: ConfirmRequest): QueuedRequest {
  const binding = bindingOf(request);
  const { agent, session, project, cwd, op, target, effects, reason, call } = request;
  const time = Date.now();
  const input = typeof call.input === "string" ? call.input : stableJson(call.input, false);
  const asked = { agent, session, project, cwd, op, target, args: call.args, input, effects, reason };
  const during = request.during && { ...request.during, earlier: distinct(request.during.earlier) };
  return { id: idOf(binding), time, expires: time + LIFETIMES.pending, ...asked, during, binding };
}
