import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { REPOSITORY } from "./world.ts";

/** Installs the pinned clients if they are missing, and gives a PATH on which they and their Node come first. */
export function clientsPath() {
  execFileSync(process.execPath, [join(REPOSITORY, "scripts/setup.mjs"), "test/clients"]);
  const folders = [join(REPOSITORY, "test/clients"), process.env.AMBIT_MORE_CLIENTS ?? []].flat();
  return [...folders.map((folder) => join(folder, "node_modules/.bin")), process.env.PATH].join(":");
}
