import { appendFileSync, readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { privateFolder } from "../system/places.ts";
import { visibleEntry } from "../system/resolve.ts";
import { sessionFile } from "./session.ts";

/** How long after a call is admitted its files may still appear, where nobody reports that it has acted. */
const EXPECTED_MS = 60_000;
/** `[version, path, latest birth time]`. A line that a crash cut short does not match. */
const LINE = /^\[1,".*",[\d.]+\]$/gm;

/**
 * The files that a session made. Each path has the latest time at which its file can have been born, so
 * that one which a person puts there afterwards is not the session's. A named session shares them between processes.
 */
export class CreatedFiles {
  readonly #file: string | undefined;
  readonly #bornBy = new Map<string, number>();
  #readBytes = 0;

  constructor(stateFolder: string, session: string | undefined) {
    this.#file = session === undefined ? undefined : sessionFile(stateFolder, "created", session);
  }

  has(path: string): boolean {
    this.#catchUp();
    const bornBy = this.#bornBy.get(path);
    return Boolean(bornBy) && (visibleEntry(path)?.birthtimeMs ?? 0) <= Number(bornBy);
  }

  /** A call is about to make these. */
  expect(paths: readonly string[]): void {
    this.#note(paths, () => Date.now() + EXPECTED_MS);
  }

  /** The call has acted. */
  settle(paths: readonly string[]): void {
    this.#note(paths, (path) => visibleEntry(path)?.birthtimeMs ?? 0);
  }

  /** Older content is being moved here. */
  disown(paths: readonly string[]): void {
    this.#note(paths, () => 0);
  }

  #note(paths: readonly string[], bornBy: (path: string) => number): void {
    if (!this.#file) {
      for (const path of paths) this.#bornBy.set(path, bornBy(path));
    } else if (paths.length > 0) {
      privateFolder(dirname(this.#file));
      const lines = paths.map((path) => JSON.stringify([1, path, bornBy(path)]));
      appendFileSync(this.#file, `\n${lines.join("\n")}\n`, { mode: 0o600 });
    }
  }

  #catchUp(): void {
    if (!this.#file || (statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0) <= this.#readBytes) return;
    const bytes = readFileSync(this.#file);
    const end = bytes.lastIndexOf("\n") + 1;
    for (const [line] of bytes.toString("utf8", this.#readBytes, end).matchAll(LINE)) {
      const [, path, bornBy] = JSON.parse(line);
      this.#bornBy.set(path, bornBy);
    }
    this.#readBytes = end;
  }
}
