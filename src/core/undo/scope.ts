import type { Stats } from "node:fs";
import { isWithin } from "../model/paths.ts";
import { entryAt, walkEveryEntry } from "../os/entries.ts";
import type { Policy } from "../policy/policy.ts";
import { Caches } from "./caches.ts";
import { TrackedPaths } from "./tracked.ts";

const NODE_MODULES = /\/node_modules(?:\/|$)/;
const PYTHON_FOLDER = /\/(?:__pycache__|site-packages)(?:\/|$)/;
const COMPILED_FILE = /\.(?:pyc|o)$/;
/** A file of a cache that is no larger than this is kept all the same: it costs little, and may be hand-made. */
const SMALL_BYTES = 256_000;

type PathTest = (path: string) => boolean;

function isInsideGit(path: string): boolean {
  return path.includes("/.git/");
}

/** Which entries undo keeps. */
export class UndoScope {
  readonly #policy: Policy;
  readonly #project: string;
  readonly #isNamedSkipped: PathTest;
  readonly #isNamedOutput: PathTest;
  readonly #tracked: TrackedPaths;
  readonly #caches = new Caches();

  constructor(policy: Policy) {
    this.#policy = policy;
    this.#project = policy.project;
    this.#isNamedSkipped = testOf(policy, policy.settings.undo?.skip);
    this.#isNamedOutput = testOf(policy, policy.settings.undo?.output);
    this.#tracked = new TrackedPaths(policy.project, (path) => this.#isSkipped(path) || this.#isNamedOutput(path));
  }

  /** Whether an entry is never saved. Call this before each delete, so that a cache's marker file is seen in time. */
  isRegenerable(path: string): boolean {
    // An install must not wait for git.
    if (NODE_MODULES.test(this.#ownPart(path))) return true;
    this.#caches.notice(path);
    return this.#isSkipped(path) && !this.#isTracked(path);
  }

  /** Whether an entry lies in build output, whose old versions expire first. */
  isOutput(path: string): boolean {
    return this.#isNamedOutput(path) && !isInsideGit(path);
  }

  /** Whether a file may go unsaved without a question, once its call is past the size limit. */
  isDispensable(path: string, stats: Stats): boolean {
    if (!stats.isFile() || stats.size <= SMALL_BYTES || isInsideGit(path)) return false;
    return this.isRegenerable(path) || (this.#caches.hold(path, this.#isNamedOutput) && !this.#isTracked(path));
  }

  /** Whether a rule keeps agents from reading a file. That none allows it says nothing: they may have another policy. */
  isSecret(path: string): boolean {
    return (this.#policy.path("read", path, false).rule?.verdict ?? "allow") !== "allow";
  }

  has(path: string): boolean {
    return !isInsideGit(path) && !this.isRegenerable(path);
  }

  /** Visits the entries to save at or below `root`. Git's own state is saved only if a whole repository is deleted. */
  visit(op: "write" | "delete", root: string, visit: (path: string, stats: Stats) => boolean): void {
    walkEveryEntry(root, (path, stats) => {
      if (this.isRegenerable(path) || (op === "write" && stats.isDirectory() && path.endsWith("/.git"))) return false;
      return (stats.isFile() || stats.isDirectory() || stats.isSymbolicLink()) && visit(path, stats);
    });
  }

  #isSkipped(path: string): boolean {
    if (PYTHON_FOLDER.test(this.#ownPart(path)) || this.#isNamedSkipped(path)) return true;
    return COMPILED_FILE.test(path) && !entryAt(path)?.isDirectory();
  }

  /** A tracked file is somebody's work, whatever its folder is called. A first build must not wait for git. */
  #isTracked(path: string): boolean {
    return isWithin(path, this.#project) && entryAt(path) !== undefined && this.#tracked.has(path);
  }

  /** Folder names above the project say nothing about the files in it. */
  #ownPart(path: string): string {
    return isWithin(path, this.#project) && this.#project !== "/" ? path.slice(this.#project.length) : path;
  }
}

/** An entry that covers the whole project or home folder does not count in there: a project in `/tmp` is no scratch. */
function testOf(policy: Policy, entries: readonly string[] = []): PathTest {
  if (entries.length === 0) return () => false;
  const all = policy.paths(entries);
  const zones = [policy.project, policy.home, "/"].map((folder) => ({
    folder,
    named: all.has(folder) ? policy.paths(entries.filter((entry) => !policy.paths([entry]).has(folder))) : all,
  }));
  return (path) => zones.find(({ folder }) => isWithin(path, folder))?.named.has(path) ?? false;
}
