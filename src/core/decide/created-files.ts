import { appendFileSync, readFileSync, type Stats, statSync } from "node:fs";
import { dirname } from "node:path";
import { visibleEntry } from "../os/entries.ts";
import { privateFolder } from "../os/places.ts";
import { SESSIONS } from "../state/layout.ts";

/** The range in which a file's birth time must lie, and its inode once it has been seen. */
type Birth = readonly [earliest: number, latest: number, inode: number];

const NOBODY: Birth = [1, 0, 0];
/** How long after admission a call's files may still appear, when the caller never reports completion. */
const EXPECTED_MS = 60_000;
/** File times lag the clock by up to a tick. */
const TICK_MS = 10;
/** `[version, path, ...birth]`. A line that a crash cut short does not match. */
const LINE = new RegExp(String.raw`^\[${SESSIONS.createdVersion},".*"(,[\d.]+){3}\]$`, "gm");

/**
 * The files that a session created. They are identified by birth time, so that a file which a person puts at the same
 * path is not the session's. A named session shares the list between processes.
 */
export class CreatedFiles {
  #file: string | undefined;
  readonly #births = new Map<string, Birth>();
  #readBytes = 0;

  /** Without a file, only this process knows them. */
  constructor(file: string | undefined) {
    this.#file = file;
  }

  /** The file through which another process can share the list. If there is none yet, `fallback` becomes it. */
  share(fallback: string): string {
    if (this.#file) return this.#file;
    this.#file = fallback;
    this.#note([...this.#births.keys()], (path) => this.#births.get(path) ?? NOBODY);
    return fallback;
  }

  /** `known` saves a `stat`, and a re-read of the list if the path is in it: call `catchUp` between commands. */
  has(path: string, known?: Stats): boolean {
    if (!known || this.#births.get(path)?.[2] !== known.ino) this.catchUp();
    const [earliest, latest, inode] = this.#births.get(path) ?? NOBODY;
    if (earliest > latest) return false;
    const stats = known ?? visibleEntry(path);
    return !stats || (stats.birthtimeMs >= earliest && stats.birthtimeMs <= latest && (!inode || stats.ino === inode));
  }

  /** Notes that a call is about to create or rewrite these paths. */
  expect(paths: readonly string[]): void {
    const now = Date.now();
    this.#note(paths, (path) => [visibleEntry(path)?.birthtimeMs ?? now - TICK_MS, now + EXPECTED_MS, 0]);
  }

  /** Notes that the call has finished with these paths. */
  settle(paths: readonly string[], entryOf: (path: string) => Stats | undefined = visibleEntry): void {
    this.#note(paths, (path) => {
      const stats = entryOf(path);
      return stats ? [stats.birthtimeMs, stats.birthtimeMs, stats.ino] : NOBODY;
    });
  }

  /** Drops paths from the list because older content is being moved onto them. */
  disown(paths: readonly string[]): void {
    this.#note(paths, () => NOBODY);
  }

  #note(paths: readonly string[], birthOf: (path: string) => Birth): void {
    if (!this.#file) {
      for (const path of paths) this.#births.set(path, birthOf(path));
    } else if (paths.length > 0) {
      privateFolder(dirname(this.#file));
      const lines = paths.map((path) => JSON.stringify([SESSIONS.createdVersion, path, ...birthOf(path)]));
      appendFileSync(this.#file, `\n${lines.join("\n")}\n`, { mode: 0o600 });
    }
  }

  catchUp(): void {
    if (!this.#file || (statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0) <= this.#readBytes) return;
    const bytes = readFileSync(this.#file);
    const end = bytes.lastIndexOf("\n") + 1;
    for (const [line] of bytes.toString("utf8", this.#readBytes, end).matchAll(LINE)) {
      const [, path, earliest, latest, inode] = JSON.parse(line);
      this.#births.set(path, [earliest, latest, inode]);
    }
    this.#readBytes = end;
  }
}
