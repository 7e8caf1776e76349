import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { findRepository } from "../git/finder.ts";
import { unlessThrown } from "../model/errors.ts";
import { isWithin } from "../model/paths.ts";
import { PERSON } from "../model/record.ts";
import { reachableEntry } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { type Ignores, isIgnored, withIgnoreText } from "../os/walk.ts";
import type { Policy } from "../policy/policy.ts";
import type { Repository } from "../shell/surroundings.ts";
import { isDataFolder } from "../undo/data-folder.ts";
import { isDatabase } from "../undo/database.ts";
import { history } from "../undo/history.ts";
import type { UndoStore } from "../undo/store.ts";
import { TrackedPaths } from "../undo/tracked.ts";

/** An agent's edit of an ignore file counts after this long, when a person has had time to see it. */
const SETTLES_MS = 24 * 60 * 60 * 1000;
const MOST_CALLS = 5000;
const DATABASE_FILE = /\.(db|sqlite3?|db3|duckdb|rdb|aof|mdb|ibd|wt|realm|fdb)(-wal|-shm|-journal|\.wal)?$/i;
const SQLITE_PAGE = 512;

interface Folder {
  /** It is another repository or a database, or lies in one. */
  readonly isPrecious: boolean;
  /** The ignore rules as they are, and as they were before any agent's recent edit. */
  readonly versions: readonly [Ignores, Ignores];
  readonly isIgnored: boolean;
}

/**
 * What `$IGNORED` stands for: the project's entries that git ignores, less secrets, databases and other repositories.
 * It remembers what it has read, so make one for each call.
 */
export class IgnoredFiles {
  readonly #policy: Policy;
  readonly #stateFolder: string;
  readonly #undo: () => UndoStore;
  readonly #isInHand: (path: string) => boolean;
  readonly #tracked: TrackedPaths;
  readonly #folders = new Map<string, Folder>();
  #repository: Repository | undefined | "unsought" = "unsought";

  /** `isInHand` names the files that a running call has changed, which the undo log may not show yet. */
  constructor(
    policy: Policy,
    stateFolder: string,
    undo: () => UndoStore,
    isInHand = (_path: string): boolean => false,
  ) {
    this.#isInHand = isInHand;
    this.#policy = policy;
    this.#stateFolder = stateFolder;
    this.#undo = undo;
    this.#tracked = new TrackedPaths(policy.project, () => true);
  }

  has(path: string, isFolder: boolean | undefined): boolean {
    const { project } = this.#policy;
    if (path === project || !isWithin(path, project) || path.endsWith("/.git")) return false;
    if (this.#repository === "unsought") this.#repository = findRepository(project, {});
    if (!this.#repository || !isWithin(project, this.#repository.root)) return false;
    const stats = reachableEntry(path);
    const own = isFolder ? this.#folder(path) : this.#folder(dirname(path));
    if (own.isPrecious || !(own.isIgnored || (!isFolder && matches(own, path, isFolder !== false && !stats))))
      return false;
    if (this.#tracked.has(path) || this.#policy.path("read", path, isFolder).verdict !== "allow") return false;
    const mayBeDatabase = stats?.isFile() && stats.size > 0 && stats.size % SQLITE_PAGE === 0;
    return isFolder === true || !(DATABASE_FILE.test(path) || (mayBeDatabase && isDatabase(path)));
  }

  #folder(path: string): Folder {
    const known = this.#folders.get(path);
    if (known) return known;
    const { root, sharedFolder } = this.#repository as Repository;
    const above = path === root ? undefined : this.#folder(dirname(path));
    const general = [join(this.#policy.home, ".config/git/ignore"), join(sharedFolder, "info/exclude")];
    const files = [...(above ? [] : general), join(path, ".gitignore")];
    const isIgnoredWhole = above !== undefined && (above.isIgnored || matches(above, path, true));
    const texts = isIgnoredWhole ? [] : files.map((file) => this.#textsOf(file));
    const version = (index: 0 | 1): Ignores =>
      withIgnoreText(path, texts.map((each) => each[index]).join("\n"), above?.versions[index] ?? []);
    const isPrecious =
      above !== undefined &&
      (above.isPrecious ||
        path.endsWith("/.git") ||
        reachableEntry(`${path}/.git`) !== undefined ||
        isDataFolder(path));
    const folder = { isPrecious, versions: [version(0), version(1)], isIgnored: isIgnoredWhole } as const;
    this.#folders.set(path, folder);
    return folder;
  }

  /** An agent must not gain a delete by adding a line to an ignore file. */
  #textsOf(file: string): [now: string, before: string] {
    const stats = reachableEntry(file);
    const now = (stats?.isFile() && unlessThrown(() => readFileSync(onDisk(file), "utf8"))) || "";
    const since = Date.now() - SETTLES_MS;
    if (!stats || stats.ctimeMs < since) return [now, now];
    let [before, seen] = [this.#isInHand(file) ? "" : now, 0];
    for (const { call, isUndone } of history(this.#stateFolder, { withGit: true })) {
      if (call.time < since || ++seen > MOST_CALLS) break;
      const change = !isUndone && call.agent !== PERSON && call.changes.find(({ path }) => isWithin(file, path));
      if (!change) continue;
      const version = change.before.find(({ path }) => path === file);
      if (version || change.path === file)
        before = (version && unlessThrown(() => this.#undo().objects.read(version).toString())) ?? "";
    }
    return [now, before];
  }
}

function matches({ versions }: Folder, path: string, isFolder: boolean): boolean {
  return versions.every((ignores) => isIgnored(path, isFolder, ignores) === true);
}
