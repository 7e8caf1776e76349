import { existsSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { isWithin, selfAndAbove } from "../model/paths.ts";
import { literalRoot } from "../policy/glob.ts";
import type { Policy } from "../policy/policy.ts";
import { type Environment, folderHolding, homeFolder, projectPoliciesFolder } from "./places.ts";
import { realPath } from "./resolve.ts";
import { StateCache } from "./state-cache.ts";

const SYSTEM_FOLDERS = ["/usr/local/bin", "/usr/bin", "/bin"];
/** Homebrew on Apple silicon and on Intel, and MacPorts. */
const MAC_PREFIXES = ["/opt/homebrew", "/usr/local", "/opt/local"];

const candidatesByName = new StateCache<readonly string[]>();

/** The first `name` on PATH that is no part of a project: an agent may have put that one there. */
export function findOnPath(name: string, env: Environment): string | undefined {
  const path = env.PATH ?? SYSTEM_FOLDERS.join(":");
  const candidates = candidatesByName.get(name, path, () =>
    [...new Set(path.split(":"))].filter(isAbsolute).map((folder) => join(folder, name)),
  );
  return candidates.find((program) => existsSync(program) && isSafe(dirname(program), env));
}

/** A helper that every system has. It is taken from the system's own folders where it can be. */
export function systemProgram(name: string, env: Environment): string | undefined {
  return findOnPath(name, { ...env, PATH: `${SYSTEM_FOLDERS.join(":")}:${env.PATH ?? ""}` });
}

/**
 * The bash that runs commands. Apple's is 3.2, which lacks much that agents write, so a package manager's comes first.
 * Its files are the user's own, so it is passed over if the policy lets any of them be written.
 */
export function bashFor(policy: Policy, env: Environment, prefixes = MAC_PREFIXES): string | undefined {
  if (process.platform !== "darwin") return systemProgram("bash", env);
  const writable = policy.rules
    .filter(({ verdict, op }) => verdict === "allow" && op === "write")
    .flatMap(({ patterns }) => patterns.map(literalRoot));
  const isSound = (prefix: string): boolean =>
    existsSync(`${prefix}/bin/bash`) &&
    isWithin(realPath(`${prefix}/bin/bash`), prefix) &&
    !writable.some((root) => isWithin(root, prefix) || isWithin(prefix, root));
  return `${prefixes.find(isSound) ?? ""}/bin/bash`;
}

function isSafe(folder: string, env: Environment): boolean {
  if (SYSTEM_FOLDERS.includes(folder)) return true;
  const projects = ["ambit.yaml", ".git"].map((mark) => folderHolding(mark, folder));
  projects.push([...selfAndAbove(folder)].find((top) => existsSync(`${projectPoliciesFolder(env)}${top}/ambit.yaml`)));
  return !folder.includes("/node_modules/") && projects.every((top) => top === undefined || top === homeFolder(env));
}
