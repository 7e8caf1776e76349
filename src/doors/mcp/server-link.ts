import { randomUUID } from "node:crypto";
import type { RequestId } from "@modelcontextprotocol/server";
import { type Fields, fieldsOf } from "../../core/model/fields.ts";
import { printable, shorten } from "../../core/model/text.ts";
import type { Mask } from "../../core/secrets/mask.ts";
import {
  cancelNotice,
  compose,
  failure,
  isRequest,
  type Message,
  masked,
  parseLine,
  type Request,
  toMessage,
} from "./message.ts";
import { INTERNAL_ERROR } from "./protocol.ts";

/** The transport to a server: a process's pipes, or HTTP. */
export interface Channel {
  send(message: Message): void;
  close(): Promise<void>;
}

export interface ChannelListener {
  onLine(line: string): void;
  /** `what` completes the sentence "The server …". */
  onEnd(what: string): void;
}

export interface LinkOptions {
  readonly name: string;
  /** How long a tool call may go without an answer or progress. */
  readonly timeoutSeconds: number;
  /** Gets the server's own requests and notifications. */
  onMessage(message: Message): void;
  onFailure(sentence: string): void;
  /** For all that the server says. */
  mask(): Mask;
  warn(line: string): void;
}

/** Without an answer, the request was cancelled. */
type OnAnswer = (answer?: Message) => void;

interface Waiting {
  readonly request: Request;
  readonly onAnswer: OnAnswer;
  readonly isOpenEnded: boolean;
  readonly sent: number;
  lastSign: number;
}

/** Under the minute after which clients give up with a message that names no cause. */
const ROUTINE_SECONDS = 45;
const SECONDS_AFTER_RUBBISH = 5;
const OPEN_ENDED = ["subscriptions/listen", "tasks/result"];

/** Makes sure that every request to a server gets exactly one answer, whatever the server does. */
export class ServerLink {
  readonly #options: LinkOptions;
  readonly #waiting = new Map<RequestId, Waiting>();
  readonly #askedOfClient = new Set<RequestId>();
  readonly #watch = setInterval(() => this.#expire(), 250).unref();
  #channel: Channel | undefined;
  #listener: ChannelListener | undefined;
  #failure: string | undefined;
  #lastHeard = 0;
  #rubbish: { readonly text: string; readonly time: number } | undefined;
  /** The server printed other text and then spoke the protocol again, as servers that log to stdout do. */
  #isChatty = false;

  constructor(options: LinkOptions) {
    this.#options = options;
  }

  /** Why no more requests can be answered, once that is so. */
  get failure(): string | undefined {
    return this.#failure;
  }

  /** A listener for the channel that is about to be attached. It ignores events once that one is detached. */
  listen(): ChannelListener {
    const listener: ChannelListener = {
      onLine: (line) => this.#listener === listener && this.#onLine(line),
      onEnd: (what) => this.#listener === listener && this.onEnd(what),
    };
    this.#listener = listener;
    return listener;
  }

  attach(channel: Channel): void {
    this.#channel = channel;
  }

  /** Ends the channel and fails its open requests. The returned list buffers messages until the next `attach`. */
  async detach(what: string): Promise<readonly Message[]> {
    const [channel, held] = [this.#channel, [] as Message[]];
    this.#listener = undefined;
    this.#channel = { send: (message) => held.push(message), close: async () => {} };
    this.#askedOfClient.clear();
    this.#failWaiting(this.#sentence(what));
    await channel?.close();
    return held;
  }

  /** Sends a notification, or an answer to one of the server's requests. */
  pass(message: Message): void {
    if (message.id !== undefined) this.#askedOfClient.delete(message.id);
    if (this.#failure === undefined) this.#channel?.send(message);
    if (message.method === "notifications/cancelled") this.#answer(message.params?.requestId as RequestId);
  }

  forward(request: Request, onAnswer: OnAnswer, isOpenEnded = OPEN_ENDED.includes(request.method)): void {
    if (this.#failure !== undefined) {
      onAnswer(failure(request.id, INTERNAL_ERROR, this.#failure));
      return;
    }
    const now = performance.now();
    this.#waiting.set(request.id, { request, onAnswer, isOpenEnded, sent: now, lastSign: now });
    this.#channel?.send(request);
  }

  exchange(request: Request): Promise<Message | undefined> {
    return new Promise((resolve) => this.forward(request, resolve));
  }

  /** A request of Ambit's own. */
  query(method: string, params: Fields, isOpenEnded?: boolean): Promise<Message | undefined> {
    const request = compose({ id: `ambit-${randomUUID()}`, method, params });
    return new Promise((resolve) => this.forward(request, resolve, isOpenEnded));
  }

  #onLine(line: string): void {
    const mask = this.#options.mask();
    const message = masked(toMessage(parseLine(line), line), mask);
    if (message === undefined) {
      this.#rubbish = {
        text: printable(shorten(mask.inText(line), 200)),
        time: this.#rubbish?.time ?? performance.now(),
      };
      this.#options.warn(`${this.#options.name} printed: ${this.#rubbish.text}`);
      return;
    }
    this.#lastHeard = performance.now();
    this.#isChatty ||= this.#rubbish !== undefined;
    this.#rubbish = undefined;
    if (message.method === undefined) this.#answer(message.id as RequestId, message);
    else {
      this.#notice(message);
      this.#options.onMessage(message);
    }
  }

  onEnd(what: string): void {
    if (this.#failure !== undefined) return;
    const printed = this.#rubbish ? ` It last printed something that is not MCP: ${this.#rubbish.text}` : "";
    this.#failure = this.#sentence(what) + printed;
    this.#options.onFailure(this.#failure);
    this.#failWaiting(this.#failure);
  }

  async close(): Promise<void> {
    clearInterval(this.#watch);
    this.#failure ??= `Ambit: the connection to the MCP server "${this.#options.name}" is closed.`;
    for (const id of [...this.#waiting.keys()]) this.#answer(id);
    await this.#channel?.close();
  }

  #sentence(what: string): string {
    return `Ambit: the MCP server "${this.#options.name}" ${this.#options.mask().inText(what)}.`;
  }

  #failWaiting(sentence: string): void {
    for (const id of [...this.#waiting.keys()]) this.#answer(id, failure(id, INTERNAL_ERROR, sentence));
  }

  #notice(message: Message): void {
    if (isRequest(message)) this.#askedOfClient.add(message.id);
    else if (message.method === "notifications/cancelled") {
      this.#askedOfClient.delete(message.params?.requestId as RequestId);
    } else if (message.method === "notifications/progress") {
      for (const waiting of this.#waiting.values()) {
        const token = fieldsOf(waiting.request.params?._meta).progressToken;
        if (token === message.params?.progressToken) waiting.lastSign = this.#lastHeard;
      }
    }
  }

  /** An answer to no waiting request is dropped, so a server cannot answer in Ambit's place. */
  #answer(id: RequestId, answer?: Message): void {
    const waiting = this.#waiting.get(id);
    this.#waiting.delete(id);
    waiting?.onAnswer(answer);
  }

  #expire(): void {
    const now = performance.now();
    for (const [id, waiting] of this.#waiting) {
      const { method } = waiting.request;
      // Time that a person takes over the server's own question is not the server's.
      if (this.#askedOfClient.size > 0 || waiting.isOpenEnded) waiting.lastSign = now;
      const { timeoutSeconds } = this.#options;
      const seconds = method === "tools/call" ? timeoutSeconds : Math.min(timeoutSeconds, ROUTINE_SECONDS);
      const sinceRubbish = this.#rubbish && !this.#isChatty ? now - Math.max(this.#rubbish.time, waiting.lastSign) : 0;
      if (sinceRubbish > SECONDS_AFTER_RUBBISH * 1000) this.onEnd(`did not answer ${method}, so it was stopped`);
      else if (now - waiting.lastSign > seconds * 1000) {
        const what = `did not answer ${method} within ${seconds} s`;
        if (this.#lastHeard < waiting.sent && this.#waiting.size === 1) this.onEnd(`${what}, so it was stopped`);
        else {
          this.#channel?.send(cancelNotice(id, "Timed out"));
          this.#answer(id, failure(id, INTERNAL_ERROR, this.#sentence(what)));
        }
      }
    }
  }
}
