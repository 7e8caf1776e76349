import { appendFileSync, existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pathsIn } from "../os/entries.ts";
import { withLock } from "../os/lock.ts";
import type { AlertSettings } from "../policy/sections/alerts.ts";
import { secureFileKey } from "../state/file-key.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { OUTBOX } from "../state/layout.ts";
import { type Digest, digestOf } from "./digest.ts";
import type { Notice } from "./notice.ts";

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
}

/** The alerts for one destination, on disk until they are delivered. Any process adds; the courier takes. */
export class Outbox {
  readonly name: string;
  readonly #lock: string;
  readonly #backlog: string;
  readonly #arrivals: string;

  private constructor(stateFolder: string, name: string) {
    this.name = name;
    this.#lock = `${outboxFolder(stateFolder)}.lock`;
    this.#backlog = join(outboxFolder(stateFolder), `${name}.json`);
    this.#arrivals = join(outboxFolder(stateFolder), `${name}.arrivals`);
  }

  /** The outboxes that have undelivered alerts. */
  static all(stateFolder: string): Outbox[] {
    return pathsIn(outboxFolder(stateFolder), ".json").map((file) => new Outbox(stateFolder, basename(file, ".json")));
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
