import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { type Environment, folderHolding, homeFolder } from "../system/places.ts";

const SYSTEM_FOLDERS = ["/usr/local/bin", "/usr/bin", "/bin"];

/** The first `name` on PATH that is no part of a project: an agent may have put that one there. */
export function findOnPath(name: string, env: Environment): string | undefined {
  const folders = env.PATH?.split(":") ?? SYSTEM_FOLDERS;
  const found = folders.find((folder) => isAbsolute(folder) && existsSync(join(folder, name)) && isSafe(folder, env));
  return found && join(found, name);
}

/** A helper that every system has. It is taken from the system's own folders where it can be. */
export function systemProgram(name: string, env: Environment): string | undefined {
  return findOnPath(name, { ...env, PATH: `${SYSTEM_FOLDERS.join(":")}:${env.PATH ?? ""}` });
}

function isSafe(folder: string, env: Environment): boolean {
  if (SYSTEM_FOLDERS.includes(folder)) return true;
  const projects = ["ambit.yaml", ".git"].map((mark) => folderHolding(mark, folder));
  return !folder.includes("/node_modules/") && projects.every((top) => top === undefined || top === homeFolder(env));
}
