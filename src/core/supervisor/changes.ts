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

/** Where an entry's content came from. It follows the content through renames. */
interface Lineage {
  /** The path that the content had, or replaces, from before the call. None if the call created it. */
  readonly origin: string | undefined;
  /** It counts among the files that the session made. */
  readonly isCreated: boolean;
}

interface Touched extends Lineage {
  /** The file's state after the command closed it. Any other state is somebody else's work. */
  left?: string;
  isNoted?: boolean;
}

/** One entry of a tree that is renamed. With `deleter`, the move is also a provisional delete. */
export interface Move {
  readonly from: string;
  readonly to: string;
  readonly deleter?: Pick<Caller, "isGit">;
}

/** The changes that one call has made to the tree so far. Each is reported here just after it is made. */
export class Changes {
  readonly log: ChangeLog;
  readonly #project: Project;
  /** Existing entries that the call created, or whose old version is in the undo log. */
  readonly #touched = new Map<string, Touched>();
  /** Paths whose older entry is gone. An entry that takes its place does not count as new. */
  readonly #vacated = new Map<string, Lineage>();
  /** Paths that changed without an old version being saved. */
  readonly #unkept = new Set<string>();
  /** Paths whose final state is not in the undo log yet. */
  readonly #unsettled = new Set<string>();
  /** The provisional deletes by original path, each with whether git made it. */
  readonly #provisional = new Map<string, boolean>();
  readonly #rewritten = new Set<"pack" | "refs">();
  readonly #onChange: () => void;

  constructor(project: Project, log: ChangeLog, onChange: () => void) {
    this.#project = project;
    this.log = log;
    this.#onChange = onChange;
  }

  /** Whether undo needs no further version of an entry, because it is as the call itself left it. */
  covers(path: string, stats?: Stats): boolean {
    const touched = this.#touched.get(path);
    return (
      touched !== undefined &&
      (!touched.left || !stats || stats.isDirectory() || touched.left === contentIdentity(stats))
    );
  }

  /** Whether somebody else has changed a path after the call did. */
  isOvertaken(path: string): boolean {
    return this.#touched.has(path) || this.#vacated.has(path);
  }

  /** Whether the call created an entry, so that removing it loses nothing. */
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

  /** A file that git checks out in an existing repository does not count as created by the session. */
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

  /** Notes a change of timestamps or owner, which undo does not save. `stats` are from before the change. */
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

  /** Logs the state of each entry that the command no longer has open for writing. Returns whether any remain. */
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
      let stats = touched && (isLogged || isToNote) ? reachableEntry(path) : undefined;
      if (isLogged && stats?.isFile() && !open) {
        open = openFiles();
        // The command runs on meanwhile, so only a state read after the file was seen closed is final.
        stats = reachableEntry(path);
      }
      if (touched && stats && isToNote) {
        newlyCreated.set(path, stats);
        touched.isNoted = true;
      }
      if (isLogged && stats && open?.has(fileIdentity(stats))) continue;
      if (touched && stats) touched.left = contentIdentity(stats);
      if (isLogged && (stats || !touched)) this.log.left(path, stats);
      this.#unsettled.delete(path);
    }
    created.settle([...newlyCreated.keys()], (path) => newlyCreated.get(path));
    this.log.flush();
    return this.#unsettled.size > 0;
  }

  /** Logs the state of every entry, as the call ends. Returns whether some are still open, to be logged again later. */
  settleAll(openFiles: () => ReadonlySet<string>): boolean {
    const open = this.settle(openFiles) ? [...this.#unsettled] : [];
    if (open.length > 0) this.settle(() => new Set());
    for (const path of open) this.#unsettle(path);
    return open.length > 0;
  }

  summary(): Pick<Report, "changed" | "count" | "provisional"> {
    const all = new Set([...this.#touched.keys(), ...this.#vacated.keys(), ...this.#unkept]);
    const outermost = new Set(
      [...all].filter((path) => !all.has(dirname(path))).map((path) => locateInGit(path)?.folder ?? path),
    );
    const folders = new Set(Array.from(all, (path) => dirname(path)));
    const present = new Set(Array.from(this.#touched.values(), ({ origin }) => origin));
    return {
      changed: [...outermost],
      count: [...all].filter((path) => !locateInGit(path) && !folders.has(path)).length,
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
