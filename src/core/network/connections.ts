import type { LookupFunction } from "node:net";
import { isIP } from "node:net";
import type { Dispatcher } from "undici";
import type { HttpRequest } from "../model/effect.ts";
import type { Gate } from "../model/gate.ts";
import { admitConnection } from "./admit.ts";

/** As long as an idle connection is kept, so a run of requests costs one look-up, as it does unguarded. */
const ANSWER_LIFE_MS = 4000;
const MOST_KEPT = 64;

/** Connection pools that are each pinned to checked addresses. */
export class Connections {
  readonly #gate: Gate;
  readonly #pools = new Map<string, Dispatcher>();
  readonly #answers = new Map<string, { addresses: readonly string[]; until: number }>();
  #undici: typeof import("undici") | undefined;

  constructor(gate: Gate) {
    this.#gate = gate;
  }

  /** Admits a request, and gives the addresses that it may go to. */
  async admit(url: URL, request: HttpRequest | undefined, input: unknown): Promise<readonly string[]> {
    const answer = this.#answers.get(url.hostname);
    const known = answer && answer.until > performance.now() ? answer.addresses : undefined;
    const { addresses } = await admitConnection(this.#gate, url.href, { input, known, traffic: { request } });
    if (!known) remember(this.#answers, url.hostname, { addresses, until: performance.now() + ANSWER_LIFE_MS });
    return addresses;
  }

  /**
   * Sends a request. The addresses are part of a pool's key, so a reused connection is a checked one too. So is
   * `takesTokens`, as a connection that once led into a sandbox must not be used for a token later.
   */
  async dispatch(
    addresses: readonly string[],
    takesTokens: boolean,
    request: Dispatcher.DispatchOptions,
    handler: Dispatcher.DispatchHandler,
  ): Promise<void> {
    this.#undici ??= await import("undici");
    const { Pool } = this.#undici;
    const key = `${request.origin} ${addresses.toSorted()} ${takesTokens}`;
    const pool =
      this.#pools.get(key) ??
      new Pool(String(request.origin), { connect: { lookup: answering(addresses) }, autoSelectFamily: true });
    void remember(this.#pools, key, pool)?.close();
    pool.dispatch(request, handler);
  }

  /** Ends requests that are still open too: waiting for a body that nobody reads would never end. */
  async close(): Promise<void> {
    const pools = [...this.#pools.values()];
    this.#pools.clear();
    await Promise.all(pools.map((pool) => pool.destroy()));
  }
}

/** Stores `value` as the newest entry, and returns the oldest if that was evicted. */
function remember<T>(entries: Map<string, T>, key: string, value: T): T | undefined {
  entries.delete(key);
  entries.set(key, value);
  if (entries.size <= MOST_KEPT) return undefined;
  const [oldestKey, oldest] = entries.entries().next().value as [string, T];
  entries.delete(oldestKey);
  return oldest;
}

function answering(addresses: readonly string[]): LookupFunction {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_host, _options, answer) => process.nextTick(answer, null, all);
}
