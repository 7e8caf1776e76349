import { existsSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { machineFor } from "../../core/config/machine.ts";
import { isWithin, selfAndAbove } from "../../core/model/paths.ts";
import { reachableTarget } from "../../core/os/entries.ts";
import { INSTALL_FOLDER } from "../../core/os/places.ts";
import { realPathOrItself } from "../../core/os/resolve.ts";
import type { Site } from "../setup/setup.ts";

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

/** The real paths that must be readable for Ambit, the programs on the `PATH` and those in `named` to run. */
export function installations(site: Site, named: readonly string[]): string[] {
  const { project, env, launcher } = site;
  const toolchains = machineFor(project, { ...env, PATH: searchPath(site).join(":") }).toolchains();
  const programs = [launcher.node, process.execPath, ...named].map(realPathOrItself);
  const ambit = [
    ...["bin", "dist", "presets", "package.json"].map((name) => join(INSTALL_FOLDER, name)),
    ...[...selfAndAbove(INSTALL_FOLDER)].map((folder) => join(folder, "node_modules")),
  ];
  return [...toolchains, ...programs, ...programs.map(installationOf), ...ambit, env.VOLTA_HOME ?? ""]
    .filter((path) => existsSync(path) && staysIn(project, path))
    .map(realPathOrItself);
}

/** A package needs those beside it, and a program in `bin` the `lib` beside that. */
function installationOf(program: string): string {
  const folders = [...selfAndAbove(program)];
  const folder = dirname(program);
  const beside = basename(folder) === "bin" ? join(folder, "../lib") : folder;
  return folders.findLast((each) => basename(each) === "node_modules") ?? beside;
}

function staysIn(project: string, path: string): boolean {
  return !isWithin(path, project) || isWithin(realPathOrItself(path), project);
}
