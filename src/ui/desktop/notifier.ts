import { join } from "node:path";
import { unlessThrown } from "../../core/model/errors.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import { readStored, writeStored } from "../../core/state/json-file.ts";
import { NOTIFIED } from "../../core/state/layout.ts";
import { Review, type Waiting } from "../review/review.ts";
import { type Notification, notificationOf } from "./notification.ts";

/** Time for the rest of a burst to arrive. */
const GATHER_MS = 500;
/** The pause after a notification. It doubles for as long as new requests keep coming. */
const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [15_000, 300_000];

export interface Desktop {
  show(notification: Notification): Promise<unknown>;
  sleep(milliseconds: number): Promise<unknown>;
}

/** An id can be used again once its request is settled. */
const nameOf = ({ id, time }: Waiting): string => `${id} ${time}`;

/** Tells of each waiting request once. */
export class Notifier {
  readonly #review: Review;
  readonly #file: string;

  constructor(env: Environment) {
    this.#review = new Review(env);
    this.#file = join(stateFolder(env), NOTIFIED.path);
  }

  async hasNews(): Promise<boolean> {
    return this.#untold(await this.#review.waiting()).length > 0;
  }

  /** Ends after a pause in which no request has come. */
  async run({ show, sleep }: Desktop): Promise<void> {
    await sleep(GATHER_MS);
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      const waiting = await this.#review.waiting();
      const fresh = this.#untold(waiting);
      if (fresh.length === 0) return;
      writeStored(this.#file, NOTIFIED.version, { told: waiting.map(nameOf) });
      // A desktop that shows nothing is not tried again: `ambit approvals` still lists the request.
      await show(notificationOf(fresh, waiting.length)).catch(() => {});
      await sleep(pause);
    }
  }

  #untold(waiting: readonly Waiting[]): Waiting[] {
    const told = new Set(unlessThrown(() => readStored<{ told: string[] }>(this.#file, NOTIFIED.version))?.told);
    return waiting.filter((request) => !told.has(nameOf(request)));
  }
}
