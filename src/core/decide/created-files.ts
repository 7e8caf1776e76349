import { appendFileSync, readFileSync, type Stats, statSync } from "node:fs";
import { dirname } from "node:path";
import { visibleEntry } from "../os/entries.ts";
import { privateFolder } from "../os/places.ts";
import { SESSIONS } from "../state/layout.ts";

/** When a file must have been born, and once it has been seen, its inode. */
type Birth = readonly [earliest: number, latest: number, inode: number];

const NOBODY: Birth = [1, 0, 0];
/** How long after a call is admitted its files may still appear, where nobody reports that it has acted. */
const EXPECTED_MS = 60_000;
/** File times lag the clock by up to a tick. */
const TICK_MS = 10;
/** `[version, path, ...birth]`. A line that a crash cut short does not match. */
const LINE = new RegExp(String.raw`^\[${SESSIONS.createdVersion},".*"(,[\d.]+){3}\]$`, "gm");

/**
 * The files that a session made. They are known by their births, so that a file which a person puts at the
 * same path is not the session's. A named session shares them between processes.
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

  /** `known` spares a look at the entry, and at the list if that has it: call `catchUp` between commands. */
  has(path: string, known?: Stats): boolean {
    if (!known || this.#births.get(path)?.[2] !== known.ino) this.catchUp();
    const [earliest, latest, inode] = this.#births.get(path) ?? NOBODY;
    if (earliest > latest) return false;
    const stats = known ?? visibleEntry(path);
    return !stats || (stats.birthtimeMs >= earliest && stats.birthtimeMs <= latest && (!inode || stats.ino === inode));
  }

  /** A call is about to make or rewrite these. */
  expect(paths: readonly string[]): void {
    const now = Date.now();
    this.#note(paths, (path) => [visibleEntry(path)?.birthtimeMs ?? now - TICK_MS, now + EXPECTED_MS, 0]);
  }

  /** The call has acted. */
  settle(paths: readonly string[], entryOf: (path: string) => Stats | undefined = visibleEntry): void {
    this.#note(paths, (path) => {
      const stats = entryOf(path);
      return stats ? [stats.birthtimeMs, stats.birthtimeMs, stats.ino] : NOBODY;
    });
  }

  /** Older content is being moved here. */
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
