import { join } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { entriesIn, reachableEntry } from "../os/entries.ts";
import { stateFolder } from "../os/places.ts";
import type { Policy } from "../policy/policy.ts";
import { fileKey } from "../state/file-key.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { BANNED_FILES } from "../state/layout.ts";
import { settledState } from "./file-cache.ts";
import type { SecretSources } from "./known.ts";

/** Folders are taken nearest first. The first few are looked at each time, and the rest once in a while. */
const [NEAR_FOLDERS, MOST_FOLDERS, FAR_LIFE_MS] = [64, 2000, 5000];
const MOST_FILES = 200;
const NEVER_ENTERED = new Set([".git", "node_modules", "site-packages", "__pycache__"]);

interface Listing {
  readonly state?: string;
  readonly files: readonly string[];
  readonly folders: readonly string[];
}

interface Index {
  /** Holds names alone, for a process that has no time for a walk. */
  readonly file: string;
  /** The rules that the listings were made under. */
  readonly bans: string;
  listings: Readonly<Record<string, Listing>>;
  farCheckedAt: number;
}

const indexes = new WeakMap<Policy, Index>();

/** The project's files and links that a `deny` rule keeps from being read. Only changed folders are listed again. */
export function bannedFiles(sources: SecretSources): string[] {
  const { policy } = sources;
  const index = indexes.get(policy) ?? openIndex(sources);
  indexes.set(policy, index);
  const checksFar = Date.now() - index.farCheckedAt > FAR_LIFE_MS;
  if (checksFar) index.farCheckedAt = Date.now();

  const [queue, files, listings] = [[policy.project], [] as string[], {} as Record<string, Listing>];
  let hasChanged = false;
  for (let place = 0; place < Math.min(queue.length, MOST_FOLDERS); place++) {
    const folder = queue[place] as string;
    const before = index.listings[folder];
    const now = before && place >= NEAR_FOLDERS && !checksFar ? before : listingOf(folder, before, policy);
    hasChanged ||= now !== before && `${now.files}/${now.folders}` !== `${before?.files}/${before?.folders}`;
    listings[folder] = now;
    for (const name of now.files) files.push(`${folder}/${name}`);
    for (const name of now.folders) queue.push(`${folder}/${name}`);
  }
  index.listings = listings;
  if (hasChanged) unlessThrown(() => writeStored(index.file, BANNED_FILES.version, { bans: index.bans, listings }));
  return files.slice(0, MOST_FILES);
}

function openIndex({ policy, env, oneCall }: SecretSources): Index {
  const bans = JSON.stringify(policy.bans("read").map(({ patterns, except }) => [patterns, except]));
  const file = join(stateFolder(env), BANNED_FILES.path, `${fileKey(`${bans.length} ${policy.project}`)}.json`);
  const stored = unlessThrown(() => readStored<Pick<Index, "bans" | "listings">>(file, BANNED_FILES.version));
  return { file, bans, listings: stored?.bans === bans ? stored.listings : {}, farCheckedAt: oneCall ? Date.now() : 0 };
}

function listingOf(folder: string, before: Listing | undefined, policy: Policy): Listing {
  const stats = reachableEntry(folder);
  const state = stats && settledState(stats);
  if (before && state !== undefined && before.state === state) return before;
  const bans = policy.assuming("allow");
  const [files, folders]: [string[], string[]] = [[], []];
  for (const entry of unlessThrown(() => entriesIn(folder)) ?? []) {
    if (NEVER_ENTERED.has(entry.name)) continue;
    if (entry.isDirectory()) {
      // Vendored packages would use up the search.
      if (!folder.includes("/vendor/") || !bans.isUniformBelow("read", `${folder}/${entry.name}`))
        folders.push(entry.name);
    } else if (bans.path("read", `${folder}/${entry.name}`, false).verdict === "deny") files.push(entry.name);
  }
  return { state, files, folders };
}
