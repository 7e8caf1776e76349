import { rmSync } from "node:fs";
import { isWithin } from "../../model/paths.ts";
import { entryAt } from "../../os/entries.ts";
import { HOST_DISK } from "../../os/host-disk.ts";
import { withPinned } from "../../os/pinned.ts";
import type { BindMount, Mount } from "./mounts.ts";

/** Removes a symlink or file that a command left on the path from `top`, which it can write, to `below`. */
export function clearWay(top: string, below: string, endsInFile = false): void {
  let way = top;
  for (const name of below.split("/").slice(1)) {
    way += `/${name}`;
    const stats = entryAt(way);
    if (stats?.isDirectory() || (endsInFile && way === top + below && stats?.isFile())) continue;
    if (stats) withPinned(way, (entry) => rmSync(entry));
    return;
  }
}

/** An older bubblewrap follows a symlink at a mount point, and creates the mount point wherever that leads. */
export function clearMountPoints(mounts: readonly Mount[], fixtures: readonly BindMount[]): void {
  for (const { source, at: top } of fixtures.filter(({ writable }) => writable)) {
    for (const { at } of mounts) {
      if (at !== top && isWithin(at, top)) clearWay(source, at.slice(top.length), HOST_DISK.kindOf(at) === "file");
    }
  }
}
