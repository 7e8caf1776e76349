import type { Pipeline } from "../../core/gate/pipeline.ts";

/** A session lasts for days, so it follows its policy. Earlier pipelines stay open for the calls and sandboxes that use them. */
export class Pipelines {
  readonly #open: () => Promise<Pipeline>;
  readonly #all: Pipeline[] = [];
  #opening: Promise<Pipeline> | undefined;

  constructor(open: () => Promise<Pipeline>) {
    this.#open = open;
  }

  async current(): Promise<Pipeline> {
    const latest = this.#all.at(-1);
    if (latest?.policy.isCurrent()) return latest;
    this.#opening ??= this.#add().finally(() => {
      this.#opening = undefined;
    });
    return this.#opening;
  }

  async close(): Promise<void> {
    await Promise.all(this.#all.map((pipeline) => pipeline.close()));
  }

  async #add(): Promise<Pipeline> {
    const pipeline = await this.#open();
    this.#all.push(pipeline);
    return pipeline;
  }
}
