import { closeSync, constants, existsSync, openSync, readdirSync, readFileSync, statfsSync } from "node:fs";
import { dirname } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { memoised } from "../model/lists.ts";
import { isWithinAny, selfAndAbove } from "../model/paths.ts";
import { reachableEntry } from "./entries.ts";
import { decodeName, onDisk } from "./file-name.ts";
import { isRoot } from "./processes.ts";
import { realPath } from "./resolve.ts";

/** ext4, xfs, btrfs, tmpfs, f2fs, zfs, bcachefs and overlay. */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x1021994, 0xf2f52010, 0x2fc12fc1, 0xca451a4e, 0x794c7630];

/** What the planning of mounts needs to know of the disk. */
export interface Disk {
  exists(path: string): boolean;
  realPath(path: string): string;
  kindOf(realPath: string): "folder" | "file" | undefined;
  canList(folder: string): boolean;
  namesIn(folder: string): readonly string[];
}

/** The real disk. What this user cannot reach is planned as absent. */
export const HOST_DISK: Disk = {
  exists: (path) => existsSync(path),
  realPath: (path) => unlessThrown(() => realPath(path)) ?? path,
  kindOf(path) {
    const stats = reachableEntry(path);
    return stats?.isDirectory() ? "folder" : stats?.isFile() ? "file" : undefined;
  },
  canList: (folder) =>
    unlessThrown(() => closeSync(openSync(onDisk(`${folder}/.`), constants.O_RDONLY)) ?? true) ?? false,
  namesIn: (folder) => readdirSync(folder),
};

/** The disk for one plan, which asks about most paths several times. */
export function rememberingDisk(): Disk {
  const { exists, realPath, kindOf } = HOST_DISK;
  return { ...HOST_DISK, exists: memoised(exists), realPath: memoised(realPath), kindOf: memoised(kindOf) };
}

/** Other file systems may change with no event on this machine. */
export function isOnLocalDisk(path: string): boolean {
  return process.platform === "linux" && LOCAL_FILE_SYSTEMS.includes(statfsSync(path).type);
}

export function mountPoints(pid: number | "self" = "self"): string[] {
  const rows = decodeName(readFileSync(`/proc/${pid}/mountinfo`))
    .trimEnd()
    .split("\n");
  const unescaped = (field = ""): string =>
    field.replace(/\\(\d{3})/g, (_escape, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
  return rows.map((row) => unescaped(row.split(" ")[4]));
}

/** The paths that Unix sockets are bound to. A read-only mount does not stop a connection to one. */
export function allBoundSockets(roots: readonly string[] = ["/"]): string[] {
  if (process.platform !== "linux") return [];
  const paths = readFileSync("/proc/net/unix", "utf8").match(/(?<= )\/.*$/gm) ?? [];
  return [...new Set(paths)]
    .map(HOST_DISK.realPath)
    .filter((path) => isWithinAny(path, roots) && reachableEntry(path)?.isSocket());
}

/** Those that a command's sandbox can reach. */
export function boundSockets(roots?: readonly string[]): string[] {
  return allBoundSockets(roots).filter((path) => ![...selfAndAbove(dirname(path))].some(isOpenOnlyToRoot));
}

/** In a user namespace, root cannot enter another user's private folder, not even to mount something there. */
function isOpenOnlyToRoot(folder: string): boolean {
  const stats = isRoot() ? reachableEntry(folder) : undefined;
  return stats !== undefined && stats.uid !== 0 && (stats.mode & 0o011) === 0;
}
