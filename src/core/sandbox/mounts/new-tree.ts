import { readFileSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { CommittedContent } from "../../git/committed.ts";
import { effectOfSetting, isGitSetting, isInertHook, locateInGit, ordinaryWrite } from "../../git/folder.ts";
import { isIdleHookFolder, usualHookFolderOf } from "../../git/hooks.ts";
import type { Effect } from "../../model/effect.ts";
import type { Permit } from "../../model/gate.ts";
import { isWithin, selfAndAbove } from "../../model/paths.ts";
import { entryAt, haveSameContent } from "../../os/entries.ts";
import { onDisk } from "../../os/file-name.ts";
import type { Policy } from "../../policy/policy.ts";

const LARGEST_SETTING = 8 << 20;

/**
 * Judges the entries of a tree that a command made in a private folder, as they are moved to the host at `root`. Like
 * the supervisor it goes by content, so that a new clone or worktree keeps its `.git` and the project's settings.
 */
export class NewTree {
  readonly #root: string;
  readonly #permit: Permit;
  readonly #policy: Policy;
  readonly #committed = new CommittedContent(Date.now());

  constructor(root: string, permit: Permit, policy: Policy) {
    this.#root = root;
    this.#permit = permit;
    this.#policy = policy;
  }

  /** `from` is where the entry for `path` lies now. */
  admits(path: string, from: string, stats: Stats): boolean {
    const isFolder = stats.isDirectory();
    const isPlainFile = stats.isFile() && stats.size <= LARGEST_SETTING;
    // A link in a git folder would let a later write to a harmless name land on the config or a hook.
    if (
      stats.isSymbolicLink() &&
      locateInGit(path) &&
      !this.#covers({ op: "write", target: `${locateInGit(path)?.folder}/config` })
    )
      return false;
    if (this.#permit.covers("write", path, isFolder)) return true;
    if (isGitSetting(path))
      return isPlainFile && this.#covers(effectOfSetting(path, undefined, readFileSync(onDisk(from))));
    if (locateInGit(path)) return isInertHook(path, isFolder) && this.#covers(ordinaryWrite(path));

    const { rule } = this.#policy.path("write", path, isFolder);
    const checkout = [...selfAndAbove(dirname(path))].find(
      (folder) => isWithin(folder, this.#root) && entryAt(`${from.slice(0, folder.length - path.length)}/.git`),
    );
    if (!checkout) return false;
    const hooks = rule?.match === "extensions" ? usualHookFolderOf(path) : undefined;
    if (hooks && isIdleHookFolder(hooks, this.#policy.home)) return true;
    const original = this.#policy.project + path.slice(checkout.length);
    const own = entryAt(original);
    const isSecret = this.#policy.path("read", original, isFolder).verdict !== "allow";
    if (isFolder) return own?.isDirectory() === true && (rule?.builtIn === true || isSecret);
    if (!isPlainFile || !(rule?.builtIn || isSecret)) return false;
    // A policy counts only once it is trusted, and a secret that is committed is in the new tree's history anyway.
    const mayDiffer = isSecret || path.endsWith("/ambit.yaml");
    if (mayDiffer && this.#committed.has(`${this.#policy.project}/.git`, readFileSync(onDisk(from)))) return true;
    // Comparing a secret would tell the command whether it had guessed right.
    return !isSecret && own !== undefined && haveSameContent(from, stats, original, own);
  }

  #covers({ op, target }: Effect): boolean {
    return op === "write" && this.#permit.covers(op, target, false);
  }
}
