import { appendFileSync, existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { DAY_MS } from "../audit/retention.ts";
import { pathsIn } from "../os/entries.ts";
import { withLock } from "../os/lock.ts";
import type { AlertSettings } from "../policy/sections/alerts.ts";
import { secureFileKey } from "../state/file-key.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { OUTBOX } from "../state/layout.ts";
import { type Digest, digestOf } from "./digest.ts";
import type { Notice } from "./notice.ts";

/** How long a message is tried, and a loss is remembered. */
export const KEEP_MS = 7 * DAY_MS;

export type Webhook = { readonly webhook: string } & Pick<AlertSettings[number], "format" | "secretFile">;

export type Destination = Webhook | { readonly command: readonly string[] } | { readonly syslog: string };

/** The undelivered alerts of one destination. */
export interface Backlog {
  readonly destination: Destination;
  /** Stays the same from one attempt to the next, so that a receiver can drop repeats. */
  readonly sending?: Digest | undefined;
  readonly waiting?: Digest | undefined;
  /** Why the last attempt failed. */
  readonly problem?: string | undefined;
  /** The time before which the destination asked not to be tried again. */
  readonly notBefore?: number | undefined;
}

/** Alerts that a destination has not taken, and why. */
export interface Undelivered {
  readonly destination: Destination;
  readonly count: number;
  readonly problem: string;
}

/** The alerts that were dropped since the last delivery, because the destination rejected them. */
export interface Loss extends Undelivered {
  readonly time: number;
  /** It wants no more messages. */
  readonly isGone: boolean;
}

/** The alerts for one destination, on disk until they are delivered. Any process adds; the courier takes. */
export class Outbox {
  readonly name: string;
  readonly #lock: string;
  readonly #backlog: string;
  readonly #arrivals: string;
  readonly #loss: string;

  private constructor(stateFolder: string, name: string) {
    this.name = name;
    this.#lock = `${outboxFolder(stateFolder)}.lock`;
    this.#backlog = join(outboxFolder(stateFolder), `${name}.json`);
    this.#arrivals = join(outboxFolder(stateFolder), `${name}.arrivals`);
    this.#loss = join(outboxFolder(stateFolder), `${name}.lost`);
  }

  /** The outboxes that have undelivered alerts. */
  static all(stateFolder: string): Outbox[] {
    return pathsIn(outboxFolder(stateFolder), ".json").map((file) => new Outbox(stateFolder, basename(file, ".json")));
  }

  /** What has failed and is still tried, and what was dropped. */
  static undelivered(stateFolder: string): Undelivered[] {
    const owed = Outbox.all(stateFolder).flatMap((outbox) => {
      const { destination, sending, waiting, problem } = outbox.backlog() ?? {};
      return destination && problem
        ? { destination, problem, count: (sending?.count ?? 0) + (waiting?.count ?? 0) }
        : [];
    });
    const dropped = pathsIn(outboxFolder(stateFolder), ".lost").flatMap((file) => {
      const loss = new Outbox(stateFolder, basename(file, ".lost")).loss();
      if (!loss) return [];
      const fate = loss.isGone
        ? `it is sent nothing for seven days, or until you remove ${file}`
        : "the message was dropped";
      return { ...loss, problem: `${loss.problem}, so ${fate}` };
    });
    return [...owed, ...dropped];
  }

  static add(stateFolder: string, destination: Destination, notice: Notice): Outbox {
    const outbox = new Outbox(stateFolder, secureFileKey(JSON.stringify(destination)));
    withLock(outbox.#lock, () => {
      if (!existsSync(outbox.#backlog)) writeStored(outbox.#backlog, OUTBOX.version, { destination });
      // The newline comes first, so that a line torn by a crash cannot spoil the next.
      appendFileSync(outbox.#arrivals, `\n${JSON.stringify(notice)}`, { mode: 0o600 });
    });
    return outbox;
  }

  backlog(): Backlog | undefined {
    return readStored<Backlog>(this.#backlog, OUTBOX.version);
  }

  loss(): Loss | undefined {
    const loss = readStored<Loss>(this.#loss, OUTBOX.version);
    return loss && Date.now() - loss.time < KEEP_MS ? loss : undefined;
  }

  /** Removes the message that was being sent. */
  delivered(): void {
    rmSync(this.#loss, { force: true });
    this.update(({ destination, waiting }) => ({ destination, waiting }));
  }

  /** Gives up the message that was being sent, so that those behind it can go. */
  drop(cause: Pick<Loss, "problem" | "isGone" | "time">): void {
    this.update(({ destination, sending, waiting }) => {
      const count = (this.loss()?.count ?? 0) + (sending?.count ?? 0);
      writeStored(this.#loss, OUTBOX.version, { ...cause, destination, count });
      return { destination, waiting };
    });
  }

  /** Whether the outbox has alerts and no delivery has failed yet. */
  isUntried(): boolean {
    try {
      return withLock(this.#lock, () => existsSync(this.#backlog) && !this.backlog()?.problem);
    } catch {
      return false;
    }
  }

  /** False once the state folder has been removed, which a late delivery must not undo. */
  hasFolder(): boolean {
    return existsSync(dirname(this.#backlog));
  }

  /** Grows with each notice until the next `update`. */
  arrivedBytes(): number {
    return statSync(this.#arrivals, { throwIfNoEntry: false })?.size ?? 0;
  }

  /** Folds new notices into `waiting`, then stores the changed backlog. An outbox with nothing left is removed. */
  update(change: (backlog: Backlog) => Backlog = (same) => same): Backlog | undefined {
    if (!this.hasFolder()) return undefined;
    return withLock(this.#lock, () => {
      const before = this.backlog();
      const after = before && change({ ...before, waiting: digestOf(this.#arrived(), before.waiting) });
      if (after?.sending || after?.waiting) writeStored(this.#backlog, OUTBOX.version, after);
      else rmSync(this.#backlog, { force: true });
      rmSync(this.#arrivals, { force: true });
      return after;
    });
  }

  #arrived(): Notice[] {
    const lines = existsSync(this.#arrivals) ? readFileSync(this.#arrivals, "utf8").split("\n") : [];
    return lines.flatMap((line) => {
      try {
        return JSON.parse(line) as Notice;
      } catch {
        return [];
      }
    });
  }
}

function outboxFolder(stateFolder: string): string {
  return join(stateFolder, OUTBOX.path);
}
