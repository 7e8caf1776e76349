import { closeSync, constants, fchmodSync, fstatSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { hooksPathChange } from "../git/config.ts";
import { findRepository } from "../git/finder.ts";
import { effectOfSetting, folderBehind, knownContentOf, locateInGit, ordinaryWrite } from "../git/folder.ts";
import type { Effect } from "../model/effect.ts";
import { messageOf } from "../model/errors.ts";
import { isWithin } from "../model/paths.ts";
import { entryAt } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { fileIdentity } from "../os/identity.ts";
import { checked } from "../os/native.ts";
import { descriptorPath, withPinnedUnchecked } from "../os/pinned.ts";
import { stampOf } from "../undo/kept.ts";
import type { Caller } from "./caller.ts";
import type { SupervisedCommand } from "./command.ts";
import { keep } from "./keep.ts";
import { failure, memfdCreate } from "./kernel/libc.ts";
import type { Entry } from "./lookup.ts";
import type { Deferred } from "./protocol.ts";
import { replaceUnchecked } from "./replace.ts";
import { writeOf } from "./rules.ts";

const { O_APPEND, O_RDWR, O_TRUNC, O_WRONLY } = constants;
const MFD_CLOEXEC = 1;
const [LARGEST_DRAFT, MOST_DRAFTS] = [8 << 20, 2000];
const ASTRAY = "It would make git obey the settings of another repository, which can run any program.";

/** An in-memory file, opened with `flags`. */
export function memoryFile(content: Buffer, flags: number): number {
  const descriptor = checked(memfdCreate("ambit", MFD_CLOEXEC));
  try {
    writeFileSync(descriptor, content);
    return openSync(descriptorPath(descriptor), flags & (O_WRONLY | O_RDWR | O_APPEND));
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Handles writes to protected files that are judged by their content: git's config and hooks, and files that git
 * checks out. The program writes to a draft in memory. Once that is closed, the content is put in place or waits for
 * a person.
 */
export class Drafts {
  readonly #command: SupervisedCommand;
  readonly #open = new Map<string, { readonly descriptor: number; readonly isHookSetup: boolean }>();
  readonly #deferred = new Map<string, Deferred>();

  constructor(command: SupervisedCommand) {
    this.#command = command;
  }

  get hasOpen(): boolean {
    return this.#open.size > 0;
  }

  /** Git that is refused halfway through a checkout would leave a tree that is on neither branch. */
  takes(path: string, caller: Caller): boolean {
    const { rules, isInCall } = this.#command;
    return (
      rules.isJudgedByContent(path) ||
      this.#isHookSetup(path, caller) ||
      (isInCall && !rules.mayWrite(path, false) && !locateInGit(path) && caller.isGit)
    );
  }

  /** Whether the program was told that this file is gone. */
  isDeleted(path: string): boolean {
    return this.#deferred.has(path) && this.#deferred.get(path)?.content === undefined;
  }

  deferDelete(path: string, isHookSetup: boolean): number {
    this.#judge(path);
    this.#command.hooks.removeStandIns([path]);
    if (entryAt(path)) this.#defer({ path, mode: 0, effect: { op: "delete", target: path }, isHookSetup });
    else this.#deferred.delete(path);
    return 0;
  }

  /** False if the file is no hook whose change would wait. */
  changeHookMode(hook: Entry, mode: number): boolean {
    if (!this.#command.hooks.takes(hook.path)) return false;
    this.copyToHook(hook, hook.path, mode);
    return true;
  }

  /** Drafts a hook with the content that the program believes `source` to have. */
  copyToHook(source: Entry, path: string, mode?: number): void {
    this.#command.rules.needReadable(source.path, false);
    this.#judge(source.path);
    const waiting = this.#deferred.get(source.path);
    const content = waiting?.content === undefined ? contentAt(source.path) : Buffer.from(waiting.content, "base64");
    if (!content) throw failure("EFBIG");
    this.#judge(path);
    this.#start(path, content, mode ?? waiting?.mode ?? source.stats?.mode ?? 0, true);
    this.#judge(path);
  }

  /** Returns a file descriptor for the program. */
  open({ path, stats }: Entry, flags: number, mode: number, caller: Caller): number {
    const isEmpty = !stats || flags & O_TRUNC || this.isDeleted(path);
    if (!isEmpty) this.#command.rules.needReadable(path, false);
    // Git reads this one back before it makes another call that is stopped.
    const known = !stats && knownContentOf(path);
    if (known) this.replace(path, Buffer.from(known), mode);
    this.#judge(path);
    const waiting = flags & O_TRUNC ? undefined : this.#deferred.get(path)?.content;
    const start = waiting === undefined && !isEmpty ? readFileSync(onDisk(path)) : Buffer.from(waiting ?? "", "base64");
    const kept = this.isDeleted(path) ? undefined : (this.#deferred.get(path)?.mode ?? stats?.mode);
    const own = this.#start(path, start, 0o600, this.#isHookSetup(path, caller));
    const theirs = openSync(descriptorPath(own), flags & (O_WRONLY | O_RDWR | O_APPEND));
    fchmodSync(own, (kept ?? mode) & 0o777);
    return theirs;
  }

  /** Judges the drafts that no process writes to any more, or with `all` every one. */
  placeClosed(all = false): void {
    if (!this.hasOpen) return;
    const open = all ? new Set() : this.#command.filesOpenForWriting();
    for (const [path, { descriptor }] of this.#open)
      if (!open.has(fileIdentity(fstatSync(descriptor)))) this.#judge(path);
  }

  /** Replaces one of git's settings files, if the new content is allowed. */
  replace(path: string, content: Buffer, mode: number): void {
    const effect = this.#effectOf(path, content);
    if (this.#defersHooksPath(path, content, mode, effect)) return;
    this.#command.rules.need([effect]);
    this.#put(path, content, mode);
  }

  /** Returns and clears the changes that wait for a person. */
  takeDeferred(): Deferred[] {
    this.placeClosed(true);
    const deferred = [...this.#deferred.values()];
    this.#deferred.clear();
    this.#command.hooks.removeStandIns();
    return deferred;
  }

  /** What git itself checks out belongs to the rest of its checkout. */
  #isHookSetup(path: string, caller: Caller): boolean {
    return this.#command.hooks.takes(path) && !caller.isGit;
  }

  /** The draft has the file's mode, which the program may change through its descriptor. */
  #start(path: string, content: Buffer, mode: number, isHookSetup: boolean): number {
    if (isHookSetup) this.#command.hooks.standIn(path);
    const descriptor = memoryFile(content, 0);
    fchmodSync(descriptor, mode & 0o777);
    this.#open.set(path, { descriptor, isHookSetup });
    this.#command.lookSoon();
    return descriptor;
  }

  #defersHooksPath(path: string, content: Buffer, mode: number, effect: Effect): boolean {
    const { rules, isInCall } = this.#command;
    if (!isInCall || !path.endsWith("/.git/config") || rules.refused([effect]).length === 0) return false;
    const before = rules.refused([ordinaryWrite(path)]).length === 0 ? contentAt(path) : undefined;
    const hooksPath = before && hooksPathChange(before, content);
    if (hooksPath === undefined) return false;
    this.#defer({
      path,
      content: content.toString("base64"),
      mode: mode & 0o777,
      effect,
      isHookSetup: true,
      hooksPath,
    });
    return true;
  }

  #judge(path: string): void {
    const draft = this.#open.get(path);
    if (!draft) return;
    const { rules, secrets, hooks } = this.#command;
    const { descriptor, isHookSetup } = draft;
    this.#open.delete(path);
    try {
      const { size, mode } = fstatSync(descriptor);
      if (size > LARGEST_DRAFT) throw failure("EFBIG");
      const content = readFileSync(descriptor);
      const earlier = this.#deferred.get(path);
      this.#deferred.delete(path);
      // Git rewrites a file whose timestamps differ from those in the index, as a mask's do.
      const isSame = contentAt(path)?.equals(content) || secrets.committedContentOf(path)?.equals(content);
      const isSwitched = isHookSetup && (hooks.isStandIn(path) || ((entryAt(path)?.mode ?? 0) ^ mode) & 0o100);
      if (isSame && !isSwitched) return;
      const effect = this.#effectOf(path, content);
      if (rules.refused([effect]).length === 0) this.#put(path, content, mode);
      else if (!this.#command.isInCall) void this.#command.question([effect]);
      else this.#defer({ path, content: content.toString("base64"), mode: mode & 0o777, effect, isHookSetup }, earlier);
    } catch (error) {
      this.#command.note(`${path} is protected, and was left as it is: ${messageOf(error)}`);
    } finally {
      closeSync(descriptor);
    }
  }

  #defer(change: Omit<Deferred, "found">, earlier = this.#deferred.get(change.path)): void {
    if (this.#deferred.size >= MOST_DRAFTS) throw failure("EACCES");
    const stats = this.#command.hooks.isStandIn(change.path) ? undefined : entryAt(change.path);
    this.#deferred.set(change.path, { ...change, found: earlier ? earlier.found : stats && stampOf(stats) });
  }

  #effectOf(path: string, content: Buffer): Effect {
    const { rules, changes, project } = this.#command;
    if (rules.isJudgedByContent(path)) {
      const effect = effectOfSetting(path, changes.isOwn(path) ? undefined : contentAt(path), content);
      const isAstray = path.endsWith("/.git") && effect.target.endsWith("/HEAD") && !this.#leadsHome(path, content);
      return isAstray ? { op: "unknown", target: path, why: ASTRAY, alwaysAsk: true } : effect;
    }
    // A new clone or worktree brings the project's own settings along. Unchanged, they move no bounds.
    const checkout = changes.checkoutAround(path);
    const original = checkout && project.policy.project + path.slice(checkout.length);
    const isCopy =
      original &&
      (contentAt(original)?.equals(content) || this.#command.secrets.committedContentOf(original)?.equals(content));
    return isCopy && !entryAt(path) ? writeOf(checkout, true) : writeOf(path, false);
  }

  /** Any other repository may lie where its config is not guarded, or be swapped for a symlink to such a place. */
  #leadsHome(path: string, pointer: Buffer): boolean {
    const { rules, project } = this.#command;
    const folder = folderBehind(path, pointer.toString());
    if (folder === undefined || !rules.isJudgedByContent(`${folder}/config`)) return false;
    const own = findRepository(project.policy.project, {})?.sharedFolder;
    return isWithin(path, dirname(folder)) || (own !== undefined && isWithin(own, folder));
  }

  #put(path: string, content: Buffer, mode: number): void {
    const { changes } = this.#command;
    withPinnedUnchecked(path, (pinned) => {
      const stats = entryAt(pinned);
      if (stats) keep(this.#command, { path, pinned, stats }, "mode");
      replaceUnchecked(pinned, (temp) => writeFileSync(temp, content, { flag: "wx", mode: mode & 0o777 }));
      if (stats) changes.changed(path);
      else changes.created(path, { isGit: true });
    });
  }
}

function contentAt(path: string): Buffer | undefined {
  const stats = entryAt(path);
  return stats?.isFile() && stats.size <= LARGEST_DRAFT ? readFileSync(onDisk(path)) : undefined;
}
