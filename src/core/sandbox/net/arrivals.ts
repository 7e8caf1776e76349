import type { AddressInfo, Server, Socket } from "node:net";
import type { SocketHelper } from "./socket-helper.ts";

/** The supervisor connects at once, unless the program has died meanwhile. */
const WAIT_MS = 10_000;

/** Takes a program's connection, or `undefined` if it never came. */
export type Taker = (client: Socket | undefined) => void;

/** The port in a session to which the supervisor turns decided connections. Each is known by the port it comes from. */
export class Arrivals {
  port: number | undefined;
  readonly #socketHelper: SocketHelper;
  readonly #expected = new Map<number, Taker>();
  #listener: Promise<Server | undefined> | undefined;

  constructor(socketHelper: SocketHelper) {
    this.#socketHelper = socketHelper;
  }

  /** Gives the port to connect to. */
  async expect(from: number, take: Taker): Promise<number | undefined> {
    this.#listener ??= this.#listen();
    await this.#listener;
    this.#expected.get(from)?.(undefined);
    const settle: Taker = (client) => {
      clearTimeout(timer);
      this.#expected.delete(from);
      take(client);
    };
    const timer = setTimeout(settle, WAIT_MS, undefined).unref();
    this.#expected.set(from, settle);
    return this.port;
  }

  close(): void {
    void this.#listener?.then((listener) => listener?.close());
    for (const settle of this.#expected.values()) settle(undefined);
  }

  async #listen(): Promise<Server | undefined> {
    const listener = await this.#socketHelper.listen(0);
    if (listener) this.port = (listener.address() as AddressInfo).port;
    else this.#listener = undefined;
    return listener?.on("connection", (client) => {
      const settle = client.remoteAddress === "127.0.0.1" && this.#expected.get(client.remotePort ?? 0);
      if (settle) settle(client.unref());
      else client.destroy();
    });
  }
}
