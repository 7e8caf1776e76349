import { join } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { entriesIn, reachableEntry, reachableTarget } from "../os/entries.ts";
import { settledState } from "../os/identity.ts";
import { stateFolder } from "../os/places.ts";
import { realPathOrItself } from "../os/resolve.ts";
import type { Policy } from "../policy/policy.ts";
import { fileKey } from "../state/file-key.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { BANNED_FILES } from "../state/layout.ts";
import { type BehindLink, noteBehindLinks } from "./behind-links.ts";
import { isDotenvName } from "./names.ts";
import { isInPackages } from "./packages.ts";
import type { SecretSources } from "./secret.ts";

/** Folders are taken nearest first. The near ones cost a `stat` each search, and the rest one once in a while. */
const [ONE_CALL_FOLDERS, NEAR_FOLDERS, MOST_FOLDERS, FAR_LIFE_MS] = [64, 200, 2000, 5000];
const NEVER_ENTERED = new Set([".git", "node_modules", "site-packages", "__pycache__"]);

interface Listing {
  readonly path: string;
  /** Where the folder lies, if a link into the packages leads to it and it has banned files. */
  readonly real?: string;
  readonly state?: string;
  readonly files: readonly string[];
  readonly folders: readonly string[];
}

/** Names alone, so it may be stored. */
interface Found {
  /** The rules that it was found under. */
  readonly bans: string;
  readonly listings: readonly Listing[];
  readonly files: readonly string[];
  readonly behindLinks: readonly BehindLink[];
}

const searches = new WeakMap<Policy, Search>();

/** The project's files and links that a `deny` rule keeps from being read, and its dotenv files. Nearest first. */
export function bannedFiles(sources: SecretSources): readonly string[] {
  const search = searches.get(sources.policy) ?? new Search(sources);
  searches.set(sources.policy, search);
  return sources.oneCall ? search.filesForOneCall() : search.files();
}

/** Lists only changed folders again, and stores what it found for other processes. */
class Search {
  readonly #policy: Policy;
  readonly #bans: string;
  readonly #stateFolder: string;
  readonly #stem: string;
  #found: Found | undefined;
  #farCheckedAt = 0;

  constructor({ policy, env }: SecretSources) {
    this.#policy = policy.assuming("allow");
    this.#bans = JSON.stringify(policy.bans("read").map(({ patterns, except }) => [patterns, except]));
    this.#stateFolder = stateFolder(env);
    this.#stem = join(this.#stateFolder, BANNED_FILES.path, fileKey(`${this.#bans.length} ${policy.project}`));
  }

  files(): readonly string[] {
    if (Date.now() - this.#farCheckedAt <= FAR_LIFE_MS) return this.#checking(NEAR_FOLDERS);
    this.#farCheckedAt = Date.now();
    return this.#checking(MOST_FOLDERS);
  }

  /** While the nearest folders are as they were stored, the others' listings need not even be loaded. */
  filesForOneCall(): readonly string[] {
    const near = this.#load("near");
    return near?.listings.every(isCurrent) ? near.files : this.#checking(ONE_CALL_FOLDERS);
  }

  #checking(count: number): readonly string[] {
    const before = this.#found ?? this.#load("all");
    const stale = new Set(before?.listings.slice(0, count).filter((listing) => !isCurrent(listing)));
    this.#found = before && stale.size === 0 ? before : this.#update(before, stale);
    noteBehindLinks(this.#policy.project, this.#stateFolder, this.#found.behindLinks);
    return this.#found.files;
  }

  #update(before: Found | undefined, stale: ReadonlySet<Listing>): Found {
    const relisted = new Map([...stale].map((listing) => [listing, this.#list(listing.path)]));
    const known = before?.listings.map((listing) => relisted.get(listing) ?? listing) ?? [];
    const namesOf = ({ real, files, folders }: Listing): string => `${real}//${files.join("/")}//${folders.join("/")}`;
    const isSame = before && [...relisted].every(([old, now]) => namesOf(old) === namesOf(now));
    const found = isSame ? { ...before, listings: known } : this.#walk(known);
    // A long-lived process does not write for each folder that was merely touched.
    if (!isSame || !this.#found) this.#store("near", { ...found, listings: found.listings.slice(0, ONE_CALL_FOLDERS) });
    if (!isSame) this.#store("all", found);
    return found;
  }

  #walk(known: readonly Listing[]): Found {
    const byPath = new Map(known.map((listing) => [listing.path, listing]));
    const [queue, listings] = [[this.#policy.project], [] as Listing[]];
    for (const path of queue) {
      const listing = byPath.get(path) ?? this.#list(path);
      listings.push(listing);
      for (const name of listing.folders.slice(0, MOST_FOLDERS - queue.length)) queue.push(`${path}/${name}`);
    }
    const files = listings.flatMap(({ path, files: names }) => names.map((name) => `${path}/${name}`));
    const behindLinks = listings.flatMap(({ path, real, files: names }) =>
      real ? names.map((name) => ({ path: `${path}/${name}`, real: `${real}/${name}` })) : [],
    );
    return { bans: this.#bans, listings, files, behindLinks };
  }

  #list(path: string): Listing {
    const state = stateOf(path);
    const [files, folders]: [string[], string[]] = [[], []];
    const rulingOn = this.#policy.filesIn("read", path);
    for (const entry of unlessThrown(() => entriesIn(path)) ?? []) {
      const { name } = entry;
      if (NEVER_ENTERED.has(name) || (entry.isDirectory() && this.#isVendored(`${path}/${name}`))) continue;
      if (entry.isDirectory() || (entry.isSymbolicLink() && this.#leadsIntoPackages(path, name))) folders.push(name);
      else if (isDotenvName(name) || rulingOn(name).verdict === "deny") files.push(name);
    }
    const real = files.length > 0 ? realPathOrItself(path) : path;
    return { path, state, files, folders, ...(real !== path && { real }) };
  }

  /** A person takes such a link for an ordinary folder. No link behind it is followed, as it could form a loop. */
  #leadsIntoPackages(folder: string, name: string): boolean {
    const link = `${folder}/${name}`;
    return (
      reachableTarget(link)?.isDirectory() === true &&
      isInPackages(this.#policy, realPathOrItself(link)) &&
      realPathOrItself(folder) === folder
    );
  }

  /** Packages that the bans leave out would use up the search. */
  #isVendored(folder: string): boolean {
    return folder.includes("/vendor/", this.#policy.project.length) && this.#policy.isUniformBelow("read", folder);
  }

  #load(part: "near" | "all"): Found | undefined {
    const stored = unlessThrown(() => readStored<Found>(`${this.#stem}-${part}.json`, BANNED_FILES.version));
    return stored?.bans === this.#bans ? stored : undefined;
  }

  #store(part: "near" | "all", found: Found): void {
    unlessThrown(() => writeStored(`${this.#stem}-${part}.json`, BANNED_FILES.version, found));
  }
}

function isCurrent({ path, state }: Listing): boolean {
  return state !== undefined && state === stateOf(path);
}

/** The final slash looks through a link. */
function stateOf(folder: string): string | undefined {
  return settledState(reachableEntry(`${folder}/`));
}
