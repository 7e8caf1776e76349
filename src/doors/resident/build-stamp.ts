import { readlinkSync, statSync } from "node:fs";
import { INSTALL_FOLDER } from "../../core/os/places.ts";

/** The resident can prepare a command only for a client that shares these namespaces with it. */
const NAMESPACES = process.platform === "linux" ? ["user", "pid", "mnt"] : [];

/** Identifies the installed code. It changes with an upgrade, and differs between two installations. */
export function codeStamp(): string {
  const stats = statSync(`${INSTALL_FOLDER}/dist/resident.cjs`, { throwIfNoEntry: false });
  return `${INSTALL_FOLDER} ${stats?.ino} ${stats?.ctimeMs}`;
}

/** Identifies the installed code and the namespaces that it runs in. */
export function buildStamp(): string {
  return [codeStamp(), ...NAMESPACES.map((name) => readlinkSync(`/proc/self/ns/${name}`))].join(" ");
}
