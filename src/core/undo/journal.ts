import { closeSync, existsSync, futimesSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { unlessThrown, unreadableFormat } from "../model/errors.ts";
import { fileUnder } from "../model/lists.ts";
import { openPrivate, pathsIn } from "../os/entries.ts";
import { UNDO_CALLS } from "../state/layout.ts";
import { SteadyClock } from "./clock.ts";
import type { KeptCall, Left, Seal, Version } from "./kept.ts";

const MINUTE = 60_000;
const SESSION_KEY = '"session":';

/** A part of a call whose changes became known one by one: an old version, or how it left some entries. */
type Part = { readonly of: string } & (
  | { readonly before: Version }
  | { readonly left: readonly (readonly [string, Left | null])[] }
);
export type Line = { readonly call: KeptCall } | { readonly sealed: string; readonly seal: Seal } | Part;
/** `at` is by the steady clock. A line without it has only the time of day to go by. */
type Stored = Line & { readonly version: number; readonly at?: number };

/**
 * Appends calls to files of JSON lines. Each file has one writer and covers one minute at most, so writers need
 * no lock, the newest calls are found by name, and old ones are dropped a file at a time.
 */
export class JournalWriter {
  readonly #folder: string;
  readonly #longest: number;
  readonly #clock: SteadyClock;
  readonly #mark: string;
  #open: { file: string; descriptor: number; minute: number; bytes: number } | undefined;

  /** `mark` goes into the names of its files. */
  constructor(projectStore: string, longestFile: number, mark = "") {
    this.#clock = new SteadyClock(projectStore);
    this.#mark = mark;
    this.#folder = join(projectStore, UNDO_CALLS.path);
    this.#longest = longestFile;
  }

  /** Gives the number of bytes written. */
  append(line: Line): number {
    const at = this.#clock.now();
    const minute = Math.floor(at / MINUTE);
    if (this.#open && (this.#open.minute !== minute || this.#open.bytes > this.#longest)) this.close();
    this.#open ??= { ...this.#create(minute), minute, bytes: 0 };
    // Each line starts with its newline, so one that a full disk tore cannot spoil the next.
    const text = `\n${JSON.stringify({ version: UNDO_CALLS.version, at, ...line })}`;
    writeFileSync(this.#open.descriptor, text);
    // Until the next line the file's mtime is wall-clock time, which at worst keeps it for longer.
    if (!("before" in line)) futimesSync(this.#open.descriptor, at / 1000, at / 1000);
    this.#open.bytes += text.length;
    return text.length;
  }

  close(): void {
    if (this.#open) closeSync(this.#open.descriptor);
    this.#open = undefined;
  }

  /** Deletes the file that was written last. */
  erase(): void {
    if (this.#open) rmSync(this.#open.file, { force: true });
    this.close();
  }

  #create(minute: number): { file: string; descriptor: number } {
    // Names sort in the order of their making, which settles calls of the same millisecond.
    const order = String(process.hrtime.bigint()).padStart(20, "0");
    const name = `${minute}-${order}-${Math.random().toString(36).slice(2)}${this.#mark}.jsonl`;
    const file = join(this.#folder, name);
    return { file, descriptor: openPrivate(file, "ax") };
  }
}

/** The calls in some project stores with their seals, newest first. Older files are read only when they are reached. */
export function* keptCalls(projectStores: readonly string[], fromMinute = 0): Generator<KeptCall> {
  const seals = new Map<string, Seal>();
  const parts = new Map<string, Part[]>();
  for (const [minute, files] of filesByMinute(projectStores).reverse()) {
    if (minute < fromMinute) return;
    const calls: KeptCall[] = [];
    const lines = files.sort().flatMap(linesOf);
    for (const line of lines.reverse().sort((a, b) => orderOf(b) - orderOf(a))) {
      if ("call" in line) calls.push(line.call);
      else if ("of" in line) fileUnder(parts, line.of, line);
      else if (!seals.has(line.sealed)) seals.set(line.sealed, line.seal);
    }
    for (const call of calls) {
      const own = call.changes.length === 0 ? parts.get(call.id) : undefined;
      if (own) yield* assembled(call, own.reverse());
      else yield { seal: seals.get(call.id), ...call };
    }
  }
}

/** The minute of the oldest call of some sessions. It is found without parsing. */
export function firstMinuteOf(projectStores: readonly string[], sessions: readonly string[]): number {
  const names = new Set(sessions.map((session) => JSON.stringify(session)));
  const holdsOne = (file: string): boolean => {
    const bytes = unlessThrown(() => readFileSync(file)) ?? Buffer.of();
    for (let at = bytes.indexOf(SESSION_KEY); at >= 0; at = bytes.indexOf(SESSION_KEY, at + 1))
      if (
        names.has(
          bytes.toString("utf8", at + SESSION_KEY.length, bytes.indexOf('","', at + SESSION_KEY.length + 1) + 1),
        )
      )
        return true;
    return false;
  };
  return filesByMinute(projectStores).find(([, files]) => files.some(holdsOne))?.[0] ?? Number.POSITIVE_INFINITY;
}

/** Oldest first. */
function filesByMinute(projectStores: readonly string[]): [minute: number, files: string[]][] {
  const byMinute = new Map<number, string[]>();
  for (const file of projectStores.flatMap((projectStore) => pathsIn(join(projectStore, UNDO_CALLS.path))))
    fileUnder(byMinute, Number.parseInt(basename(file), 10), file);
  return [...byMinute].sort(([a], [b]) => a - b);
}

/**
 * A path has several old versions if a person saved it between two writes of the call. The call gets the last one,
 * and the earlier ones become calls of their own before it, with ids such as `ID-1`.
 */
function* assembled(call: KeptCall, parts: readonly Part[]): Generator<KeptCall> {
  const versions = new Map<string, Version[]>();
  for (const part of parts) if ("before" in part) fileUnder(versions, part.before.path, part.before);
  const left = new Map(parts.flatMap((part) => ("left" in part ? part.left : [])));
  let paths = [...new Set([...versions.keys(), ...left.keys()])].filter((path) => versions.has(path) || left.get(path));
  for (let back = 0; back === 0 || paths.length > 0; back++) {
    const changes = paths.map((path) => ({
      op: left.get(path) === null ? ("delete" as const) : ("write" as const),
      path,
      before: versions.get(path)?.splice(-1) ?? [],
    }));
    const seal = { time: call.time, left: paths.map((path) => left.get(path) ?? null), below: {} };
    yield { ...call, id: back === 0 ? call.id : `${call.id}-${back}`, changes, seal };
    paths = paths.filter((path) => versions.get(path)?.length);
    // What followed an earlier version was a person's save, which undo must treat as newer work.
    left.clear();
  }
}

function orderOf(line: Stored): number {
  return line.at ?? ("call" in line ? line.call.time : "seal" in line ? line.seal.time : 0);
}

function linesOf(file: string): Stored[] {
  return (existsSync(file) ? readFileSync(file, "utf8") : "").split("\n").flatMap((text) => {
    // A torn line belongs to a call that was refused for it, so nothing is lost by passing over it.
    const line: Stored | undefined = text ? unlessThrown(() => JSON.parse(text)) : undefined;
    if (line && line.version !== UNDO_CALLS.version) throw unreadableFormat(file, line.version, UNDO_CALLS.version);
    return line ?? [];
  });
}
