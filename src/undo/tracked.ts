import { dirname } from "node:path";
import { entryAt } from "../system/entries.ts";
import { findRepository, readGit } from "../system/git.ts";

/** Some of the files that git tracks in a project. Git is asked on first need, and again once its index has changed. */
export class TrackedPaths {
  readonly #project: string;
  readonly #isWanted: (path: string) => boolean;
  #index: string | undefined;
  #indexChanged: number | undefined;
  #paths: ReadonlySet<string> = new Set();

  constructor(project: string, isWanted: (path: string) => boolean) {
    this.#project = project;
    this.#isWanted = isWanted;
  }

  /** Whether `path` is one of those files, or a folder that holds one. */
  has(path: string): boolean {
    const gitFolder = this.#index ? undefined : findRepository(this.#project, {})?.gitFolder;
    if (gitFolder) this.#index = `${gitFolder}/index`;
    const changed = this.#index ? entryAt(this.#index)?.ctimeMs : undefined;
    if (changed !== this.#indexChanged) [this.#paths, this.#indexChanged] = [this.#list(), changed];
    return this.#paths.has(path);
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
