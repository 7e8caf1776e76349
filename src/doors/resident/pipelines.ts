import { type Origin, openPipeline, type Pipeline } from "../../core/gate/pipeline.ts";
import type { Environment } from "../../core/os/places.ts";

export interface PipelineRequest extends Origin {
  readonly cwd: string;
  readonly env: Environment;
}

const MOST_KEPT = 32;
/** A policy also depends on more than its files, such as the user's registries and the project's git folder. */
const LIFE_MS = 30_000;

interface Entry {
  readonly pipeline: Pipeline;
  readonly opened: number;
  users: number;
}

/** Keeps pipelines open between calls, for as long as their policy is the one on disk. */
export class Pipelines {
  readonly #stateFolder: string;
  readonly #entries = new Map<string, Entry>();

  constructor(stateFolder: string) {
    this.#stateFolder = stateFolder;
  }

  async use<T>(request: PipelineRequest, work: (pipeline: Pipeline) => T | Promise<T>): Promise<T> {
    const key = JSON.stringify(request);
    const known = this.#entries.get(key);
    const isFresh = known && performance.now() - known.opened < LIFE_MS && known.pipeline.policy.isCurrent();
    const entry = isFresh ? known : await this.#open(key, request);
    entry.users++;
    try {
      return await work(entry.pipeline);
    } finally {
      if (--entry.users === 0 && this.#entries.get(key) !== entry) await entry.pipeline.close();
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#entries.keys()].map((key) => this.#drop(key)));
  }

  async #open(key: string, request: PipelineRequest): Promise<Entry> {
    const pipeline = await openPipeline({ ...request, env: { ...request.env, AMBIT_HOME: this.#stateFolder } });
    const entry = { pipeline, opened: performance.now(), users: 0 };
    void this.#drop(key);
    const [oldest] = this.#entries.keys();
    if (oldest && this.#entries.size >= MOST_KEPT) void this.#drop(oldest);
    this.#entries.set(key, entry);
    return entry;
  }

  /** A pipeline that is in use is closed by its last user. */
  async #drop(key: string): Promise<void> {
    const entry = this.#entries.get(key);
    this.#entries.delete(key);
    if (entry?.users === 0) await entry.pipeline.close();
  }
}
