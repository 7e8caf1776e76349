import type { Pipeline } from "../guard/pipeline.ts";

/** A session lasts for days, so it follows its policy. Earlier pipelines stay open for the calls that use them. */
export class Pipelines {
  readonly first: Pipeline;
  readonly #reopen: () => Promise<Pipeline>;
  readonly #all: Pipeline[];
  #latest: Pipeline;

  private constructor(first: Pipeline, reopen: () => Promise<Pipeline>) {
    this.first = this.#latest = first;
    this.#all = [first];
    this.#reopen = reopen;
  }

  static async open(open: () => Promise<Pipeline>): Promise<Pipelines> {
    return new Pipelines(await open(), open);
  }

  async current(): Promise<Pipeline> {
    if (!this.#latest.policy.isCurrent()) {
      this.#latest = await this.#reopen();
      this.#all.push(this.#latest);
    }
    return this.#latest;
  }

  async close(): Promise<void> {
    await Promise.all(this.#all.map((pipeline) => pipeline.close()));
  }
}
