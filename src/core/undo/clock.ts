import { chmodSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { entryAt, pathsIn } from "../os/entries.ts";
import { withLock } from "../os/lock.ts";
import { privateFolder } from "../os/places.ts";
import { bootId } from "../os/processes.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { UNDO, UNDO_CALLS } from "../state/layout.ts";

const LEASE_MS = 10_000;

/** The clock shows `offset` plus the machine's uptime, from `since` for one lease. The next boot goes on from there. */
interface Lease {
  readonly boot: string;
  readonly offset: number;
  readonly since: number;
}

/** A monotonic clock in milliseconds, shared by all undo stores. It counts only time that was seen to pass. */
export class SteadyClock {
  readonly #store: string;
  readonly #file: string;
  #lease: Lease | undefined;

  constructor(projectStore: string) {
    this.#store = dirname(projectStore);
    this.#file = join(this.#store, "clock.json");
  }

  now(): number {
    if (!this.#lease || !isRunning(this.#lease)) this.#lease = this.#renewed();
    return this.#lease.offset + uptime();
  }

  /** The timestamp that a file would get if it changed now. It is the kernel's, and need not agree with `Date`. */
  fileTime(): number {
    try {
      chmodSync(this.#file, 0o600);
    } catch {
      this.#lease = this.#renewed();
      chmodSync(this.#file, 0o600);
    }
    return statSync(this.#file).ctimeMs;
  }

  #renewed(): Lease {
    const boot = bootId() ?? "";
    const current = readStored<Lease>(this.#file, UNDO.clockVersion);
    if (current?.boot === boot && isRunning(current)) return current;
    return withLock(join(privateFolder(this.#store), "clock.lock"), () => {
      const last = readStored<Lease>(this.#file, UNDO.clockVersion);
      const since = uptime();
      const resumed = (): number => (last ? last.offset + last.since + LEASE_MS : this.#start()) - since;
      const lease = { boot, offset: last?.boot === boot && last.since <= since ? last.offset : resumed(), since };
      writeStored(this.#file, UNDO.clockVersion, lease);
      return lease;
    });
  }

  /** Calls that were kept before there was a clock come first, and are no older for it. */
  #start(): number {
    const journals = pathsIn(this.#store).flatMap((projectStore) => pathsIn(join(projectStore, UNDO_CALLS.path)));
    const newest = journals.reduce((time, file) => Math.max(time, entryAt(file)?.mtimeMs ?? 0), 0);
    return newest ? newest + LEASE_MS : Date.now();
  }
}

function uptime(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

function isRunning({ since }: Lease): boolean {
  const passed = uptime() - since;
  return passed >= 0 && passed < LEASE_MS;
}
