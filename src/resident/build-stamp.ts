import { statSync } from "node:fs";
import { join } from "node:path";
import { INSTALL_FOLDER } from "../system/places.ts";

/** Names the installed code. It changes with an upgrade, and differs between two installations. */
export function buildStamp(): string {
  const stats = statSync(join(INSTALL_FOLDER, "dist/resident.cjs"), { throwIfNoEntry: false });
  return `${INSTALL_FOLDER} ${stats?.ino} ${stats?.ctimeMs}`;
}
