import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { machineFor } from "../../core/config/machine.ts";
import { unlessThrown } from "../../core/model/errors.ts";
import { isWithin, selfAndAbove } from "../../core/model/paths.ts";
import { reachableTarget } from "../../core/os/entries.ts";
import { folderHolding, INSTALL_FOLDER } from "../../core/os/places.ts";
import { realPathOrItself } from "../../core/os/resolve.ts";
import type { Site } from "../setup/setup.ts";

const SCRIPT = /\.([cm]?[jt]s|(ba|z)?sh|py|rb|pl)$/;

/** The real folders on the `PATH`, but for those to which a link in the project leads out of it. */
export function searchPath({ project, env }: Site): string[] {
  const folders = (env.PATH ?? "").split(":").filter((folder) => isAbsolute(folder) && existsSync(folder));
  return folders.filter((folder) => staysIn(project, folder)).map(realPathOrItself);
}

export function programOn(site: Site, name: string): string | undefined {
  return searchPath(site)
    .map((folder) => join(folder, name))
    .find((path) => reachableTarget(path)?.isFile() && staysIn(site.project, path));
}

/** The programs and scripts among the words of a command. */
export function programsAmong(words: readonly string[], site: Site): string[] {
  return words
    .flatMap((word) => [resolve(site.project, word), (!word.includes("/") && programOn(site, word)) || []].flat())
    .filter((path) => {
      const stats = reachableTarget(path);
      return stats?.isFile() && (SCRIPT.test(path) || stats.mode & 0o100) && staysIn(site.project, path);
    });
}

/** The paths that must be readable for Ambit, the client, the programs on the `PATH` and those in `named` to run. */
export function installations(site: Site, client: string, named: readonly string[]): string[] {
  const { project, env } = site;
  const toolchains = machineFor(project, { ...env, PATH: searchPath(site).join(":") }).toolchains();
  const programs = [process.execPath, client, ...named].map(realPathOrItself);
  const ambit = [
    ...["bin", "dist", "presets", "package.json"].map((name) => join(INSTALL_FOLDER, name)),
    ...[...selfAndAbove(INSTALL_FOLDER)].map((folder) => join(folder, "node_modules")),
    ...dependenciesOf(INSTALL_FOLDER),
  ];
  const besideClient = [dirname(realPathOrItself(client)), env.VOLTA_HOME ?? ""];
  return [...toolchains, ...programs, ...programs.flatMap(librariesOf), ...ambit, ...besideClient].filter(
    (path) => existsSync(path) && staysIn(project, path),
  );
}

/** Where Node finds each package that one needs. With pnpm these are links, which may lead to a store elsewhere. */
function dependenciesOf(top: string): string[] {
  const [found, folders] = [new Set<string>(), new Set([top])];
  for (const folder of folders) {
    const manifest = unlessThrown(() => JSON.parse(readFileSync(join(folder, "package.json"), "utf8")));
    for (const name of Object.keys({ ...manifest?.dependencies, ...manifest?.optionalDependencies })) {
      const holder = folderHolding(`node_modules/${name}`, folder);
      if (holder === undefined) continue;
      found.add(join(holder, "node_modules", name));
      folders.add(realPathOrItself(join(holder, "node_modules", name)));
    }
  }
  return [...found];
}

/** A package needs those beside it, and a program in `bin` the `lib` beside that. */
function librariesOf(program: string): string[] {
  const packages = [...selfAndAbove(program)].findLast((folder) => basename(folder) === "node_modules");
  if (packages) return [packages];
  return basename(dirname(program)) === "bin" ? ["lib", "pyvenv.cfg"].map((name) => join(program, "../..", name)) : [];
}

function staysIn(project: string, path: string): boolean {
  return !isWithin(path, project) || isWithin(realPathOrItself(path), project);
}
