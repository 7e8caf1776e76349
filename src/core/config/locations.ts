// Where a project's policy may lie: in its folder, or outside it, where git cannot touch it.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { isWithin, selfAndAbove, startingFrom } from "../model/paths.ts";
import { type Environment, projectPoliciesFolder } from "../os/places.ts";
import { realFolder, realPathOrItself } from "../os/resolve.ts";
import { isTrusted } from "./trust.ts";

export const POLICY_NAME = "ambit.yaml";

/** As a real path, which is how trust records name files. */
export function outsideFolder(env: Environment): string {
  return realPathOrItself(projectPoliciesFolder(env));
}

/** The two files that can hold a project's policy. Below `outsideFolder`, each project has its own path again. */
export function policyFilesOf(project: string, outside: string): [outside: string, inside: string] {
  const inside = startingFrom(project, POLICY_NAME);
  return [outside + inside, inside];
}

/** The folder that a policy file governs. */
export function projectOf(file: string, env: Environment): string {
  const outside = outsideFolder(env);
  return dirname(isWithin(file, outside) ? file.slice(outside.length) : file);
}

/** A project's policy files that are on disk, or were trusted and so stay in force. */
export function policiesOf(project: string, env: Environment, outside = outsideFolder(env)): string[] {
  return policyFilesOf(project, outside).filter((file) => existsSync(file) || isTrusted(file, env));
}

/** The `policiesOf` the nearest folder that has any, trusted or not. */
export function nearestPolicies(cwd: string, env: Environment): string[] {
  const outside = outsideFolder(env);
  for (const folder of selfAndAbove(realFolder(cwd))) {
    const files = policiesOf(folder, env, outside);
    if (files.length > 0) return files;
  }
  return [];
}
