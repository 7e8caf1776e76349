import { unlessThrown } from "../model/errors.ts";
import { reachableEntry, reachableTarget } from "./entries.ts";
import { fileIdentity } from "./identity.ts";
import { pidsIn } from "./processes.ts";

/**
 * The regular files that some process holds open for writing, by identity. Processes that this user may not
 * look into are missed, as is a file that is only mapped. Empty off Linux.
 */
export function filesOpenForWriting(procFolder = "/proc"): Set<string> {
  const files = new Set<string>();
  if (process.platform !== "linux") return files;
  for (const pid of numbersIn(procFolder)) addOpenFiles(`${procFolder}/${pid}/fd`, 0o200, files);
  return files;
}

/** The regular files that this process has open, in any way. */
export function filesOpenHere(): Set<string> {
  return addOpenFiles("/proc/self/fd", 0o600, new Set());
}

/** A descriptor's link shows in its own mode how the file was opened. */
function addOpenFiles(folder: string, access: number, files: Set<string>): Set<string> {
  for (const descriptor of numbersIn(folder)) {
    const link = `${folder}/${descriptor}`;
    const stats = (reachableEntry(link)?.mode ?? 0) & access ? reachableTarget(link) : undefined;
    if (stats?.isFile()) files.add(fileIdentity(stats));
  }
  return files;
}

function numbersIn(folder: string): number[] {
  return unlessThrown(() => pidsIn(folder)) ?? [];
}
