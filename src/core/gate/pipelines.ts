import type { Pipeline } from "./pipeline.ts";

const MOST_KEPT = 32;

interface Entry {
  readonly pipeline: Pipeline;
  readonly opened: number;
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
    this.#latest.clear();
    await Promise.all([...this.#unclosed].map((entry) => this.#unclosed.delete(entry) && entry.pipeline.close()));
  }

  async #take(request: Request): Promise<Entry> {
    const key = JSON.stringify([request]);
    while (this.#opening.has(key)) await Promise.allSettled([this.#opening.get(key)]);
    const known = this.#latest.get(key);
    if (known && performance.now() - known.opened < this.#lifeMs && known.pipeline.policy.isCurrent()) {
      known.users++;
      return known;
    }
    const opening = this.#add(key, request).finally(() => this.#opening.delete(key));
    this.#opening.set(key, opening);
    return opening;
  }

  async #add(key: string, request: Request): Promise<Entry> {
    const entry = { pipeline: await this.#open(request), opened: performance.now(), users: 2 };
    const [oldest = key] = this.#latest.keys();
    const replaced = this.#latest.has(key) || this.#latest.size < MOST_KEPT ? key : oldest;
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
