import { existsSync, lstatSync, readFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isWithin } from "../model/paths.ts";
import type { Machine } from "../policy/compile.ts";
import type { OwnPlaces } from "../policy/self-protection.ts";
import { type Environment, folderHolding, homeFolder, INSTALL_FOLDER, stateFolder } from "./places.ts";
import { registriesOf } from "./registries.ts";
import { locate, realFolder, realPath } from "./resolve.ts";

const TOOLCHAIN_VARIABLES = [
  "GOROOT",
  "JAVA_HOME",
  "RUSTUP_HOME",
  "NVM_DIR",
  "PYENV_ROOT",
  "VIRTUAL_ENV",
  "CONDA_PREFIX",
];
const FOLDER_VARIABLES = { ".claude": "CLAUDE_CONFIG_DIR", ".codex": "CODEX_HOME", ".copilot": "COPILOT_HOME" };
const PROGRAM_FOLDERS = ["bin", "sbin", "shims"];

/** A rule's root that cannot be followed still names itself. */
function resolvedOrItself(path: string): string {
  try {
    return realPath(path);
  } catch {
    return resolve(path);
  }
}

function ignoresCase(folder: string): boolean {
  const swapped = folder.replace(/[a-z](?=[^a-z]*$)/i, (letter) =>
    letter < "a" ? letter.toLowerCase() : letter.toUpperCase(),
  );
  if (swapped === folder || !existsSync(swapped)) return process.platform === "darwin" && swapped === folder;
  return lstatSync(swapped).ino === lstatSync(folder).ino;
}

/** The folders on `PATH`, each with the installation that it is the `bin` of, short of anything personal. */
function toolchainsOf(env: Environment, home: string, project: string): string[] {
  const onPath = (env.PATH ?? "").split(":").filter((folder) => folder.startsWith("/"));
  const installations = onPath.filter((folder) => PROGRAM_FOLDERS.includes(basename(folder))).map(dirname);
  // `~/work/bin` on PATH does not make `~/work` a toolchain; `~/.cargo/bin` and `/opt/go/bin` do.
  const isInstallation = (folder: string): boolean => folder.includes("/.") || existsSync(join(folder, "lib"));
  const named = TOOLCHAIN_VARIABLES.flatMap((name) => env[name] || []);
  const folders = [...onPath, ...installations.filter(isInstallation), ...named].map(resolvedOrItself);
  const isPersonal = (folder: string): boolean =>
    basename(folder) === ".local" || isWithin(home, folder) || isWithin(project, folder);
  return [...new Set(folders)].filter((folder) => !isPersonal(folder));
}

/** The folder that git keeps the project's history in. A `.git` file is believed only if git's records point back at it. */
function gitFoldersOf(project: string): string[] {
  const top = folderHolding(".git", project);
  if (!top) return [];
  const dotGit = join(top, ".git");
  const pathIn = (file: string): string | undefined =>
    locate(file).stats?.isFile()
      ? resolvedOrItself(resolve(dirname(file), readFileSync(file, "utf8").replace(/^gitdir: |\s+$/g, "")))
      : undefined;
  const own = pathIn(dotGit);
  if (!own) return lstatSync(dotGit).isDirectory() ? [dotGit] : [];
  const isLinked = pathIn(join(own, "gitdir")) === dotGit && basename(dirname(own)) === "worktrees";
  return isLinked ? [dirname(dirname(own))] : [];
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
  ...Object.values(FOLDER_VARIABLES),
  ...TOOLCHAIN_VARIABLES,
];

export function machineFor(project: string, env: Environment): Machine {
  const home = realFolder(homeFolder(env));
  return {
    project,
    home,
    ignoresCase: ignoresCase(project),
    realPath: resolvedOrItself,
    tempFolders: once(() => {
      const folders = ["/tmp", "/var/tmp", env.TMPDIR ?? ""].filter((folder) => folder.startsWith("/"));
      const isOwn = (folder: string): boolean => folder === "/" || folder === home;
      return [...new Set(folders.map(resolvedOrItself))].filter((folder) => !isOwn(folder));
    }),
    gitFolders: once(() => gitFoldersOf(project)),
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
    movedFolders: Object.fromEntries(Object.entries(FOLDER_VARIABLES).map(([folder, name]) => [folder, env[name]])),
  };
}
