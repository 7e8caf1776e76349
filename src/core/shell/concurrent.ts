import { isTransfer } from "../model/effect.ts";
import type { Analysis } from "./analysis.ts";

/** Commands that run concurrently with later ones. One that read the disk is analysed again if those change it. */
export class Concurrent {
  readonly #analysis: Analysis;
  readonly #lookers: { readonly again: () => unknown; readonly effectsSoFar: number }[] = [];

  constructor(analysis: Analysis) {
    this.#analysis = analysis;
  }

  start<T>(read: () => T): T {
    const { disk, effects } = this.#analysis;
    const { looks } = disk;
    const result = read();
    if (disk.looks > looks) this.#lookers.push({ again: read, effectsSoFar: effects.length });
    return result;
  }

  finish(): void {
    const { effects } = this.#analysis;
    const lastChange =
      this.#lookers.length > 0
        ? effects.findLastIndex((effect) => effect.op === "write" || effect.op === "delete" || isTransfer(effect))
        : -1;
    for (const { again, effectsSoFar } of this.#lookers) if (lastChange >= effectsSoFar) again();
  }
}
