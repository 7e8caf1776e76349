import { closeSync, existsSync, openSync, readdirSync, readSync, realpathSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { isWithin } from "../model/paths.ts";
import { reachableTarget } from "../os/entries.ts";
import { hopsOf, realPathOrItself } from "../os/resolve.ts";

export interface CodeSurroundings {
  readonly cwd: string;
  readonly path: string;
  /** Folders of the user's own data. No folder that is or holds one of them counts as code. */
  readonly reserved: readonly string[];
}

const SCRIPT = /\.([cm]?[jt]s|py|rb|php|sh|jar)$/;
const MANIFESTS = ["package.json", "pyproject.toml", "deno.json", "Gemfile"];
const INSTALLED_PARTS = ["bin", "lib", "lib64", "libexec", "pyvenv.cfg"];
const PROJECT_OPTIONS = ["--directory", "--project"];

/** Where `execvp` would find a program. */
export function findProgram(name: string, { cwd, path }: Omit<CodeSurroundings, "reserved">): string | undefined {
  const folders = name.includes("/") ? [""] : path.split(":");
  return folders.map((folder) => resolve(cwd, folder, name)).find(isFile);
}

/**
 * What a command must read in order to run: its program, that one's interpreter, and the package of its script.
 * Other paths among its arguments are data, and stay under the policy.
 */
export function programCode([program, ...args]: readonly string[], around: CodeSurroundings): string[] {
  const isCode = (folder: string): boolean => !around.reserved.some((data) => isWithin(data, folder));
  const file = findProgram(program ?? "", around);
  const interpreter = file === undefined ? undefined : interpreterOf(file);
  const programs = [file, interpreter === undefined ? undefined : findProgram(interpreter, around)].filter(
    (each) => each !== undefined,
  );
  const scripts = args.map((arg) => resolve(around.cwd, arg)).filter(isScript);
  const named = args.filter((_, at) => PROJECT_OPTIONS.includes(args[at - 1] ?? ""));
  const paths = [
    ...programs.flatMap(withRealPath).flatMap(installationOf),
    ...[...(file && interpreter ? [file] : []), ...scripts.slice(0, 1)]
      .flatMap(withRealPath)
      .flatMap((script) => packageOf(script, isCode)),
    ...named.map((folder) => resolve(around.cwd, folder)).filter(hasManifest),
  ];
  const code = paths.filter((path) => existsSync(path) && keepsItsName(path) && isCode(realpathSync(path)));
  return [...new Set([...[...programs, ...code].flatMap(withRealPath), ...programs.flatMap(namesOnTheWay)])];
}

/** The names that a file has along a chain of links. A link to a folder would open all of that, so none is given. */
function namesOnTheWay(file: string): string[] {
  const real = realpathSync(file);
  return hopsOf(file).flatMap(({ onward }) => (realPathOrItself(onward) === real ? onward : []));
}

/** A repository could contain a symlink called `node_modules` that leads to any folder. */
function keepsItsName(path: string): boolean {
  return basename(realpathSync(path)) === basename(path);
}

function installationOf(program: string): string[] {
  const folder = dirname(program);
  return basename(folder) === "bin" ? INSTALLED_PARTS.map((part) => join(folder, "..", part)) : [program];
}

function packageOf(script: string, isCode: (folder: string) => boolean): string[] {
  const above: string[] = [];
  for (let folder = script; folder !== "/"; above.push(folder)) folder = dirname(folder);
  const root = above.find((folder) => hasManifest(folder) && isCode(folder));
  const dependencies = above.map((folder) => join(folder, "node_modules"));
  const manifest = above
    .map((folder) => join(folder, "package.json"))
    .filter(isFile)
    .slice(0, 1);
  return [...(root ? [root] : [script, ...siblingScripts(script), ...manifest]), ...dependencies];
}

function siblingScripts(script: string): string[] {
  const folder = dirname(script);
  const siblings = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isFile());
  const alike = siblings.filter(({ name }) => SCRIPT.test(name) && extname(name) === extname(script));
  return alike.map(({ name }) => join(folder, name));
}

/** The program on a script's `#!` line, looking through `env`. */
function interpreterOf(file: string): string | undefined {
  const start = Buffer.alloc(256);
  const descriptor = openSync(file, "r");
  readSync(descriptor, start);
  closeSync(descriptor);
  return /^#! *(?:\S*\/env +(?:-\S+ +)*)?(\S+)/.exec(start.toString())?.[1];
}

function isScript(path: string): boolean {
  return isFile(path) && SCRIPT.test(realpathSync(path));
}

function isFile(path: string): boolean {
  return reachableTarget(path)?.isFile() === true;
}

function hasManifest(folder: string): boolean {
  return MANIFESTS.some((name) => existsSync(join(folder, name)));
}

function withRealPath(path: string): string[] {
  return [path, realpathSync(path)];
}
