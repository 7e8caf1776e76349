import { randomUUID } from "node:crypto";
import type { Writable } from "node:stream";
import type { RequestId } from "@modelcontextprotocol/server";
import { type Fields, fieldsOf, isFields } from "../../core/model/fields.ts";
import { cancelNotice, compose, type Message, type Request, stringOf } from "./message.ts";
import { CAPABILITIES_KEY, CLIENT_KEY, VERSION_KEY } from "./protocol.ts";

/** From 2026-07-28 on there is no handshake: each request says what its client is and can do. */
export function isStateless(request: Request): boolean {
  return VERSION_KEY in fieldsOf(request.params?._meta);
}

/** The parameters that make a request of Ambit's own belong to the same generation as the client's. */
export function envelopeOf(request: Request): Fields {
  if (!isStateless(request)) return {};
  const meta = fieldsOf(request.params?._meta);
  const keys = [VERSION_KEY, CLIENT_KEY, CAPABILITIES_KEY];
  return { _meta: Object.fromEntries(keys.map((key) => [key, meta[key]])) };
}

/** The connection to the client, and its declared capabilities. */
export class ClientLink {
  /** The parameters of its `initialize`, in the generation that has one. */
  handshake: Fields | undefined;
  readonly #output: Writable;
  readonly #waiting = new Map<RequestId | undefined, (answer?: Message) => void>();

  constructor(output: Writable) {
    this.#output = output;
  }

  send(message: Message): void {
    this.#output.write(`${message.line}\n`);
  }

  nameIn(request: Request): string {
    const info = fieldsOf(request.params?._meta)[CLIENT_KEY] ?? this.handshake?.clientInfo;
    return stringOf(fieldsOf(info).name);
  }

  showsForms(request: Request): boolean {
    const capabilities = isStateless(request)
      ? fieldsOf(request.params?._meta)[CAPABILITIES_KEY]
      : this.handshake?.capabilities;
    const { elicitation } = fieldsOf(capabilities);
    // An empty capability dates from when forms were the only mode.
    return isFields(elicitation) && ("form" in elicitation || !("url" in elicitation));
  }

  /** A request of Ambit's own. Its id cannot be guessed, so a server cannot put its own question in its place. */
  query(
    method: string,
    params: Fields | undefined,
    signals: readonly AbortSignal[] = [],
  ): Promise<Message | undefined> {
    const id = `ambit-${randomUUID()}`;
    const withdraw = (): void => {
      if (this.#settle(id)) this.send(cancelNotice(id, "No longer needed"));
    };
    return new Promise((resolve) => {
      this.#waiting.set(id, resolve);
      this.send(compose({ id, method, params }));
      if (signals.some((signal) => signal.aborted)) withdraw();
      for (const signal of signals) signal.addEventListener("abort", withdraw, { once: true });
    });
  }

  /** Whether the response was to a request of Ambit's own. */
  takes(response: Message): boolean {
    return this.#settle(response.id, response);
  }

  #settle(id: RequestId | undefined, answer?: Message): boolean {
    this.#waiting.get(id)?.(answer);
    return this.#waiting.delete(id);
  }
}
