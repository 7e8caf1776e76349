import { join } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { entriesIn, reachableEntry } from "../os/entries.ts";
import { literalRoot, splitAtWildcard } from "../policy/glob.ts";
import type { Policy } from "../policy/policy.ts";
import type { Ruling } from "../policy/rule.ts";

/** With more banned files than this, inspecting the tree itself is no dearer. */
const MOST_INSPECTED = 20_000;

const isBan = ({ verdict, rule }: Ruling): boolean => verdict !== "allow" && rule !== undefined;

/** Finds out whether a banned file may have a second name. Folders are only listed: just such files cost a system call. */
export class LinkedBans {
  readonly #policy: Policy;
  readonly #skips: (folder: string) => boolean;
  /** Each folder that was listed, with how many levels of it. */
  readonly #listed = new Map<string, number>();
  #inspected = 0;
  #isFound: boolean;

  /** Looks in the project and in the places that bans name. */
  constructor(policy: Policy, skips: (folder: string) => boolean) {
    this.#policy = policy;
    this.#skips = skips;
    // Ambit's own state is left out, since its files are many.
    const bans = policy.rulesOf("read").filter(({ verdict, builtIn }) => verdict !== "allow" && !builtIn);
    this.#isFound =
      this.#search(policy.project, Infinity) ||
      bans.some(({ patterns }) => patterns.some((each) => this.#searchAt(each)));
  }

  /** Looks in `tree` as well. */
  existFor(tree: string): boolean {
    this.#isFound ||= this.#listed.get(tree) !== Infinity && this.#search(tree, Infinity);
    return this.#isFound;
  }

  #searchAt(pattern: string): boolean {
    const [root, { rest }] = [literalRoot(pattern), splitAtWildcard(pattern)];
    // A ban such as `**/.env` holds everywhere, and the whole disk is too much to list.
    if (rest.includes("**")) return root !== "/" && this.#search(root, Infinity);
    const levels = rest.split("/").filter(Boolean).length;
    return (levels === 0 && this.#isLinked(root)) || this.#search(root, levels);
  }

  /** A banned folder is searched whole, and any other `depth` levels down. */
  #search(root: string, depth: number): boolean {
    const queue: [string, number][] = [[root, depth]];
    for (const [folder, given] of queue) {
      const levels = given < Infinity && isBan(this.#policy.path("read", folder, true)) ? Infinity : given;
      if (levels <= (this.#listed.get(folder) ?? 0)) continue;
      this.#listed.set(folder, levels);
      if (this.#skips(folder)) continue;
      const rulingOn = this.#policy.filesIn("read", folder);
      for (const entry of unlessThrown(() => entriesIn(folder)) ?? []) {
        if (entry.isDirectory()) queue.push([join(folder, entry.name), levels - 1]);
        else if (isBan(rulingOn(entry.name)) && this.#isLinked(join(folder, entry.name))) return true;
      }
    }
    return false;
  }

  #isLinked(path: string): boolean {
    const stats = reachableEntry(path);
    return ++this.#inspected > MOST_INSPECTED || (stats?.isFile() === true && stats.nlink > 1);
  }
}
