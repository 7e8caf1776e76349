import { dirname } from "node:path";
import { findRepository } from "../git/finder.ts";
import { readGit } from "../git/git.ts";
import { entryAt } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";

const SEARCH_EVERY_MS = 1000;

/** Some of the files that git tracks in a project. Git is asked on first need, and again once its index has changed. */
export class TrackedPaths {
  readonly #project: string;
  readonly #isWanted: (path: string) => boolean;
  #index: string | undefined;
  #nextSearch = 0;
  #indexChanged: number | undefined;
  #paths: ReadonlySet<string> = new Set();

  constructor(project: string, isWanted: (path: string) => boolean) {
    this.#project = project;
    this.#isWanted = isWanted;
  }

  /** Whether `path` is one of those files, or a folder that holds one. */
  has(path: string): boolean {
    if (!this.#index && performance.now() >= this.#nextSearch) {
      const gitFolder = findRepository(this.#project, {})?.gitFolder;
      [this.#index, this.#nextSearch] = [gitFolder && `${gitFolder}/index`, performance.now() + SEARCH_EVERY_MS];
    }
    const changed = this.#index ? entryAt(this.#index)?.ctimeMs : undefined;
    if (changed !== this.#indexChanged) [this.#paths, this.#indexChanged] = [this.#list(), changed];
    // The list was read as UTF-8, whatever its bytes.
    return this.#paths.has(onDisk(path).toString());
  }

  #list(): Set<string> {
    const files = (readGit(this.#project, ["ls-files", "-z"]) ?? []).map((name) => `${this.#project}/${name}`);
    const paths = new Set<string>();
    for (const file of files.filter(this.#isWanted)) {
      for (let path = file; path !== this.#project && !paths.has(path); path = dirname(path)) paths.add(path);
    }
    return paths;
  }
}
