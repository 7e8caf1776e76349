/** When a session is over: at once when it is stopped, else when its last answers are out. */
export class Ending {
  readonly reached: Promise<void>;
  #end = (): void => {};
  #isDue = false;

  constructor(stop: AbortSignal) {
    this.reached = new Promise((resolve) => {
      this.#end = resolve;
    });
    if (stop.aborted) this.#end();
    stop.addEventListener("abort", () => this.#end());
  }

  onceIdle(atLatestMs: number): void {
    this.#isDue = true;
    const timer = setTimeout(this.#end, atLatestMs);
    this.reached.then(() => clearTimeout(timer));
  }

  idle(): void {
    if (this.#isDue) this.#end();
  }
}
