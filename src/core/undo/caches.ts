import { basename, dirname } from "node:path";
import { entryAt } from "../os/entries.ts";
import { birthIdentity } from "../os/identity.ts";

/** Marker files by which a tool declares the folder that holds them to be its cache. */
const MARKS = ["CACHEDIR.TAG", "pyvenv.cfg", ".rustc_info.json", "maven-status"];
/** Tools that leave no marker file, but give their folder a distinctive name. */
const NAMED = /\/\.(?:next|nuxt|turbo|vite|parcel-cache|svelte-kit|gradle|tox|nyc_output)$/;
const TELLING = [".git", ...MARKS];
const MOST_REMEMBERED = 10_000;

/** Recognises the cache folders of tools. A repository inside one counts as somebody's work again. */
export class Caches {
  /** By folder. A command that empties a folder may delete the marker file before the other files. */
  readonly #seen = new Map<string, { readonly identity: string; readonly isCache: boolean }>();

  /** Remembers a marker file that may be about to be deleted. */
  notice(path: string): void {
    if (!TELLING.includes(path.slice(path.lastIndexOf("/") + 1)) || !entryAt(path)) return;
    const [folder, isCache] = [dirname(path), basename(path) !== ".git"];
    if (this.#seen.size >= MOST_REMEMBERED) this.#seen.clear();
    if (this.#remembered(folder) !== false)
      this.#seen.set(folder, { identity: birthIdentity(entryAt(folder)), isCache });
  }

  /** Whether `path` is in a cache, by the nearest marked folder above it among those that `mayBeCache`. */
  hold(path: string, mayBeCache: (folder: string) => boolean): boolean {
    for (let folder = dirname(path); folder !== "/" && mayBeCache(folder); folder = dirname(folder)) {
      if (entryAt(`${folder}/.git`)) return false;
      const remembered = this.#remembered(folder);
      if (remembered !== undefined) return remembered;
      if (NAMED.test(folder) || MARKS.some((mark) => entryAt(`${folder}/${mark}`))) return true;
    }
    return false;
  }

  #remembered(folder: string): boolean | undefined {
    const seen = this.#seen.get(folder);
    return seen && seen.identity === birthIdentity(entryAt(folder)) ? seen.isCache : undefined;
  }
}
