import { closeSync, constants } from "node:fs";
import { join } from "node:path";
import { AmbitError, codeOf, messageOf } from "../model/errors.ts";
import { openPrivate } from "./entries.ts";
import { folderHolding, INSTALL_FOLDER } from "./places.ts";

/** The addon of `fs-native-extensions`, pinned because 1.6 crashes Node 20. A length of 0 is the whole file. */
interface Addon {
  tryLock(descriptor: number, offset: 0, length: 0, exclusive: true): void;
  unlock(descriptor: number, offset: 0, length: 0): void;
}

const ADDON = `node_modules/fs-native-extensions/prebuilds/${process.platform}-${process.arch}/fs-native-extensions.node`;
const PATIENCE_MS = 20_000;
const LONGEST_PAUSE_MS = 4;
const POLL_MS = 15;

/** Opens the binary itself: the package's own loader takes fifty times as long, more than a hook has to spare. */
export function loadAddon(): Addon {
  const addon = { exports: {} };
  try {
    process.dlopen(addon, join(folderHolding(ADDON, INSTALL_FOLDER) ?? INSTALL_FOLDER, ADDON));
  } catch (error) {
    throw new AmbitError(`File locks cannot be loaded: ${messageOf(error)}. Reinstall Ambit on this machine.`);
  }
  return addon.exports as Addon;
}

/**
 * An exclusive lock that the kernel frees when its holder dies. Two of these on one path exclude each other
 * even within one process, so a holder must not take the same path again.
 */
export class FileLock {
  /** Open for reading and writing, for a holder that keeps data in the file. */
  readonly descriptor: number;
  readonly #path: string;
  readonly #addon = loadAddon();

  constructor(path: string) {
    this.#path = path;
    this.descriptor = openPrivate(path, constants.O_RDWR | constants.O_CREAT);
  }

  tryTake(): boolean {
    try {
      this.#addon.tryLock(this.descriptor, 0, 0, true);
      return true;
    } catch (error) {
      if (codeOf(error) === "EAGAIN") return false;
      throw error;
    }
  }

  /** Polls, because the kernel's own wait has no time limit and a stopped holder would hang every caller. */
  take(): void {
    for (let waited = 0, pause = 0.05; !this.tryTake(); pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      if (waited > PATIENCE_MS) {
        throw new AmbitError(`Another process has held ${this.#path} for ${PATIENCE_MS / 1000} s. Resume or end it.`);
      }
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pause);
      waited += pause;
    }
  }

  release(): void {
    this.#addon.unlock(this.descriptor, 0, 0);
  }

  /** Releases too. */
  close(): void {
    closeSync(this.descriptor);
  }
}

/** Runs short, synchronous work while no other process does under the same path. */
export function withLock<T>(path: string, work: () => T): T {
  const lock = new FileLock(path);
  try {
    lock.take();
    return work();
  } finally {
    lock.close();
  }
}

/** Gives the function that releases the lock, or `undefined` if another holds it. */
export function tryLock(path: string): (() => void) | undefined {
  const lock = new FileLock(path);
  let held = false;
  try {
    held = lock.tryTake();
  } finally {
    if (!held) lock.close();
  }
  if (!held) return undefined;
  return () => {
    if (held) lock.close();
    held = false;
  };
}

/** Waits for the lock without blocking the process, and gives the function that releases it. */
export async function acquireLock(path: string, { signal }: { signal?: AbortSignal } = {}): Promise<() => void> {
  for (;;) {
    signal?.throwIfAborted();
    const release = tryLock(path);
    if (release) return release;
    await new Promise((resume) => setTimeout(resume, POLL_MS));
  }
}
