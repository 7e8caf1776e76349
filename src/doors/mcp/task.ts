import { type Fields, fieldsOf } from "../../core/model/fields.ts";
import { envelopeOf, isStateless } from "./client-link.ts";
import { compose, failure, type Message, type Request, stringOf, withText } from "./message.ts";
import { INVALID_PARAMS } from "./protocol.ts";
import { refusedResult } from "./refusal.ts";
import type { ServerLink } from "./server-link.ts";

const RELATED_KEY = "io.modelcontextprotocol/related-task";
const DEFAULT_POLL_MS = 1000;
const LEAST_POLL_MS = 100;
const MOST_POLL_MS = 60_000;

/** What Ambit has to say of a call that has ended. */
export interface Judgement {
  readonly refusal?: string | undefined;
  readonly note?: string | undefined;
}

export function hasEnded({ status }: Fields): boolean {
  return status === "completed" || status === "failed" || status === "cancelled";
}

/** The first state of the task that an answer creates, in either generation. */
export function taskIn(answer: Message | undefined): Fields | undefined {
  const state = fieldsOf(answer?.result?.resultType === "task" ? answer.result : answer?.result?.task);
  return typeof state.taskId === "string" ? state : undefined;
}

/** A tool call that goes on after its answer. No state that says it has ended is shown before it is judged. */
export class Task {
  readonly id: string;
  readonly #call: Request;
  readonly #link: ServerLink;
  readonly #judged: Promise<Judgement>;
  readonly #ended: Promise<void>;
  #end = (): void => {};
  #isOver = false;
  #timer: NodeJS.Timeout | undefined;
  /** By method, the last answers of a server that ended with the task. */
  #kept: Promise<Map<string, Message | undefined>> | undefined;

  constructor(state: Fields, call: Request, link: ServerLink, judged: Promise<Judgement>) {
    this.id = stringOf(state.taskId);
    this.#call = call;
    this.#link = link;
    this.#judged = judged;
    this.#ended = new Promise((resolve) => {
      this.#end = resolve;
    });
    this.#observe(state);
  }

  /** Resolves when the task has ended. With `isLast`, what the client may still ask for is fetched first. */
  async follow(isLast: boolean): Promise<void> {
    await this.#ended;
    if (!isLast) return;
    const methods = isStateless(this.#call) ? ["tasks/get"] : ["tasks/get", "tasks/result"];
    const answers = methods.map(async (method) => [method, await this.#query(method)] as const);
    this.#kept = Promise.all(answers).then((pairs) => new Map(pairs));
    await this.#kept;
  }

  /** Answers a request of the client about this task. */
  async answer(request: Request): Promise<Message | undefined> {
    const { id, method } = request;
    const answer = (this.#kept ? undefined : await this.#link.exchange(request)) ?? (await this.#keptFor(request));
    if (method !== "tasks/result") return answer && this.shownIn(answer, "result");
    // An error can also mean that the request was wrong, while the task runs on.
    if (answer?.result) this.#observe(undefined);
    else if (answer) await this.#poll();
    if (!answer || !this.#isOver) return answer;
    const { refusal, note } = await this.#judged;
    if (!refusal) return note ? withText(answer, note) : answer;
    const _meta = { [RELATED_KEY]: { taskId: this.id } };
    return compose({ id, result: { ...refusedResult(this.#call, refusal), _meta } });
  }

  /** A message whose result or parameters are this task's state, as the client may see it. */
  async shownIn(message: Message, part: "result" | "params"): Promise<Message> {
    const state = message[part];
    const shown = state?.status === undefined ? state : await this.shown(state);
    return shown === state ? message : compose({ id: message.id, method: message.method, [part]: shown });
  }

  async shown(state: Fields): Promise<Fields> {
    this.#observe(state);
    if (!hasEnded(state)) return state;
    const { refusal, note } = await this.#judged;
    if (refusal) {
      // Without a handshake, a tool's error is a completed task's result. With one, it is a failed task.
      const ending = isStateless(this.#call) ? { result: refusedResult(this.#call, refusal) } : { status: "failed" };
      return { ...state, ...(state.status === "completed" && ending), statusMessage: refusal };
    }
    if (!note || state.result === undefined) return state;
    return { ...state, result: withText(compose({ result: fieldsOf(state.result) }), note).result };
  }

  /** Ambit asks by itself when the client does not, or the call's grants would last for good. No state is an end. */
  #observe(state: Fields | undefined): void {
    clearTimeout(this.#timer);
    this.#isOver ||= state === undefined || hasEnded(state);
    if (this.#isOver) this.#end();
    else {
      const interval = Number(state?.pollIntervalMs ?? state?.pollInterval) || DEFAULT_POLL_MS;
      const wait = Math.min(Math.max(2 * interval, LEAST_POLL_MS), MOST_POLL_MS);
      this.#timer = setTimeout(() => this.#poll(), wait).unref();
    }
  }

  /** Without a time limit, since a server may be too busy with the task to answer. */
  async #poll(): Promise<void> {
    if (!this.#isOver) this.#observe((await this.#query("tasks/get", true))?.result);
  }

  #query(method: string, isOpenEnded?: boolean): Promise<Message | undefined> {
    return this.#link.query(method, { ...envelopeOf(this.#call), taskId: this.id }, isOpenEnded);
  }

  async #keptFor({ id, method }: Request): Promise<Message | undefined> {
    const kept = await this.#kept;
    if (!kept) return undefined;
    const { result, error } = kept.get(method) ?? failure(id, INVALID_PARAMS, "The task has ended.");
    return compose({ id, result, error });
  }
}
