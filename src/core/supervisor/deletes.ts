import { readFileSync, readlinkSync } from "node:fs";
import { dirname } from "node:path";
import { CommittedContent } from "../git/committed.ts";
import { locateInGit, ordinaryWrite, roleOf } from "../git/folder.ts";
import type { Effect } from "../model/effect.ts";
import { isWithin, selfAndAbove } from "../model/paths.ts";
import { reachableEntry } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { CREATED } from "../policy/placeholders.ts";
import type { Policy } from "../policy/policy.ts";
import { dataFolderOf } from "../undo/data-folder.ts";
import { databaseOf, isDatabaseSideFile } from "../undo/database.ts";
import type { Caller } from "./caller.ts";
import type { SupervisedCommand } from "./command.ts";
import type { Entry } from "./lookup.ts";
import type { Rules } from "./rules.ts";

/**
 * How a delete proceeds. `housekeeping` loses nothing, so nothing is saved. `provisional` is made now and judged when
 * the call ends. `deferred` is reported as made, but waits for a person. So does `hook`, apart from the call's other changes.
 */
export type Deletion = "allowed" | "housekeeping" | "provisional" | "deferred" | "hook";

/** SQLite deletes a log once its rows are in the database, which it then has open. A clean-up script does not. */
function isSpentSideFile({ path, stats }: Entry, caller: Caller): boolean {
  return !stats?.size || path.endsWith("-shm") || caller.mayHaveOpen(databaseOf(path) as string);
}

/** Decides the deletes of one command. `need` says how one proceeds, and throws if it may not. */
export class Deletes {
  readonly #command: SupervisedCommand;
  readonly #rules: Rules;
  readonly #policy: Policy;
  readonly #committed = new CommittedContent(Date.now());

  constructor(command: SupervisedCommand, policy: Policy) {
    this.#command = command;
    this.#rules = command.rules;
    this.#policy = policy;
  }

  need(entry: Entry, caller: Caller): Deletion {
    const { path, stats } = entry;
    const { changes, isInCall } = this.#command;
    const isFolder = stats?.isDirectory() === true;
    if (changes.isOwn(path, stats)) return "allowed";
    const isSideFile = isDatabaseSideFile(path) && changes.originOf(path) === path;
    const losesRows = isSideFile && !isSpentSideFile(entry, caller);
    const holdsNothing = stats?.isSocket() || stats?.isFIFO() || (isSideFile && !losesRows);
    if (holdsNothing && this.#rules.mayWrite(path, false)) return "housekeeping";
    if (!isFolder && this.#command.hooks.takesDelete(path) && !caller.isGit) return "hook";
    const inGit = this.#deletionInGit(path, isFolder, caller);
    if (inGit) return inGit;
    const effects: Effect[] = [{ op: "delete", target: path, folder: isFolder }];
    if (this.#rules.allows("delete", path, isFolder)) return "allowed";
    const ruling = this.#policy.path(
      "delete",
      path,
      isFolder,
      this.#policy.tracksCreated && changes.isCreated(path, stats) ? CREATED : undefined,
    );
    if (ruling.verdict === "allow" || this.#rules.refused(effects).length === 0) return "allowed";
    if (this.isUpkeep(path, isFolder, caller)) return "allowed";

    // git, tar and generators replace a file by deleting it first. Undo never puts a database's log back alone,
    // so that delete cannot be made for now and taken back later.
    const isReplaceable =
      !losesRows &&
      !ruling.rule?.builtIn &&
      (this.#rules.mayWrite(path, isFolder) || this.#policy.path("write", path, isFolder).rule?.builtIn);
    if (isInCall && (isReplaceable || this.#isCommittedSecret(entry, caller))) return "provisional";
    if (isInCall && !locateInGit(path) && caller.isGit) return "deferred";
    if (!isReplaceable || !this.#losesNothing(entry, caller)) this.#command.ask(effects);
    return "allowed";
  }

  /**
   * A database server deletes files in its data folder as it runs, and is damaged if that fails or is taken back.
   * A program that poses as one gains little: it may overwrite these files anyway, and undo keeps them either way.
   */
  isUpkeep(path: string, isFolder: boolean, caller: Caller): boolean {
    const folder = dataFolderOf(caller.program, selfAndAbove(dirname(path)));
    return (
      folder !== undefined &&
      !isWithin(this.#policy.project, folder) &&
      !this.#policy.path("delete", path, isFolder).rule &&
      this.#rules.mayWrite(folder, true) &&
      this.#rules.mayWrite(path, isFolder)
    );
  }

  #deletionInGit(path: string, isFolder: boolean, caller: Caller): Deletion | undefined {
    const place = locateInGit(path);
    if (!place || this.#rules.refused([ordinaryWrite(path)]).length > 0) return undefined;
    const role = roleOf(place);
    if (role === "passing") return this.#rules.mayWrite(path, isFolder) ? "allowed" : undefined;
    if (role === "other" || !caller.isGit) return undefined;
    const { changes, order } = this.#command;
    if (role === "object") return isFolder || changes.hasRewritten("pack") ? "housekeeping" : undefined;
    return isFolder || order.removesRefs || changes.hasRewritten("refs") ? "allowed" : undefined;
  }

  /** Git may switch a banned file to another branch's version, if it can bring this one back. */
  #isCommittedSecret(entry: Entry, caller: Caller): boolean {
    const { path, stats } = entry;
    return (
      this.#policy.path("write", path, false).rule?.presumed === true &&
      this.#policy.unpresumed("write", path).verdict === "allow" &&
      stats?.isFile() === true &&
      caller.isGit &&
      this.#losesNothing(entry, caller)
    );
  }

  /** A job may delete the backup of a file that it has replaced, and git may delete files that it can restore. */
  #losesNothing({ path, pinned, stats }: Entry, caller: Caller): boolean {
    const origin = this.#command.changes.originOf(path);
    if (origin !== path && reachableEntry(origin)) return true;
    if (!caller.isGit || stats?.isDirectory()) return caller.isGit;
    return this.#committed.has(
      path,
      stats?.isSymbolicLink() ? readlinkSync(onDisk(pinned), "buffer") : readFileSync(onDisk(pinned)),
    );
  }
}
