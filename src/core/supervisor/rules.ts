import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { withAnswers } from "../decide/approved.ts";
import { assess } from "../decide/assess.ts";
import type { Finding } from "../decide/finding.ts";
import { HardLinks } from "../decide/hard-links.ts";
import { IgnoredFiles } from "../decide/ignored-files.ts";
import { isGitObject, isGitSetting, isInertHook, locateInGit, ordinaryWrite, protectedWrite } from "../git/folder.ts";
import { isIdleHookFolder, usualHookFolderOf } from "../git/hooks.ts";
import type { Effect } from "../model/effect.ts";
import { unlessThrown } from "../model/errors.ts";
import { PATH_OPERATIONS, type PathOperation } from "../model/operation.ts";
import { startingFrom } from "../model/paths.ts";
import { haveSameContent, reachableEntry } from "../os/entries.ts";
import { realPath } from "../os/resolve.ts";
import type { Policy } from "../policy/policy.ts";
import { bannedBehindLinks } from "../secrets/behind-links.ts";
import type { Caller } from "./caller.ts";
import type { SupervisedCommand } from "./command.ts";
import { failure } from "./kernel/libc.ts";
import type { Entry } from "./lookup.ts";

const IGNORES_HOLD_MS = 5000;
const UNSEEN = "The command could not see this file, and would replace it.";

/** Decides the changes of one command. Each `need…` returns if the change may be made, and throws otherwise. */
export class Rules {
  readonly #command: SupervisedCommand;
  readonly #policy: Policy;
  #hardLinks: HardLinks | undefined;
  #ignored: { readonly files: IgnoredFiles; readonly until: number } | undefined;
  /** One system call asks about its path several times. */
  #lastWritable = "";

  constructor(command: SupervisedCommand, policy: Policy) {
    this.#command = command;
    this.#policy = policy;
  }

  /** Without the pipeline, which is how nearly every change passes. */
  allows(op: PathOperation, path: string, isFolder: boolean): boolean {
    const isFileWrite = op === "write" && !isFolder;
    if (isFileWrite && path === this.#lastWritable) return true;
    const { verdict, rule } = this.#policy.path(op, path, isFolder);
    if (isFileWrite && rule?.presumed) return this.#command.secrets.isWritable(path);
    const isAllowed = verdict === "allow";
    if (isAllowed && isFileWrite) this.#lastWritable = path;
    return isAllowed || (op === "write" && verdict === "ask" && this.#command.servesApprovedWrite(path, isFolder));
  }

  /** The findings that the pipeline's own assessment does not allow, given the approved grants. */
  refused(effects: readonly Effect[]): Finding[] {
    const { changes, grants, order } = this.#command;
    const circumstances = {
      cwd: "/",
      resolved: true,
      sandbox: true,
      wasCreated: (path: string) => changes.isCreated(path),
      isIgnored: (path: string, isFolder: boolean | undefined) => this.#isIgnored(path, isFolder),
      bannedBehindLinks: () => bannedBehindLinks(this.#policy.project, order.stateFolder),
      isOwnServer: () => false,
    };
    const open = assess(effects, this.#policy, circumstances).findings.filter(
      (finding) => finding.ruling.verdict !== "allow" && !this.#isIdleHook(finding),
    );
    return open.length === 0
      ? open
      : withAnswers(open, grants, this.#policy, { ...order.label, stateFolder: order.stateFolder }).filter(
          ({ ruling }) => ruling.verdict !== "allow",
        );
  }

  need(effects: readonly Effect[]): void {
    if (this.refused(effects).length > 0) this.#command.ask(effects);
  }

  mayWrite(path: string, isFolder: boolean): boolean {
    return this.allows("write", path, isFolder) || this.refused([writeOf(path, isFolder)]).length === 0;
  }

  bansWrite(path: string, isFolder: boolean): boolean {
    return (
      this.#policy.path("write", path, isFolder).verdict === "deny" &&
      !this.allows("write", path, isFolder) &&
      !this.isJudgedByContent(path) &&
      !isInertHook(path, isFolder) &&
      !(isFolder ? this.#command.hooks.takesFolder(path) : this.#command.hooks.takes(path))
    );
  }

  /** Where the policy lets git's config be written, as in the temp folder, there is nothing to judge. */
  isJudgedByContent(path: string): boolean {
    return isGitSetting(path) && this.#isGuardedGit(path);
  }

  needWrite(path: string, isFolder: boolean): void {
    if (!isFolder && this.isJudgedByContent(path)) this.need([protectedWrite(path)]);
    else if (!this.allows("write", path, isFolder)) this.need([writeOf(path, isFolder)]);
  }

  /** An empty folder changes no setting, and git cannot check a protected file out without it. */
  needFolder(path: string, caller: Caller): void {
    if (this.allows("write", path, true) || this.#command.hooks.takesFolder(path)) return;
    const isForCheckout =
      this.#command.isInCall &&
      this.#policy.path("write", path, true).rule?.builtIn &&
      !locateInGit(path) &&
      caller.isGit;
    if (!isForCheckout || this.#policy.path("read", path, true).verdict !== "allow") this.needWrite(path, true);
  }

  /** A command that sees an empty mask must not save its edit of that over the real file. */
  needReadable(path: string, isReplaced: boolean): void {
    const { secrets, changes, order } = this.#command;
    if (changes.isOwn(path) || secrets.isReadable(path) || (isReplaced && order.replaced.includes(path))) return;
    this.need([
      isReplaced ? { op: "unknown", target: path, why: UNSEEN, alwaysAsk: true } : { op: "read", target: path },
    ]);
  }

  needReplace(target: Entry, source: Entry): void {
    const [old, next] = [target.stats as Stats, source.stats as Stats];
    if (!old.isDirectory()) this.needReadable(target.path, true);
    // Git never changes an object, so other content destroys it.
    const destroys =
      isGitObject(target.path) &&
      !this.#command.changes.isOwn(target.path, old) &&
      !haveSameContent(target.pinned, old, source.pinned, next);
    if (destroys) this.need([{ op: "delete", target: target.path }]);
  }

  /** In the sandbox a symlink opens nothing. Outside, it could lead a person's program to a secret, or move a rule. */
  needSymlink(path: string, text: string): void {
    // `git init` creates one to test whether the file system supports symlinks.
    if (!(text === "testing" && /\/t\w{6}$/.test(path))) this.#needOutsideGit(path);
    this.needWrite(path, false);
    const { rule } = this.#policy.path(
      "read",
      unlessThrown(() => realPath(startingFrom(dirname(path), text))) ?? path,
      undefined,
    );
    const carriesRule = PATH_OPERATIONS.some((op) => this.#policy.grantedRootsWithin(op, path).length > 0);
    const isSecretName = this.#policy.path("write", path, false).rule?.presumed;
    if (carriesRule || isSecretName || (rule && rule.verdict !== "allow"))
      this.need([{ op: "symlink", from: text, target: path }]);
  }

  /** True if the transfer is also a provisional delete, which no rule allows. */
  needTransfer(op: "move" | "link", { path: from, stats }: Entry, to: string, caller?: Caller): boolean {
    const isFolder = stats?.isDirectory() === true;
    this.#hardLinks = undefined;
    if (stats?.isSymbolicLink() || (isFolder && !locateInGit(from))) this.#needOutsideGit(to);
    if (!isFolder) this.needWrite(to, false);
    if (this.#command.order.linkedSecrets.includes(from)) throw failure("EACCES");
    const isOwn = stats?.isFile() && this.#command.changes.isOwn(from, stats) && this.allows("write", from, false);
    const linked = op === "link" ? [from, to] : stats?.nlink === 1 ? [] : [to];
    if (isOwn && !linked.some((path) => this.#policy.path("write", path, false).rule?.presumed)) return false;
    const effects: Effect[] = [{ op, from, target: to }];
    const refused = this.refused(effects).filter(
      ({ op, target }) => !(op === "delete" && caller && this.#command.deletes.isUpkeep(target, isFolder, caller)),
    );
    if (refused.some((finding) => finding.op !== "delete" || !this.#command.isInCall)) this.#command.ask(effects);
    this.#command.secrets.noteArrival(to);
    return refused.length > 0;
  }

  /** All names of a hard-linked file, or `undefined` if some are not in the project. */
  namesOf(path: string, stats: Stats): readonly string[] | undefined {
    this.#hardLinks ??= new HardLinks();
    const names = this.#hardLinks
      .namesOf(path, stats, this.#policy.project)
      .filter((name) => reachableEntry(name)?.ino === stats.ino);
    return names.length >= stats.nlink ? names : undefined;
  }

  /** What needs a person is the setting that would make git run these files. */
  #isIdleHook({ op, target, ruling: { verdict, rule } }: Finding): boolean {
    const folder = op === "write" && verdict === "ask" && rule?.builtIn ? usualHookFolderOf(target) : undefined;
    return folder !== undefined && isIdleHookFolder(folder, this.#policy.home) && this.mayWrite(dirname(folder), true);
  }

  #isIgnored(path: string, isFolder: boolean | undefined): boolean {
    const { project, order } = this.#command;
    if (!this.#ignored || performance.now() > this.#ignored.until) {
      const files = new IgnoredFiles(
        this.#policy,
        order.stateFolder,
        () => project.undo,
        (file) => this.#command.changes.covers(file),
      );
      this.#ignored = { files, until: performance.now() + IGNORES_HOLD_MS };
    }
    return this.#ignored.files.has(path, isFolder);
  }

  #isGuardedGit(path: string): boolean {
    return !this.allows("write", protectedWrite(path).target, false);
  }

  /** A link in a git folder would let a later write to a harmless name land on the config or a hook. */
  #needOutsideGit(path: string): void {
    if ((path.endsWith("/.git") || locateInGit(path)) && this.#isGuardedGit(path)) this.need([protectedWrite(path)]);
  }
}

export function writeOf(path: string, folder: boolean): Effect {
  return isInertHook(path, folder) ? ordinaryWrite(path) : { op: "write", target: path, onLink: true, folder };
}
