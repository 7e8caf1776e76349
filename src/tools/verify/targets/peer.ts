import { messageOf } from "../../../core/model/errors.ts";

export interface Message {
  readonly id?: number | string | undefined;
  readonly method?: string;
  readonly params?: unknown;
  readonly result?: unknown;
  readonly error?: { readonly message?: string } | null;
}

// biome-ignore lint/suspicious/noExplicitAny: each method names its own parameters
export type Methods = Readonly<Record<string, (params: any) => unknown>>;

const REFUSED = -32000;

/** One end of a JSON-RPC 2.0 conversation in which both ends make requests. */
export class Peer {
  readonly #send: (message: object) => void;
  readonly #methods: Methods;
  readonly #waiting = new Map<Message["id"], (answer: Message) => void>();
  #requests = 0;

  constructor(send: (message: object) => void, methods: Methods) {
    this.#send = (message) => send({ jsonrpc: "2.0", ...message });
    this.#methods = methods;
  }

  async request<Result>(method: string, params: object): Promise<Result> {
    const id = ++this.#requests;
    const { result, error } = await new Promise<Message>((resolve) => {
      this.#waiting.set(id, resolve);
      this.#send({ id, method, params });
    });
    this.#waiting.delete(id);
    if (error) throw new Error(error.message ?? "It answered with an error.");
    return result as Result;
  }

  async receive(message: Message): Promise<void> {
    const { id, method, params } = message;
    if (method === undefined) return this.#waiting.get(id)?.(message);
    let answer: object;
    try {
      if (!Object.hasOwn(this.#methods, method)) throw new Error(`There is no method "${method}".`);
      answer = { result: (await this.#methods[method]?.(params ?? {})) ?? null };
    } catch (error) {
      answer = { error: { code: REFUSED, message: messageOf(error) } };
    }
    if (id !== undefined) this.#send({ id, ...answer });
  }
}
