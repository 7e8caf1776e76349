import { existsSync, lstatSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pathIn, verifiedGitFolders } from "../git/finder.ts";
import { isWithin } from "../model/paths.ts";
import { type Environment, folderHolding, homeFolder, INSTALL_FOLDER, stateFolder } from "../os/places.ts";
import { realFolder, realPathOrItself } from "../os/resolve.ts";
import type { Machine } from "../policy/compile.ts";
import type { OwnPlaces } from "../policy/self-protection.ts";
import { registriesOf } from "./registries.ts";

const TOOLCHAIN_VARIABLES = [
  "GOROOT",
  "JAVA_HOME",
  "RUSTUP_HOME",
  "NVM_DIR",
  "PYENV_ROOT",
  "VIRTUAL_ENV",
  "CONDA_PREFIX",
];
/** The variables that relocate a settings folder or file: its usual name, and the subpath below the variable's value. */
const MOVERS = [
  { variable: "CLAUDE_CONFIG_DIR", usual: ".claude", suffix: "" },
  { variable: "CODEX_HOME", usual: ".codex", suffix: "" },
  { variable: "COPILOT_HOME", usual: ".copilot", suffix: "" },
  { variable: "QWEN_HOME", usual: ".qwen", suffix: "" },
  { variable: "GEMINI_CLI_HOME", usual: ".gemini", suffix: "/.gemini" },
  { variable: "GEMINI_CLI_SYSTEM_SETTINGS_PATH", usual: ".gemini/settings.json", suffix: "" },
  { variable: "QWEN_CODE_SYSTEM_SETTINGS_PATH", usual: ".qwen/settings.json", suffix: "" },
  { variable: "OPENCODE_CONFIG_DIR", usual: ".opencode", suffix: "" },
  { variable: "OPENCODE_CONFIG", usual: "opencode.json", suffix: "" },
  { variable: "XDG_CONFIG_HOME", usual: "~/.config", suffix: "" },
];

function ignoresCase(folder: string): boolean {
  const swapped = folder.replace(/[a-z](?=[^a-z]*$)/i, (letter) =>
    letter < "a" ? letter.toLowerCase() : letter.toUpperCase(),
  );
  if (swapped === folder || !existsSync(swapped)) return process.platform === "darwin" && swapped === folder;
  return lstatSync(swapped).ino === lstatSync(folder).ino;
}

/**
 * Whether a `bin` folder is part of an installation, as `/opt/go/bin` is. `~/.fly/bin` is not: a login is beside it.
 */
function isInInstallation(folder: string): boolean {
  const holds = (name: string): boolean => existsSync(join(dirname(folder), name));
  if (basename(folder) === "shims" || folder.endsWith("/node_modules/.bin")) return true;
  return ["bin", "sbin"].includes(basename(folder)) && (holds("lib") || holds("libexec")) && !holds(".git");
}

/** The folders on `PATH` and the installations around them, without personal folders. */
function toolchainsOf(env: Environment, home: string, project: string): string[] {
  const onPath = (env.PATH ?? "").split(":").filter((folder) => folder.startsWith("/"));
  const named = TOOLCHAIN_VARIABLES.flatMap((name) => env[name] || []);
  const folders = [...onPath, ...onPath.filter(isInInstallation).map(dirname), ...named].map(realPathOrItself);
  const isPersonal = (folder: string): boolean =>
    basename(folder) === ".local" || isWithin(home, folder) || isWithin(project, folder);
  return [...new Set(folders)].filter((folder) => !isPersonal(folder));
}

/** The top of the work tree around a real folder. A repository of dotfiles does not make one project of a whole home. */
export function repositoryAround(folder: string, env: Environment): string | undefined {
  const top = folderHolding(".git", folder);
  return top === folder || (top && !isWithin(realFolder(homeFolder(env)), top)) ? top : undefined;
}

/** Where `core.hooksPath` has moved a repository's hooks to in its work tree. */
function movedHooksOf(project: string, env: Environment): string[] {
  const top = repositoryAround(project, env);
  return verifiedGitFolders(top)
    .flatMap((folder) => pathIn(join(folder, "config"), "hooksPath", top) ?? [])
    .map(realPathOrItself)
    .filter((hooks) => top && isWithin(hooks, top) && !isWithin(project, hooks));
}

function once<T>(compute: () => T): () => T {
  let value: T | undefined;
  return () => {
    value ??= compute();
    return value;
  };
}

/** The variables that path rules depend on. */
export const MACHINE_VARIABLES = [
  "HOME",
  "PATH",
  "TMPDIR",
  "XDG_STATE_HOME",
  ...MOVERS.map(({ variable }) => variable),
  ...TOOLCHAIN_VARIABLES,
];

export function machineFor(project: string, env: Environment): Machine {
  const home = realFolder(homeFolder(env));
  return {
    project,
    home,
    ignoresCase: ignoresCase(project),
    realPath: realPathOrItself,
    tempFolders: once(() => {
      const folders = ["/tmp", "/var/tmp", env.TMPDIR ?? ""].filter((folder) => folder.startsWith("/"));
      const isOwn = (folder: string): boolean => folder === "/" || folder === home;
      return [...new Set(folders.map(realPathOrItself))].filter((folder) => !isOwn(folder));
    }),
    gitFolders: once(() => verifiedGitFolders(repositoryAround(project, env))),
    toolchains: once(() => toolchainsOf(env, home, project)),
    registries: once(() => registriesOf(env, home)),
  };
}

/** The folders that Ambit runs from. A checkout of Ambit that is itself the project is source, not an installation. */
function installedCode(project: string): string[] {
  if (INSTALL_FOLDER === project) return [];
  const own = ["bin", "dist", "presets", "node_modules", "package.json"].map((name) => join(INSTALL_FOLDER, name));
  const beside = dirname(INSTALL_FOLDER);
  if (basename(beside) !== "node_modules") return own;
  // npm puts a local installation's dependencies beside it.
  const dependencies: string[] = JSON.parse(readFileSync(join(INSTALL_FOLDER, "dist/dependencies.json"), "utf8"));
  return [INSTALL_FOLDER, ...dependencies.map((name) => join(beside, name))];
}

export function ownPlaces(policyFiles: readonly string[], project: string, env: Environment): OwnPlaces {
  return {
    policyFiles,
    stateFolders: [stateFolder(env), stateFolder({ ...env, AMBIT_HOME: undefined })],
    get installedCode() {
      return installedCode(project);
    },
    get movedHooks() {
      return movedHooksOf(project, env);
    },
    movedFolders: MOVERS.flatMap(({ variable, usual, suffix }) =>
      env[variable] ? { usual, now: env[variable] + suffix } : [],
    ),
  };
}
