const FEWEST_SAMPLES = 6;

/** Samples of something that must not grow, such as a process's memory. */
export class Gauge {
  #samples = [];

  constructor(name, unit, slack) {
    Object.assign(this, { name, unit, slack });
  }

  note(value) {
    if (value > 0) this.#samples.push(value);
  }

  /**
   * Compares the last third with the middle one, the first being the warm-up. It takes the lowest of each,
   * which garbage and calls under way do not raise, and a leak does.
   */
  check() {
    if (this.#samples.length < FEWEST_SAMPLES)
      return { figures: `${this.name} not judged: too few samples`, problems: [] };
    const third = Math.floor(this.#samples.length / 3);
    const [from, to] = [this.#samples.slice(-2 * third, -third), this.#samples.slice(-third)].map((part) =>
      Math.min(...part),
    );
    const figures = `${this.name} ${Number(from.toFixed(1))} to ${Number(to.toFixed(1))}${this.unit}`;
    return {
      figures,
      problems: to - from > this.slack ? [`Grew by more than ${this.slack}${this.unit}: ${figures}`] : [],
    };
  }
}
