const LATEST_MS = 10_000;

/**
 * A look at what a command's background jobs did after its call returned. It comes when they end, before the
 * session's next command, or after a few seconds: any later, a change could as well be somebody else's.
 */
export class SecondLooks {
  readonly #pending = new Map<Promise<void>, () => void>();
  readonly #notes: string[] = [];

  /** Settles once `look`, which must not fail, has been taken. */
  add(look: () => Promise<readonly string[]>, gone: Promise<void>): Promise<void> {
    let start = (): void => {};
    const due = new Promise<void>((done) => {
      start = done;
    });
    const timer = setTimeout(start, LATEST_MS).unref();
    const taken = Promise.race([due, gone])
      .then(look)
      .then((notes) => {
        clearTimeout(timer);
        this.#pending.delete(taken);
        this.#notes.push(...notes);
      });
    this.#pending.set(taken, start);
    return taken;
  }

  async takeNow(): Promise<void> {
    for (const start of this.#pending.values()) start();
    await Promise.all(this.#pending.keys());
  }

  /** Sentences for the agent, each given once. */
  news(): string[] {
    return this.#notes.splice(0);
  }
}
