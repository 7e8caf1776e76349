import { renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { onDisk } from "../os/file-name.ts";

/** Gives an entry a new inode in one step. `create` makes the new file at the path that it is given. */
export function replaceUnchecked(pinned: string, create: (temp: string) => void): void {
  const temp = `${dirname(pinned)}/.ambit-${process.pid}`;
  try {
    create(temp);
    renameSync(temp, onDisk(pinned));
  } finally {
    rmSync(temp, { force: true });
  }
}
