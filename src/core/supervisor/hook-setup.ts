import { rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { isInertHook, locateInGit, ordinaryWrite } from "../git/folder.ts";
import { isHookInGit, movedHooksAround, usualHookFolderOf } from "../git/hooks.ts";
import { unlessThrown } from "../model/errors.ts";
import { isWithin } from "../model/paths.ts";
import { entryAt } from "../os/entries.ts";
import { withPinnedUnchecked } from "../os/pinned.ts";
import type { SupervisedCommand } from "./command.ts";

/** Recognises a command's changes to the hooks that git runs. They wait for a person while the rest of the call stands. */
export class HookSetup {
  readonly #command: SupervisedCommand;
  readonly #placeholders = new Set<string>();

  constructor(command: SupervisedCommand) {
    this.#command = command;
  }

  /** Whether a file is a hook that only a built-in rule keeps from being changed. */
  takes(path: string): boolean {
    const { rules, isInCall, project } = this.#command;
    if (!isInCall || rules.allows("write", path, false)) return false;
    if (!project.policy.path("write", path, false).rule?.builtIn || isInertHook(path, false)) return false;
    if (isHookInGit(path)) return rules.refused([ordinaryWrite(path)]).length === 0;
    const folder = this.#folderOf(path);
    return folder !== undefined && folder !== path && !rules.mayWrite(path, false);
  }

  /** The hooks of another repository in the project are deleted like any file. */
  takesDelete(path: string): boolean {
    if (!this.takes(path)) return false;
    const { policy } = this.#command.project;
    if (this.isStandIn(path) || policy.path("delete", path, false).rule?.builtIn) return true;
    // The policy may have been loaded before the hooks were moved.
    return this.#moved(`${policy.project}/.git`).some((moved) => isWithin(path, moved));
  }

  /** An empty folder runs nothing, and the files that wait need it. */
  takesFolder(path: string): boolean {
    const { isInCall, project } = this.#command;
    if (!isInCall || !project.policy.path("write", path, true).rule?.builtIn) return false;
    return this.#folderOf(path) === path || (this.#folderOf(path) !== undefined && this.#moved(path).includes(path));
  }

  /** Installers look at a new hook before they make it executable. Git does not run this empty file. */
  standIn(path: string): void {
    if (!isHookInGit(path) || entryAt(path)) return;
    withPinnedUnchecked(path, (pinned) => writeFileSync(pinned, "", { flag: "wx", mode: 0o644 }));
    this.#placeholders.add(path);
  }

  isStandIn(path: string): boolean {
    return this.#placeholders.has(path) && entryAt(path)?.size === 0;
  }

  removeStandIns(paths: Iterable<string> = this.#placeholders): void {
    for (const path of paths) {
      if (this.isStandIn(path)) unlessThrown(() => withPinnedUnchecked(path, (pinned) => rmSync(pinned)));
      this.#placeholders.delete(path);
    }
  }

  /** The folder of hooks in a work tree that holds a path, if the command may write beside it. */
  #folderOf(path: string): string | undefined {
    if (locateInGit(path)) return undefined;
    const folder = usualHookFolderOf(path) ?? this.#moved(path).find((moved) => isWithin(path, moved));
    const { rules, project } = this.#command;
    // Hooks that were moved to the top of a work tree would make a hook of every protected file.
    if (!folder || isWithin(project.policy.project, folder)) return undefined;
    return rules.mayWrite(dirname(folder), true) ? folder : undefined;
  }

  #moved(path: string): string[] {
    return movedHooksAround(path, this.#command.project.policy.home);
  }
}
