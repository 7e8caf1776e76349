import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { onDisk } from "./file-name.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

export function homeFolder(env: Environment): string {
  return env.HOME || process.getBuiltinModule("node:os").homedir();
}

/** Who runs this process, for the record. A container's user may have only a number. */
export function loginName(): string {
  return unlessThrown(() => process.getBuiltinModule("node:os").userInfo().username) ?? `user ${process.getuid?.()}`;
}

/** Where Ambit keeps its log, keys, approvals and undo data. */
export function stateFolder(env: Environment): string {
  return resolve(env.AMBIT_HOME || join(env.XDG_STATE_HOME || join(homeFolder(env), ".local/state"), "ambit"));
}

/**
 * Holds the policies that are kept outside their projects, each below its project's own path. `XDG_CONFIG_HOME` does
 * not move it: an agent started from a desktop may lack that variable, and would then go unguarded.
 */
export function projectPoliciesFolder(env: Environment): string {
  return join(homeFolder(env), ".config/ambit/projects");
}

/** Makes a folder that only this user can enter, with its parents. */
export function privateFolder(...parts: string[]): string {
  const folder = join(...parts);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}

/** The nearest of `start` and the folders above it that holds an entry called `name`. */
export function folderHolding(name: string, start: string): string | undefined {
  for (let folder = start; ; folder = dirname(folder)) {
    if (existsSync(onDisk(`${folder}/${name}`))) return folder;
    if (folder === "/") return undefined;
  }
}

/** Another program's CommonJS bundle has no `import.meta`. It must load, to be told that it cannot work. */
const CODE_FOLDER = import.meta.dirname ?? "/";

/** The folder of this package, whether the code runs from its source or its bundles. */
export const INSTALL_FOLDER: string = folderHolding("package.json", CODE_FOLDER) ?? CODE_FOLDER;

export function ambitVersion(): string {
  return JSON.parse(readFileSync(join(INSTALL_FOLDER, "package.json"), "utf8")).version;
}

/** The script behind the `ambit` command. */
export const AMBIT_SCRIPT: string = join(INSTALL_FOLDER, "bin/ambit.cjs");
