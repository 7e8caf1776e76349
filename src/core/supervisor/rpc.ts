import { AmbitError, messageOf } from "../model/errors.ts";

type Message = { id: number; method: string; args: unknown[] } | { id: number; result?: unknown; error?: string };

/** One end of Node's channel between a process and its child. */
interface Port {
  send?(message: Message, callback: (error: Error | null) => void): unknown;
  on(event: "message", listener: (message: Message) => void): unknown;
  on(event: "disconnect", listener: () => void): unknown;
}

// biome-ignore lint/suspicious/noExplicitAny: the only constraint that every method meets
type Methods<T> = Record<keyof T, (...args: any[]) => unknown>;

/** Calls the methods of another process, and serves `own` to it. */
export class Rpc<Theirs extends Methods<Theirs>, Own extends Methods<Own>> {
  readonly #port: Port;
  readonly #waiting = new Map<number, (reply: { result?: unknown; error?: string }) => void>();
  #sent = 0;

  constructor(port: Port, own: Own) {
    this.#port = port;
    port.on("message", async (message) => {
      if (!("method" in message)) return this.#waiting.get(message.id)?.(message);
      try {
        port.send?.({ id: message.id, result: await own[message.method as keyof Own](...message.args) }, () => {});
      } catch (error) {
        port.send?.({ id: message.id, error: messageOf(error) }, () => {});
      }
    });
    port.on("disconnect", () => {
      for (const settle of this.#waiting.values()) settle({ error: "The supervisor has ended." });
    });
  }

  call<Name extends keyof Theirs & string>(
    method: Name,
    ...args: Parameters<Theirs[Name]>
  ): Promise<Awaited<ReturnType<Theirs[Name]>>> {
    const id = this.#sent++;
    return new Promise((resolve, reject) => {
      const settle = ({ result, error }: { result?: unknown; error?: string }): void => {
        this.#waiting.delete(id);
        if (error === undefined) resolve(result as Awaited<ReturnType<Theirs[Name]>>);
        else reject(new AmbitError(error));
      };
      this.#waiting.set(id, settle);
      this.#port.send?.({ id, method, args }, (error) => error && settle({ error: error.message }));
    });
  }
}
