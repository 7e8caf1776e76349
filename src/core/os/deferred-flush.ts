/** Work that is put off, yet is done even if the process exits first. It never keeps the process alive. */
export class DeferredFlush {
  readonly #work: () => void;
  #timer: NodeJS.Timeout | undefined;

  /** `work` is synchronous and does not throw. */
  constructor(work: () => void) {
    this.#work = work;
  }

  /** Leaves the time as it is if the work is scheduled already. */
  schedule(delayMs: number): void {
    if (this.#timer) return;
    this.#timer = setTimeout(this.flush, delayMs).unref();
    allowListeners(1);
    process.on("exit", this.flush);
  }

  /** Does the work now, if it is scheduled. */
  readonly flush = (): void => {
    if (!this.#timer) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    process.off("exit", this.flush);
    allowListeners(-1);
    this.#work();
  };
}

/** Many guards in one process are no leak, so Node must not warn of one. A limit of 0 is no limit. */
function allowListeners(more: number): void {
  const limit = process.getMaxListeners();
  if (limit > 0) process.setMaxListeners(Math.max(1, limit + more));
}
