import { closeSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { AmbitError } from "../model/errors.ts";
import { openPrivate, pathsIn } from "../system/entries.ts";
import type { KeptCall, Seal } from "./kept.ts";

const VERSION = 1;
const MINUTE = 60_000;

type Line = { readonly call: KeptCall } | { readonly sealed: string; readonly seal: Seal };

/**
 * Appends calls to files of JSON lines. Each file has one writer and covers one minute at most, so writers need
 * no lock, the newest calls are found by name, and old ones are dropped a file at a time.
 */
export class JournalWriter {
  readonly #folder: string;
  readonly #longest: number;
  #open: { file: string; descriptor: number; minute: number; bytes: number } | undefined;

  constructor(shelf: string, longestFile: number) {
    this.#folder = join(shelf, "calls");
    this.#longest = longestFile;
  }

  /** Gives the number of bytes written. */
  append(line: Line): number {
    const minute = Math.floor(Date.now() / MINUTE);
    if (this.#open && (this.#open.minute !== minute || this.#open.bytes > this.#longest)) this.close();
    this.#open ??= { ...this.#create(minute), minute, bytes: 0 };
    // A line starts with its break, so one that a full disk tore cannot spoil the next.
    const text = `\n${JSON.stringify({ version: VERSION, ...line })}`;
    writeFileSync(this.#open.descriptor, text);
    this.#open.bytes += text.length;
    return text.length;
  }

  close(): void {
    if (this.#open) closeSync(this.#open.descriptor);
    this.#open = undefined;
  }

  /** Takes back the file that was written last. */
  erase(): void {
    if (this.#open) rmSync(this.#open.file, { force: true });
    this.close();
  }

  #create(minute: number): { file: string; descriptor: number } {
    // Names sort in the order of their making, which settles calls of the same millisecond.
    const order = String(process.hrtime.bigint()).padStart(20, "0");
    const name = `${minute}-${order}-${Math.random().toString(36).slice(2)}.jsonl`;
    const file = join(this.#folder, name);
    return { file, descriptor: openPrivate(file, "ax") };
  }
}

/** The calls on some shelves with their seals, newest first. Older files are read only when they are reached. */
export function* keptCalls(shelves: readonly string[]): Generator<KeptCall> {
  const byMinute = new Map<number, string[]>();
  for (const file of shelves.flatMap((shelf) => pathsIn(join(shelf, "calls")))) {
    const minute = Number.parseInt(basename(file), 10);
    byMinute.set(minute, [...(byMinute.get(minute) ?? []), file]);
  }
  const seals = new Map<string, Seal>();
  for (const [, files] of [...byMinute].sort(([a], [b]) => b - a)) {
    const calls: KeptCall[] = [];
    for (const line of files.sort().flatMap(linesOf)) {
      if ("call" in line) calls.push(line.call);
      else if (line.seal.time >= (seals.get(line.sealed)?.time ?? 0)) seals.set(line.sealed, line.seal);
    }
    for (const call of calls.reverse().sort((a, b) => b.time - a.time)) yield { seal: seals.get(call.id), ...call };
  }
}

function linesOf(file: string): Line[] {
  return (existsSync(file) ? readFileSync(file, "utf8") : "").split("\n").flatMap((text) => {
    const line = parsed(text);
    if (line && line.version !== VERSION) {
      throw new AmbitError(`${file} has format ${line.version}, and this Ambit reads ${VERSION}. Upgrade Ambit.`);
    }
    return line ?? [];
  });
}

/** A torn line belongs to a call that was refused for it, so nothing is lost by passing over it. */
function parsed(text: string): (Line & { version: number }) | undefined {
  try {
    return text ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}
