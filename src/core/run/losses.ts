import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Pipeline } from "../gate/pipeline.ts";
import { CommittedContent } from "../git/committed.ts";
import { revertedAmong } from "../git/reverted.ts";
import { callOf } from "../held/approve.ts";
import type { Effect } from "../model/effect.ts";
import { fileUnder } from "../model/lists.ts";
import { selfAndAbove } from "../model/paths.ts";
import { digestOf, reachableEntry, readLink } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { realPath } from "../os/resolve.ts";
import type { Report } from "../supervisor/protocol.ts";
import { history } from "../undo/history.ts";
import { isSameStamp, type KeptCall, type Version } from "../undo/kept.ts";

/** How far back a session's own edits are looked for, and how long after its call a host's write may land. */
const [MOST_CALLS, LANDS_WITHIN_MS] = [2000, 5000];

/** Finds the content that a call destroyed without a rule or approval. `call` is its undo record. */
export class Losses {
  readonly #call: KeptCall;
  readonly #report: Report;
  readonly #pipeline: Pipeline;
  readonly #committed: CommittedContent;
  readonly #versions: ReadonlyMap<string, Version>;
  /** The files that the call wrote, by size, and by digest once a lost file of that size is looked for. */
  readonly #written = new Map<number | string, string[]>();

  constructor(call: KeptCall, report: Report, pipeline: Pipeline) {
    this.#call = call;
    this.#report = report;
    this.#pipeline = pipeline;
    this.#committed = new CommittedContent(call.time, { hasCommandEnded: true });
    this.#versions = new Map(call.changes.flatMap(({ before }) => before.map((version) => [version.path, version])));
    for (const [index, { path }] of call.changes.entries()) {
      const left = call.seal?.left[index];
      if (left && left.kind !== "folder") fileUnder(this.#written, left.size, path);
    }
  }

  /** By path, the effect that needs a person. */
  find(): Map<string, Effect> {
    const isFolder = (path: string): boolean => this.#versions.get(path)?.kind === "folder";
    const missing = this.#report.provisional
      .filter(({ path }) => !reachableEntry(path) || realPath(dirname(path)) !== dirname(path))
      // A file that was moved and then replaced is reported whatever the rules say.
      .filter(({ path }) => this.#pipeline.policy.path("delete", path, isFolder(path)).verdict !== "allow");
    const lost = new Map<string, Effect>();
    for (const { path, byGit } of missing.filter((each) => !isFolder(each.path))) {
      const effect = this.#effectOfDelete(path, byGit);
      if (effect && (effect.op === "delete" || !this.#allows(effect))) lost.set(path, effect);
    }
    // A folder is judged by the files that it contained.
    const emptied = new Set([...this.#versions.keys()].map(dirname));
    const aboveLost = new Set([...lost.keys()].flatMap((path) => [...selfAndAbove(dirname(path))]));
    for (const { path, byGit } of missing.filter((each) => isFolder(each.path))) {
      const isLost = aboveLost.has(path) || (!byGit && !emptied.has(path));
      if (isLost) lost.set(path, deleteOf(path));
    }
    for (const path of this.#discarded()) lost.set(path, deleteOf(path));
    return lost;
  }

  #effectOfDelete(path: string, byGit: boolean): Effect | undefined {
    const version = this.#versions.get(path);
    // No old version was saved, which a person has already approved.
    if (!version) return undefined;
    const content = this.#pipeline.undo.objects.read(version);
    // A worktree that git has removed has no repository above it any more, and its `.git` only pointed to one.
    const isInGit = (beside: string): boolean => this.#committed.has(beside, content);
    if (byGit && (path.endsWith("/.git") || isInGit(path) || isInGit(`${this.#call.project}/.git`))) return undefined;
    const target = this.#copyOf(content);
    if (target) this.#pipeline.created.disown([target]);
    return target ? { op: "move", from: path, target } : deleteOf(path);
  }

  /** A delete and an identical new file are a move. Each new file accounts for one. */
  #copyOf(content: Buffer): string | undefined {
    for (const path of this.#written.get(content.length)?.splice(0) ?? []) {
      const stats = reachableEntry(path);
      const isOld = stats && this.#versions.has(path) && stats.mtimeMs === this.#versions.get(path)?.modified;
      if (stats?.isSymbolicLink()) fileUnder(this.#written, digestOf([readLink(path)]), path);
      else if (stats?.isFile() && stats.mode & 0o400 && !isOld)
        fileUnder(this.#written, digestOf([readFileSync(onDisk(path))]), path);
    }
    return this.#written.get(digestOf([content]))?.pop();
  }

  /** Turning somebody else's uncommitted work back into its committed content is a delete. */
  #discarded(): string[] {
    const { undo } = this.#pipeline;
    const overwritten = [...this.#versions.values()].filter(
      ({ path, kind }) => kind === "file" && !undo.scope.isOutput(path) && reachableEntry(path)?.isFile(),
    );
    return revertedAmong(
      overwritten.map(({ path }) => path),
      (log) => this.#versions.get(log)?.size,
    ).filter((path) => {
      const version = this.#versions.get(path) as Version;
      const content = undo.objects.read(version);
      return (
        !this.#allows(deleteOf(path)) &&
        !content.equals(readFileSync(onDisk(path))) &&
        !this.#committed.has(path, content) &&
        !this.#isSessionsWork(version)
      );
    });
  }

  /** Whether this session alone derived a version from committed content. */
  #isSessionsWork(newest: Version): boolean {
    let [version, seen] = [newest, 0];
    for (const { call } of history(this.#pipeline.stateFolder)) {
      if (++seen > MOST_CALLS) break;
      const index =
        call.id === this.#call.id || call.session !== this.#call.session
          ? -1
          : call.changes.findIndex(({ path }) => path === newest.path);
      if (index < 0) continue;
      const [left, before] = [call.seal?.left[index], call.changes[index]?.before[0]];
      const isItsWork = left
        ? isSameStamp(left, version)
        : Math.abs(version.modified - (call.fileTime ?? call.time)) < LANDS_WITHIN_MS;
      if (!isItsWork || !before) return isItsWork;
      if (this.#committed.has(before.path, this.#pipeline.undo.objects.read(before))) return true;
      version = before;
    }
    return false;
  }

  #allows(effect: Effect): boolean {
    return (
      this.#pipeline.check(callOf(this.#call.project, [effect]), { grants: this.#report.grants, resolved: true })
        .verdict === "allow"
    );
  }
}

function deleteOf(target: string): Effect {
  return { op: "delete", target, reach: "tree" };
}
