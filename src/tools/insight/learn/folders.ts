import { dirname, join } from "node:path";
import { isWithin } from "../../../core/model/paths.ts";
import type { BaseFolders } from "../../../core/policy/portable.ts";

/** How many of a folder's entries must be used before a rule names the folder. */
const ENOUGH = { granted: 4, other: 20 };
const MOST_PATHS = 20_000;
/** Folders below the home folder that many programs share. */
const SHARED = [".config", ".cache", ".local/share", ".local/state", "Library/Application Support"];

/** Whether a rule for this path would open a person's whole home, or all their projects or settings. */
export function isTooWide(path: string, { project, home }: BaseFolders): boolean {
  if (path !== project && isWithin(project, path)) return true;
  return isWithin(home, path) || SHARED.some((shared) => isWithin(join(home, shared), path));
}

/** Gathers paths, and names their folder where many lie side by side. */
export class Folders {
  readonly #places: BaseFolders;
  readonly #isGranted: (folder: string) => boolean;
  readonly #aboveRefused = new Set<string>();
  #uses = new Map<string, number>();
  #room = MOST_PATHS;

  /** `isGranted` says whether the policy in force allows a whole folder. */
  constructor(places: BaseFolders, isGranted: (folder: string) => boolean) {
    this.#places = places;
    this.#isGranted = isGranted;
  }

  /** False if there is no room for it. A file in the project stands for its folder, where that is granted already. */
  add(path: string, isFolder: boolean, count: number): boolean {
    const { project } = this.#places;
    const parent = dirname(path);
    const isPart = !isFolder && parent !== project && isWithin(parent, project) && this.#isGranted(parent);
    const key = this.#covering(path) ?? (isPart ? parent : path);
    if (!this.#uses.has(key) && this.#uses.size >= 2 * MOST_PATHS) return false;
    this.#uses.set(key, (this.#uses.get(key) ?? 0) + count);
    if (this.#uses.size > this.#room) {
      this.#uses = this.merged();
      this.#room = this.#uses.size + MOST_PATHS / 2;
    }
    return true;
  }

  /** Keeps the folders above a path from being named for the sake of its neighbours. */
  refuse(path: string): void {
    for (let folder = path; folder !== "/" && this.#aboveRefused.size < MOST_PATHS; folder = dirname(folder)) {
      this.#aboveRefused.add(dirname(folder));
    }
  }

  /** Paths of which none lies in another, each with its number of uses. */
  merged(): Map<string, number> {
    return new Map(this.#mergedIn("", [...this.#uses]));
  }

  #covering(path: string): string | undefined {
    for (let above = path; above !== "/"; above = dirname(above)) if (this.#uses.has(above)) return above;
    return undefined;
  }

  #mergedIn(folder: string, uses: readonly [string, number][]): [string, number][] {
    const branches = new Map<string, [string, number][]>();
    for (const use of uses) {
      const end = use[0].indexOf("/", folder.length + 1);
      const entry = end === -1 ? use[0] : use[0].slice(0, end);
      const branch = branches.get(entry) ?? [];
      branch.push(use);
      branches.set(entry, branch);
    }
    if (branches.has(folder) || this.#standsFor(folder || "/", branches.size)) {
      return [[folder, uses.reduce((sum, [, count]) => sum + count, 0)]];
    }
    return [...branches].flatMap(([entry, below]) => this.#mergedIn(entry, below));
  }

  #standsFor(folder: string, entries: number): boolean {
    if (entries < ENOUGH.granted || isTooWide(folder, this.#places) || this.#aboveRefused.has(folder)) return false;
    const { project } = this.#places;
    return (isWithin(folder, project) && this.#isGranted(folder)) || (entries >= ENOUGH.other && folder !== project);
  }
}
