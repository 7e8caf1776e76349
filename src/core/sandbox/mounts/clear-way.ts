import { rmSync } from "node:fs";
import { isWithin } from "../../model/paths.ts";
import { entryAt } from "../../os/entries.ts";
import { HOST_DISK } from "../../os/host-disk.ts";
import { withPinnedUnchecked } from "../../os/pinned.ts";
import type { Fixture, Mount } from "./mounts.ts";

/** Removes a link or file that a command left on the way from `top`, which it can write, to the place `below`. */
export function clearWayUnchecked(top: string, below: string, endsInFile = false): void {
  let way = top;
  for (const name of below.split("/").slice(1)) {
    way += `/${name}`;
    const stats = entryAt(way);
    if (stats?.isDirectory() || (endsInFile && way === top + below && stats?.isFile())) continue;
    if (stats) withPinnedUnchecked(way, (entry) => rmSync(entry));
    return;
  }
}

/** An older bubblewrap follows a link where a mount point goes, and creates that wherever the link leads. */
export function clearMountPoints(mounts: readonly Mount[], fixtures: readonly Fixture[]): void {
  for (const { source, at: top } of fixtures.filter(({ writable }) => writable)) {
    for (const { at } of mounts) {
      if (at !== top && isWithin(at, top))
        clearWayUnchecked(source, at.slice(top.length), HOST_DISK.kindOf(at) === "file");
    }
  }
}
