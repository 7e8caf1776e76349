import { open, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { sendSignal } from "../../../src/core/os/processes.ts";
import { REPOSITORY } from "../../support/world.ts";
import { processes } from "./enclosure.ts";

const KILL_EVERY_MS = 1000;
const FILL_EVERY_MS = 20_000;
const FULL_FOR_MS = 3000;
const PAGE = 4096;

/** The first that fits names a process. Each kind is as likely to be killed, however many there are of it. */
const KINDS = [
  ["sandbox", /^\S*(bwrap|nsenter) /],
  ["resident", /^\S*node \S*\/resident\.cjs/],
  ["supervisor", /^\S*node \S*\/supervisor\.cjs/],
  ["library", /^\S*node .*library-agent\.mjs/],
  ["hook", /^\S*bash -p \S*ambit-hook\.bash|^\S*node \S*\/ambit\.cjs hook /],
  ["run", /^\S*bash -p \S*ambit-run\.bash |^\S*node \S*\/(ambit-run\.cjs|ambit\.cjs run) /],
  ["helper", new RegExp(`^\\S*node .*${REPOSITORY.replace(/\W/g, "\\$&")}/dist/`)],
];

/** Kills Ambit's processes and fills the run's own disk. */
export class Chaos {
  kills = {};
  fills = 0;
  #isFull = false;
  #random;
  #pace;

  /** A short run has its faults closer together, by `pace`. */
  constructor(random, pace) {
    this.#random = random;
    this.#pace = pace;
  }

  /** Differs between any two times that the disk was full between. */
  get diskState() {
    return this.#isFull ? "full" : this.fills;
  }

  async kill(isOver, isSpared) {
    for (; !isOver(); await sleep(this.#random.below(2 * KILL_EVERY_MS))) {
      const [kind] = this.#random.pick(KINDS);
      const victims = processes().filter(
        ({ pid, command }) => KINDS.find(([, pattern]) => pattern.test(command))?.[0] === kind && !isSpared(pid, kind),
      );
      if (victims.length === 0 || !sendSignal(this.#random.pick(victims).pid, "SIGKILL")) continue;
      this.kills[kind] = (this.kills[kind] ?? 0) + 1;
    }
  }

  /** A pattern that no longer fits its process would spare it unnoticed. */
  get neverKilled() {
    return KINDS.flatMap(([kind]) => (this.kills[kind] ? [] : kind));
  }

  async fill(isOver, disk) {
    const [path, block] = [join(disk, "filler"), Buffer.alloc(4 << 20)];
    for (;;) {
      await sleep((0.5 + this.#random.below(100) / 100) * FILL_EVERY_MS * this.#pace);
      if (isOver()) return;
      this.#isFull = true;
      this.fills++;
      const filler = await open(path, "a");
      // A few pages come free now and then, so that writes also fail halfway through a call.
      for (let step = 0; step < 6; step++) {
        while (await filler.write(block).catch((error) => (error.code === "ENOSPC" ? false : Promise.reject(error))));
        await filler.truncate((await filler.stat()).size - this.#random.pick([0, 0, 1, 2, 4, 8]) * PAGE);
        await sleep((FULL_FOR_MS * this.#pace) / 6);
      }
      await filler.close();
      await rm(path);
      this.#isFull = false;
    }
  }
}
