import { closeSync, constants } from "node:fs";
import { AmbitError } from "../model/errors.ts";
import { openPrivate } from "./entries.ts";
import { cFunction, checked, errno } from "./native.ts";

const PATIENCE_MS = 20_000;
const LONGEST_PAUSE_MS = 4;
const POLL_MS = 15;

const flock = cFunction("int flock(int, int)");
const fcntl = cFunction("int fcntl(int, int, void *)");
const [LOCK_EX, LOCK_NB, LOCK_UN] = [2, 4, 8];
const [F_OFD_SETLK, F_WRLCK, F_UNLCK] = [37, 1, 2];
const EAGAIN = process.platform === "linux" ? 11 : 35;

/** Locks or unlocks a whole file without waiting. The lock belongs to the open file, not to the process. */
function setLock(descriptor: number, isTaken: boolean): number {
  if (process.platform !== "linux") return flock(descriptor, isTaken ? LOCK_EX | LOCK_NB : LOCK_UN);
  const range = new Uint8Array(32);
  range[0] = isTaken ? F_WRLCK : F_UNLCK;
  return fcntl(descriptor, F_OFD_SETLK, range);
}

/**
 * An exclusive lock that the kernel frees when its holder dies. Two of these on one path exclude each other
 * even within one process, so a holder must not take the same path again.
 */
export class FileLock {
  /** Open for reading and writing, for a holder that keeps data in the file. */
  readonly descriptor: number;
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
    this.descriptor = openPrivate(path, constants.O_RDWR | constants.O_CREAT);
  }

  tryTake(): boolean {
    const result = setLock(this.descriptor, true);
    return !(result < 0 && errno() === EAGAIN) && checked(result) === 0;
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
    checked(setLock(this.descriptor, false));
  }

  /** Releases too. Closing alone would leave the lock with a child that another thread has forked and not yet run. */
  close(): void {
    setLock(this.descriptor, false);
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
