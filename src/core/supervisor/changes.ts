import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { locateInGit } from "../git/folder.ts";
import { selfAndAbove } from "../model/paths.ts";
import { reachableEntry } from "../os/entries.ts";
import { contentIdentity, fileIdentity } from "../os/identity.ts";
import type { ChangeLog } from "../undo/change-log.ts";
import { isDatabaseSideFile } from "../undo/database.ts";
import type { Caller } from "./caller.ts";
import type { Project } from "./projects.ts";
import type { Report } from "./protocol.ts";

/** Whose content an entry holds. It follows the content through renames. */
interface Lineage {
  /** The path that it had, or replaces, from before the call. None if the call made it from nothing. */
  readonly origin: string | undefined;
  /** It counts among the files that the session made. */
  readonly isCreated: boolean;
}

interface Touched extends Lineage {
  /** Its state once the command had closed it. Any other is somebody else's work. */
  left?: string;
  isNoted?: boolean;
}

/** One entry of a tree that is renamed. With `deleter`, the move is also a provisional delete. */
export interface Move {
  readonly from: string;
  readonly to: string;
  readonly deleter?: Pick<Caller, "isGit">;
}

/** What one call of a command has done to the tree so far. It is told of each change just after it was made. */
export class Changes {
  readonly log: ChangeLog;
  readonly #project: Project;
  /** The entries that are there and that the call made, or whose old version is in the log. */
  readonly #touched = new Map<string, Touched>();
  /** Where something older was, and is gone. What takes its place is no new file. */
  readonly #vacated = new Map<string, Lineage>();
  /** Changed, but not kept. */
  readonly #unkept = new Set<string>();
  /** Their last state is not in the log yet. */
  readonly #unsettled = new Set<string>();
  /** By origin, whether git was the deleter. */
  readonly #provisional = new Map<string, boolean>();
  readonly #rewritten = new Set<"pack" | "refs">();
  readonly #onChange: () => void;

  constructor(project: Project, log: ChangeLog, onChange: () => void) {
    this.#project = project;
    this.log = log;
    this.#onChange = onChange;
  }

  /** Whether undo needs nothing more of an entry: it is as the call itself left it. */
  covers(path: string, stats?: Stats): boolean {
    const touched = this.#touched.get(path);
    return (
      touched !== undefined &&
      (!touched.left || !stats || stats.isDirectory() || touched.left === contentIdentity(stats))
    );
  }

  /** Whether somebody else has put something where the call had already been at work. */
  isOvertaken(path: string): boolean {
    return this.#touched.has(path) || this.#vacated.has(path);
  }

  /** Whether the call made an entry from nothing, so that nothing is lost with it. */
  isOwn(path: string, stats?: Stats): boolean {
    return this.covers(path, stats) && this.#touched.get(path)?.origin === undefined;
  }

  isCreated(path: string, stats?: Stats): boolean {
    return this.covers(path, stats)
      ? this.#touched.get(path)?.isCreated === true
      : this.#project.created.has(path, stats);
  }

  originOf(path: string): string {
    return this.#touched.get(path)?.origin ?? path;
  }

  /** Whether git has packed objects or refs, after which it deletes the loose ones. */
  hasRewritten(what: "pack" | "refs"): boolean {
    return this.#rewritten.has(what);
  }

  /** The entry's old version is in the log. */
  kept(path: string, stats: Stats): void {
    this.#touched.set(path, { origin: path, isCreated: this.#project.created.has(path, stats) });
    this.#unsettle(path);
  }

  /** The clone or worktree that holds a path, if the call made it. */
  checkoutAround(path: string): string | undefined {
    return [...selfAndAbove(dirname(path))].find((folder) => this.isOwn(`${folder}/.git`));
  }

  /** What git checks out in an older repository is not the session's own. */
  created(path: string, caller: Pick<Caller, "isGit">): void {
    const isCreated =
      this.#project.policy.tracksCreated &&
      (!caller.isGit || path.endsWith("/.git") || this.checkoutAround(path) !== undefined);
    this.#arrive(path, this.#vacated.get(path) ?? { origin: undefined, isCreated });
    if (path.endsWith("/.git") && this.isOwn(dirname(path)))
      this.#arrive(dirname(path), { origin: undefined, isCreated });
  }

  changed(path: string): void {
    if (this.#touched.has(path)) this.#unsettle(path);
    else this.#unkept.add(path);
  }

  /** Its times or its owner changed, which undo does not keep. `stats` are from before. */
  touched(path: string, stats: Stats): void {
    if (this.covers(path, stats)) this.#unsettle(path);
  }

  deleted(path: string, provisionallyBy?: Pick<Caller, "isGit">): void {
    const { origin = path } = this.#leave(path) ?? {};
    if (provisionallyBy) this.#provisional.set(origin, provisionallyBy.isGit);
  }

  moved(moves: readonly Move[]): void {
    const lineages = moves.map(({ from }) => this.#leave(from));
    for (const [index, { to, deleter }] of moves.entries()) {
      const [moved, replaced] = [lineages[index], this.#leave(to)];
      // Content that was moved here and is now overwritten is as good as deleted.
      if (replaced?.origin && replaced.origin !== to) this.#provisional.set(replaced.origin, false);
      if (moved?.origin && deleter) this.#provisional.set(moved.origin, deleter.isGit);
      if (!moved) this.#unkept.add(to);
      else if (!moved.origin) this.#arrive(to, this.#vacated.get(to) ?? moved);
      else this.#arrive(to, deleter ? { origin: to, isCreated: moved.isCreated } : moved);
    }
  }

  /** Logs the state of each entry that the command no longer writes to. Says whether any are left. */
  settle(openFiles: () => ReadonlySet<string>): boolean {
    const { policy, undo, created } = this.#project;
    const newlyCreated = new Map<string, Stats>();
    let open: ReadonlySet<string> | undefined;
    for (const path of this.#unsettled) {
      const touched = this.#touched.get(path);
      const isLogged =
        this.log.has(path) || (touched !== undefined && !undo.scope.isRegenerable(path) && this.#isRemovable(path));
      const isToNote =
        touched?.isCreated && !touched.isNoted && policy.path("delete", path, undefined).verdict !== "allow";
      const stats = touched && (isLogged || isToNote) ? reachableEntry(path) : undefined;
      if (touched && stats && isToNote) {
        newlyCreated.set(path, stats);
        touched.isNoted = true;
      }
      if (isLogged && stats?.isFile()) open ??= openFiles();
      if (isLogged && stats && open?.has(fileIdentity(stats))) continue;
      if (touched && stats) touched.left = contentIdentity(stats);
      if (isLogged && (stats || !touched)) this.log.left(path, stats);
      this.#unsettled.delete(path);
    }
    created.settle([...newlyCreated.keys()], (path) => newlyCreated.get(path));
    this.log.flush();
    return this.#unsettled.size > 0;
  }

  summary(): Pick<Report, "changed" | "provisional"> {
    const all = new Set([...this.#touched.keys(), ...this.#vacated.keys(), ...this.#unkept]);
    const outermost = new Set(
      [...all].filter((path) => !all.has(dirname(path))).map((path) => locateInGit(path)?.folder ?? path),
    );
    const present = new Set(Array.from(this.#touched.values(), ({ origin }) => origin));
    return {
      changed: [...outermost],
      provisional: [...this.#provisional].flatMap(([path, byGit]) => (present.has(path) ? [] : { path, byGit })),
    };
  }

  /** Undo must not take a database's journal, nor an object for which git may have deleted its other copy. */
  #isRemovable(path: string): boolean {
    const place = locateInGit(path);
    return place?.inner.startsWith("objects/")
      ? this.isOwn(`${path.slice(0, -place.inner.length)}objects`)
      : !isDatabaseSideFile(path);
  }

  #arrive(path: string, { origin, isCreated }: Lineage): void {
    const inner = locateInGit(path)?.inner;
    if (inner?.startsWith("objects/pack/")) this.#rewritten.add("pack");
    if (inner === "packed-refs" || inner === "reftable/tables.list") this.#rewritten.add("refs");
    this.#touched.set(path, { origin, isCreated });
    this.#unsettle(path);
  }

  #leave(path: string): Lineage | undefined {
    const touched = this.#touched.get(path);
    this.#touched.delete(path);
    if (touched?.origin === path && !this.#vacated.has(path)) this.#vacated.set(path, touched);
    if (touched) this.#unsettle(path);
    else this.#unkept.add(path);
    return touched;
  }

  #unsettle(path: string): void {
    const touched = this.#touched.get(path);
    if (touched) touched.left = undefined;
    this.#unsettled.add(path);
    this.#onChange();
  }
}
