import { closeSync, fstatSync, readSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { LimitError, unlessThrown, unreadableFormat } from "../model/errors.ts";
import { entryAt, expiredIn, openPrivate } from "../os/entries.ts";
import { withLock } from "../os/lock.ts";
import { type CallEvent, CallList, type Kept, keptAsJson } from "../policy/conditions/call-list.ts";
import type { CallsUse, EarlierCalls } from "../policy/conditions/facts.ts";
import { secureFileKey } from "../state/file-key.ts";
import { SESSIONS } from "../state/layout.ts";

/** Far above what a list's own limits can fill. It bounds a file that is only ever appended to. */
const MOST_BYTES = 64 << 20;
const SWEEP_MS = 24 * 60 * 60 * 1000;

/** The tool calls that a session was allowed. A named session shares them between processes, through a file. */
export class SessionCalls implements EarlierCalls {
  readonly #list = new CallList();
  readonly #shared: { readonly stateFolder: string; readonly session: string } | undefined;
  #path: string | undefined;
  #readBytes = 0;
  #events = 0;

  /** Without a place, only this process knows them. */
  constructor(shared?: { readonly stateFolder: string; readonly session: string }) {
    this.#shared = shared;
  }

  /** It changes whenever a call is added, returns or is withdrawn. */
  get revision(): number {
    this.#catchUp();
    return this.#events;
  }

  select(use: CallsUse): readonly unknown[] {
    this.#catchUp();
    return this.#list.select(use);
  }

  /** A value in the form in which it is kept, if there is room for it. */
  keep(value: unknown): Kept {
    this.#catchUp();
    return this.#list.fitting(keptAsJson(value));
  }

  /** Runs synchronous work while no other process does so for this session. */
  inTurn<T>(work: () => T): T {
    const file = this.#file;
    return file ? withLock(file, work) : work();
  }

  add(event: CallEvent): void {
    const file = this.#file;
    if (!file) {
      this.#apply(event);
      return;
    }
    const descriptor = openPrivate(file, "a");
    try {
      const { size } = fstatSync(descriptor);
      // The first line break ends whatever a killed writer has left.
      if (size <= MOST_BYTES) writeFileSync(descriptor, `\n${JSON.stringify([SESSIONS.callsVersion, event])}\n`);
      if (size === 0) sweep(dirname(file));
    } finally {
      closeSync(descriptor);
    }
  }

  get #file(): string | undefined {
    const shared = this.#shared;
    this.#path ??= shared && join(shared.stateFolder, SESSIONS.path, "calls", secureFileKey(shared.session));
    return this.#path;
  }

  #apply(event: CallEvent): void {
    this.#list.add(event);
    this.#events++;
  }

  #catchUp(): void {
    const file = this.#file;
    const size = file ? (statSync(file, { throwIfNoEntry: false })?.size ?? 0) : 0;
    if (size > MOST_BYTES) throw new LimitError("This session has made too many calls to keep. Start a new session.");
    if (!file || size === this.#readBytes) return;
    if (size < this.#readBytes) throw new LimitError("This session's earlier calls have expired. Start a new session.");
    const bytes = Buffer.alloc(size - this.#readBytes);
    const descriptor = openPrivate(file, "r");
    try {
      readSync(descriptor, bytes, 0, bytes.length, this.#readBytes);
    } finally {
      closeSync(descriptor);
    }
    const end = bytes.lastIndexOf("\n") + 1;
    // A line that was cut short belongs to a call that did not go ahead.
    const lines = bytes.toString("utf8", 0, end).split("\n").filter(Boolean);
    const stored = lines.flatMap((line) => unlessThrown<[number, CallEvent][]>(() => [JSON.parse(line)]) ?? []);
    const [version] = stored.find(([each]) => each !== SESSIONS.callsVersion) ?? [];
    if (version !== undefined) throw unreadableFormat(file, version, SESSIONS.callsVersion);
    for (const [, event] of stored) this.#apply(event);
    this.#readBytes += end;
  }
}

/** At most once a day, since a service may have a great many sessions. */
function sweep(folder: string): void {
  const mark = `${folder}.swept`;
  if (Date.now() - (entryAt(mark)?.mtimeMs ?? 0) < SWEEP_MS) return;
  writeFileSync(mark, "");
  for (const old of expiredIn(folder, SESSIONS.keptMs)) rmSync(old, { force: true });
}
