import { readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { INSTALL_FOLDER } from "../system/places.ts";

/** A resident can prepare a command only for a client that shares these with it. */
const NAMESPACES = process.platform === "linux" ? ["user", "pid", "mnt"] : [];

/** Names the installed code and where it runs. It changes with an upgrade, and differs between two installations. */
export function buildStamp(): string {
  const stats = statSync(join(INSTALL_FOLDER, "dist/resident.cjs"), { throwIfNoEntry: false });
  const namespaces = NAMESPACES.map((name) => readlinkSync(`/proc/self/ns/${name}`));
  return [INSTALL_FOLDER, stats?.ino, stats?.ctimeMs, ...namespaces].join(" ");
}
