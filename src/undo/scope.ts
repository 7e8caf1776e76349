import type { Stats } from "node:fs";
import { isWithin } from "../model/paths.ts";
import type { PathSet } from "../policy/path-set.ts";
import type { Policy } from "../policy/policy.ts";
import { entryAt, visitTree } from "../system/entries.ts";
import { TrackedPaths } from "./tracked.ts";

const ALWAYS_REGENERABLE = ["**/node_modules", "**/__pycache__"];

export function isInsideGit(path: string): boolean {
  return path.includes("/.git/");
}

/** Which entries undo keeps. */
export class UndoScope {
  /** Innermost first. A project that lives in the temp folder is not itself temporary. */
  readonly #zones: readonly { folder: string; skipped: PathSet }[];
  readonly #project: string;
  readonly #tracked: TrackedPaths;

  constructor(policy: Policy) {
    this.#project = policy.project;
    this.#tracked = new TrackedPaths(policy.project, (path) => this.#isSkipped(path));
    const entries = [...ALWAYS_REGENERABLE, ...(policy.settings.undo?.skip ?? [])];
    const sparing = (folder: string): PathSet =>
      policy.paths(entries.filter((entry) => !policy.paths([entry]).has(folder)));
    const all = policy.paths(entries);
    this.#zones = [policy.project, policy.home, "/"].map((folder) => ({
      folder,
      skipped: all.has(folder) ? sparing(folder) : all,
    }));
  }

  /** What git tracks is somebody's work, whatever its folder is called. */
  isRegenerable(path: string): boolean {
    if (!this.#isSkipped(path)) return false;
    // An install or a first build must not wait for git.
    const mayBeTracked = isWithin(path, this.#project) && !path.includes("/node_modules", this.#project.length);
    return !(mayBeTracked && entryAt(path) && this.#tracked.has(path));
  }

  has(path: string): boolean {
    return !isInsideGit(path) && !this.isRegenerable(path);
  }

  /** Visits what is kept of an entry. Git's own state is kept only when a whole repository is deleted. */
  visit(op: "write" | "delete", root: string, visit: (path: string, stats: Stats) => boolean): void {
    visitTree(root, (path, stats) => {
      if (this.isRegenerable(path) || (op === "write" && stats.isDirectory() && path.endsWith("/.git"))) return false;
      return (stats.isFile() || stats.isDirectory() || stats.isSymbolicLink()) && visit(path, stats);
    });
  }

  #isSkipped(path: string): boolean {
    return this.#zones.find((zone) => isWithin(path, zone.folder))?.skipped.has(path) ?? false;
  }
}
