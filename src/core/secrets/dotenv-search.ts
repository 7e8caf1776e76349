import { unlessThrown } from "../model/errors.ts";
import { entriesIn, reachableEntry } from "../os/entries.ts";
import { stateIdentity } from "../os/identity.ts";

const DOTENV = /^\.(?:env|dev\.vars|flaskenv$|secrets$)|\.env(?:~|\.(?:local|bak|backup|old|orig|save))?$|^\.npmrc$/i;
const NOT_SEARCHED =
  /^(?:node_modules|site-packages|vendor|venv|target|dist|__pycache__|\.(?!devcontainer$|config$).*)$/;
/** Each costs one `stat` a search. */
const MOST_FOLDERS = 200;
/** File timestamps are coarse, so a folder that changed this recently can change again unseen. */
const STAMP_GRAIN_MS = 25;

interface Listing {
  readonly state: string | undefined;
  readonly files: readonly string[];
  readonly folders: readonly string[];
}

/** Whether programs load their settings from a file with this name. */
export function isDotenvName(path: string): boolean {
  return DOTENV.test(path.slice(path.lastIndexOf("/") + 1));
}

/** Finds the dotenv files in the folders nearest to a project's root. Only changed folders are listed again. */
export class DotenvSearch {
  /** Those that the sandbox's own index found, at any depth and in any tree. */
  readonly reported = new Set<string>();
  readonly #root: string;
  #listings = new Map<string, Listing>();

  constructor(root: string) {
    this.#root = root;
  }

  files(): Set<string> {
    const listings = new Map<string, Listing>();
    const queue = [this.#root];
    for (const folder of queue) {
      const listing = this.#list(folder);
      listings.set(folder, listing);
      queue.push(...listing.folders.slice(0, MOST_FOLDERS - queue.length));
    }
    this.#listings = listings;
    return new Set([...[...listings.values()].flatMap(({ files }) => files), ...this.reported]);
  }

  #list(folder: string): Listing {
    const stats = reachableEntry(folder);
    const state = stats && Date.now() - stats.ctimeMs >= STAMP_GRAIN_MS ? stateIdentity(stats) : undefined;
    const known = this.#listings.get(folder);
    if (state && known?.state === state) return known;
    const [files, folders]: [string[], string[]] = [[], []];
    for (const entry of unlessThrown(() => entriesIn(folder)) ?? []) {
      if (entry.isDirectory() ? !NOT_SEARCHED.test(entry.name) : isDotenvName(entry.name))
        (entry.isDirectory() ? folders : files).push(`${folder}/${entry.name}`);
    }
    return { state, files, folders };
  }
}
