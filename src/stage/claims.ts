import { readlinkSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import type { Effect } from "../model/effect.ts";
import { isWithin } from "../model/paths.ts";
import { entryAt, haveSameContent, visitTree } from "../system/entries.ts";
import { type Change, entriesPut, removes, type Staged } from "./changes.ts";
import { GitCheckouts } from "./git/checkouts.ts";
import { GitFolders } from "./git/folder.ts";
import { Arrivals } from "./moves.ts";
import type { RunFacts, StagePipeline } from "./run.ts";
import type { StoredStage } from "./stage.ts";

/** An effect to judge, and the staged paths that stand or fall with it. */
export interface Claim {
  readonly effect: Effect;
  readonly paths: readonly string[];
  /** Only `ambit approve` can settle it, since whoever answers must be able to see the diff. */
  readonly needsReview?: true;
}

/** Says what a stage's changes do, in the terms that the policy speaks of. */
export function claimsOf(
  changes: readonly Change[],
  stage: StoredStage,
  run: RunFacts,
  pipeline: StagePipeline,
): Claim[] {
  const reader = new ClaimReader(changes, stage, run, pipeline);
  return changes.flatMap((change) => reader.claimsOf(change));
}

class ClaimReader {
  readonly #changes: readonly Change[];
  readonly #stage: StoredStage;
  readonly #run: RunFacts;
  readonly #pipeline: StagePipeline;
  readonly #git: GitFolders;
  readonly #checkouts: GitCheckouts;
  #arrivals: Arrivals | undefined;
  #pathsPut: ReadonlySet<string> | undefined;

  constructor(changes: readonly Change[], stage: StoredStage, run: RunFacts, pipeline: StagePipeline) {
    this.#changes = changes;
    this.#stage = stage;
    this.#run = run;
    this.#pipeline = pipeline;
    this.#git = new GitFolders(stage, changes);
    this.#checkouts = new GitCheckouts(changes, stage.git, pipeline.env);
  }

  claimsOf(change: Change): Claim[] {
    const claims = [
      ...this.#unseen(change),
      ...(change.was && removes(change) ? this.#removal(change.path, change.was) : []),
    ];
    if (change.kind === "delete") return claims;
    if (change.kind !== "put") return [claim(writeOf(change), change.path)];
    // A new folder is one effect, and only what in it is not plainly allowed is named as well.
    for (const entry of [change, ...change.inside]) {
      const isRoot = entry === change;
      const standIn = this.#git.effectOfPut(entry, isRoot ? change.was : undefined);
      if (standIn) claims.push(claim(standIn, entry.path));
      else if (isRoot || !this.#isPlain(entry)) claims.push(this.#put(entry));
    }
    return claims;
  }

  #put(entry: Staged): Claim {
    const { path, now } = entry;
    const ownCopy = this.#ownCopy(entry);
    if (ownCopy) return claim(ownCopy, path);
    if (this.#isSettings(path, now.isDirectory()) && this.#isCheckedOut(entry)) return settingsByGit(path, path);
    const effect = writeOf(entry);
    const mayCountAsOwn = effect.op === "write" && this.#pipeline.policy.tracksCreated && !this.#git.locate(path);
    return claim(
      mayCountAsOwn && !entryAt(path) && this.#checkouts.brought(path) ? { ...effect, restores: true } : effect,
      path,
    );
  }

  #isSettings(path: string, isFolder: boolean): boolean {
    const { rule } = this.#pipeline.policy.path("write", path, isFolder);
    return rule?.builtIn === true && rule.match === "settings";
  }

  /** A new folder of settings goes by the files in it. */
  #isCheckedOut(entry: Staged): boolean {
    if (!entry.now.isDirectory()) return this.#checkouts.broughtCommitted(entry);
    const files = [...entriesPut(this.#changes)].filter(
      ({ path, now }) => !now.isDirectory() && isWithin(path, entry.path),
    );
    return !entryAt(entry.path) && files.length > 0 && files.every((file) => this.#checkouts.broughtCommitted(file));
  }

  /** A new clone or worktree brings the project's own settings along. Unchanged, they move no bounds. */
  #ownCopy({ path, staged, now }: Staged): Effect | undefined {
    if (!this.#pipeline.policy.path("write", path, now.isDirectory()).rule?.builtIn) return undefined;
    let checkout = dirname(path);
    while (checkout !== "/" && !this.#puts(`${checkout}/.git`)) checkout = dirname(checkout);
    const original = this.#stage.project + path.slice(checkout.length);
    const was = checkout === "/" || entryAt(path) ? undefined : entryAt(original);
    const isSame =
      was && (was.isDirectory() ? now.isDirectory() : now.isFile() && haveSameContent(original, was, staged, now));
    return isSame ? { op: "write", target: checkout, folder: true } : undefined;
  }

  #puts(path: string): boolean {
    this.#pathsPut ??= new Set(Array.from(entriesPut(this.#changes), (entry) => entry.path));
    return this.#pathsPut.has(path);
  }

  #isPlain({ path, now }: Staged): boolean {
    const { policy } = this.#pipeline;
    const allows = (op: "write" | "delete"): boolean => policy.path(op, path, now.isDirectory()).verdict === "allow";
    // The pipeline must see each file that the session could delete only for having made it.
    return !now.isSymbolicLink() && allows("write") && (!policy.tracksCreated || allows("delete"));
  }

  #unseen({ kind, path, was }: Change): Claim[] {
    if (!was || kind === "mode" || this.#run.hidden.length === 0 || this.#run.replaced.includes(path)) return [];
    const hidden = this.#run.hidden.find((each) => isWithin(path, each) || isWithin(each, path));
    if (hidden === undefined || this.#pipeline.undo.scope.isRegenerable(hidden)) return [];
    const why = "The command could not see this file, and would replace or delete it.";
    return [claim({ op: "unknown", target: hidden, why, alwaysAsk: true }, path)];
  }

  #removal(path: string, was: Stats): Claim[] {
    const folder = was.isDirectory();
    const asWrite = claim({ op: "write", target: path, onLink: true, folder }, path);
    const asDelete = claim({ op: "delete", target: path, reach: "tree" }, path);
    if (this.#git.locate(path)) return [this.#git.isChurn(path) ? asWrite : asDelete];
    if (this.#pipeline.policy.path("delete", path, folder).verdict === "allow") return [asDelete];

    if (folder && this.#checkouts.isRemovedWorktree(path)) return [asWrite];
    const declared = this.#declaredTarget(path);
    if (declared) return [claim({ op: "move", from: path, target: declared }, path, declared)];
    const explained = this.#explainFiles(path);
    if (!explained) return [asDelete];
    const isByGit = explained.every(({ needsReview }) => needsReview);
    return isByGit ? explained : [asWrite, ...explained];
  }

  /** `mv a b && sed -i … b` is still a move, though the content differs. */
  #declaredTarget(path: string): string | undefined {
    const transfer = this.#run.transfers.find(({ from }) => from === path);
    return transfer && this.#puts(transfer.target) ? transfer.target : undefined;
  }

  /** Claims for each file of a tree that is gone, if every one of them moved or was taken away by git. */
  #explainFiles(root: string): Claim[] | undefined {
    const claims: Claim[] = [];
    let isExplained = true;
    visitTree(root, (path, stats) => {
      if (!isExplained || stats.isDirectory()) return isExplained;
      if (this.#checkouts.removed(path)) {
        const asWrite = claim({ op: "write", target: path, onLink: true }, root);
        return claims.push(this.#isSettings(path, false) ? settingsByGit(path, root) : asWrite);
      }
      this.#arrivals ??= new Arrivals(entriesPut(this.#changes));
      const target = this.#arrivals.claim(path, stats);
      if (target) claims.push(claim({ op: "move", from: path, target }, root, target));
      else isExplained = false;
      return true;
    });
    return isExplained && claims.length > 0 ? claims : undefined;
  }
}

function claim(effect: Effect, ...paths: string[]): Claim {
  return { effect, paths };
}

/** An agent cannot change its bounds, but a person can let it switch to a branch on which they differ. */
function settingsByGit(target: string, path: string): Claim {
  const why = "Git would change settings that bound agents. A changed policy also needs `ambit trust`.";
  return { effect: { op: "unknown", target, why, alwaysAsk: true }, paths: [path], needsReview: true };
}

function writeOf({ path, staged, now }: Staged): Effect {
  if (now.isSymbolicLink()) return { op: "symlink", from: readlinkSync(staged), target: path };
  return { op: "write", target: path, onLink: true, folder: now.isDirectory() };
}
