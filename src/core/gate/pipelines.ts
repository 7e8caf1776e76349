import type { Pipeline } from "./pipeline.ts";

const MOST_KEPT = 32;
/** For this long after a request has come again, its pipeline is renewed ahead, so that no call waits for that. */
const RENEWED_MS = 10 * 60_000;
const RENEWED_AT = 0.9;

interface Entry {
  readonly pipeline: Pipeline;
  readonly opened: number;
  /** When its request last came, if that has come more than once. */
  repeated: number | undefined;
  readonly renewal: NodeJS.Timeout | undefined;
  /** Being the latest of its request counts as one. */
  users: number;
}

/** Keeps a pipeline open for each request while its policy is the one on disk, and for at most `lifeMs`. */
export class Pipelines<Request = void> {
  readonly #open: (request: Request) => Promise<Pipeline>;
  readonly #lifeMs: number;
  readonly #latest = new Map<string, Entry>();
  readonly #opening = new Map<string, Promise<Entry>>();
  readonly #unclosed = new Set<Entry>();

  constructor(open: (request: Request) => Promise<Pipeline>, lifeMs = Infinity) {
    this.#open = open;
    this.#lifeMs = lifeMs;
  }

  async use<T>(request: Request, work: (pipeline: Pipeline) => T | Promise<T>): Promise<T> {
    const entry = await this.#take(request);
    try {
      return await work(entry.pipeline);
    } finally {
      await this.#release(entry);
    }
  }

  /** For a user that outlives its call, such as a server's sandbox. The pipeline stays open until `close`. */
  async hold(request: Request): Promise<Pipeline> {
    return (await this.#take(request)).pipeline;
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#opening.values());
    for (const { renewal } of this.#unclosed) clearTimeout(renewal);
    this.#latest.clear();
    await Promise.all([...this.#unclosed].map((entry) => this.#unclosed.delete(entry) && entry.pipeline.close()));
  }

  async #take(request: Request): Promise<Entry> {
    const key = JSON.stringify([request]);
    while (this.#opening.has(key)) await Promise.allSettled([this.#opening.get(key)]);
    const known = this.#latest.get(key);
    if (known) known.repeated = performance.now();
    if (known && performance.now() - known.opened < this.#lifeMs && known.pipeline.policy.isCurrent()) {
      known.users++;
      return known;
    }
    return this.#replace(key, request);
  }

  #replace(key: string, request: Request): Promise<Entry> {
    const opening = this.#add(key, request).finally(() => this.#opening.delete(key));
    this.#opening.set(key, opening);
    return opening;
  }

  async #renew(key: string, request: Request): Promise<void> {
    const { repeated = -Infinity } = this.#latest.get(key) ?? {};
    if (this.#opening.has(key) || performance.now() - repeated > RENEWED_MS) return;
    const entry = await this.#replace(key, request);
    try {
      // The rules are compiled, and the secrets found, at their first use.
      entry.pipeline.mask("recent");
    } finally {
      await this.#release(entry);
    }
  }

  async #add(key: string, request: Request): Promise<Entry> {
    const pipeline = await this.#open(request);
    // A failure shows again when the next call opens its own.
    const renew = (): void => void this.#renew(key, request).catch(() => {});
    const renewal = this.#lifeMs < Infinity ? setTimeout(renew, this.#lifeMs * RENEWED_AT).unref() : undefined;
    const entry = { pipeline, opened: performance.now(), repeated: this.#latest.get(key)?.repeated, renewal, users: 2 };
    const [oldest = key] = this.#latest.keys();
    const replaced = this.#latest.has(key) || this.#latest.size < MOST_KEPT ? key : oldest;
    clearTimeout(this.#latest.get(replaced)?.renewal);
    void this.#release(this.#latest.get(replaced));
    this.#latest.delete(replaced);
    this.#latest.set(key, entry);
    this.#unclosed.add(entry);
    return entry;
  }

  async #release(entry: Entry | undefined): Promise<void> {
    if (entry && --entry.users === 0 && this.#unclosed.delete(entry)) await entry.pipeline.close();
  }
}
