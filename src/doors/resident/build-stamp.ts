import { readlinkSync } from "node:fs";
import { reachableTarget } from "../../core/os/entries.ts";
import { stateAcrossRestarts } from "../../core/os/identity.ts";
import { INSTALL_FOLDER } from "../../core/os/places.ts";

/** The resident can prepare a command only for a client that shares these namespaces with it. */
const NAMESPACES = process.platform === "linux" ? ["user", "pid", "mnt"] : [];

/** Identifies the installed code. It changes with an upgrade, and differs between two installations. */
export function codeStamp(): string {
  return `${INSTALL_FOLDER} ${stateAcrossRestarts(reachableTarget(`${INSTALL_FOLDER}/dist/resident.cjs`))}`;
}

/** Identifies the installed code and the namespaces that a process runs in. */
export function buildStamp(pid: number | "self" = "self"): string {
  return [codeStamp(), ...NAMESPACES.map((name) => readlinkSync(`/proc/${pid}/ns/${name}`))].join(" ");
}
