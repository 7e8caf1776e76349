// An installed hook is called in every folder. It leaves alone the work that nobody asked it to guard.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { outsideFolder, policiesOf, projectOf } from "../../core/config/locations.ts";
import { layersAboveOf } from "../../core/config/policy-loader.ts";
import { trustedFiles } from "../../core/config/trust.ts";
import { hasStarted } from "../../core/gate/session.ts";
import { claimedMainWorkTree } from "../../core/git/finder.ts";
import { isWithin, selfAndAbove } from "../../core/model/paths.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import { realPath } from "../../core/os/resolve.ts";
import { fileKey } from "../../core/state/file-key.ts";
import { readStored, writeStored } from "../../core/state/json-file.ts";
import { RELEASED } from "../../core/state/layout.ts";

/** The system's or the user's policy, which guards every folder. */
export function machineWidePolicy(env: Environment): string | undefined {
  return layersAboveOf(env).find((file) => existsSync(file));
}

/** The first of a call's folders that is guarded. A session that was ever guarded stays so wherever it goes. */
export function guardedFolder(
  folders: readonly (string | undefined)[],
  session: string | undefined,
  env: Environment,
): string | undefined {
  const wasGuarded = session !== undefined && hasStarted(stateFolder(env), session);
  return folders.find((folder) => folder && (wasGuarded || isGuarded(folder, env)));
}

export function isGuarded(folder: string, env: Environment): boolean {
  const outside = outsideFolder(env);
  const isItsProject = (above: string): boolean => isProject(above, env, outside) || isWorktreeOfProject(above, env);
  return [...selfAndAbove(realPath(folder))].some(isItsProject) || machineWidePolicy(env) !== undefined;
}

/** The projects that have a trusted policy, or had one, and that the hook guards: all, or those `below` a real folder. */
export function guardedProjects(env: Environment, below = "/"): string[] {
  return [...new Set(trustedFiles(env).map((file) => projectOf(file, env)))].filter(
    (folder) => isWithin(folder, below) && existsSync(folder) && isProject(folder, env),
  );
}

/** A policy that has gone missing does not end the guard: only a person does. */
export function isProject(folder: string, env: Environment, outside?: string): boolean {
  return policiesOf(folder, env, outside).length > 0 && !isReleased(folder, env);
}

/** Hosts create worktrees outside a project, and an uncommitted policy file is missing from them. */
function isWorktreeOfProject(folder: string, env: Environment): boolean {
  const main = claimedMainWorkTree(folder);
  return main !== undefined && !isReleased(folder, env) && isProject(realPath(main), env);
}

function releaseMark(project: string, env: Environment): string {
  return join(stateFolder(env), RELEASED.path, `${fileKey(project)}.json`);
}

/** Two folders can be made to share a marker file, so its content must name this one. */
function isReleased(project: string, env: Environment): boolean {
  return readStored<{ project: string }>(releaseMark(project, env), RELEASED.version)?.project === project;
}

/** Has the hook leave a project alone although it has a policy. */
export function releaseProject(project: string, env: Environment): void {
  writeStored(releaseMark(project, env), RELEASED.version, { project });
}

export function guardProject(project: string, env: Environment): void {
  rmSync(releaseMark(project, env), { force: true });
}
