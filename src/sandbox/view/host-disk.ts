import { existsSync, readdirSync, readFileSync } from "node:fs";
import { entryAt } from "../../system/entries.ts";
import { realPath } from "../../system/resolve.ts";
import type { Disk } from "./plan.ts";

/** The real disk. What this user cannot reach is planned as absent. */
export const HOST_DISK: Disk = {
  exists: (path) => existsSync(path),
  realPath: (path) => unlessUnreachable(() => realPath(path)) ?? path,
  kindOf(path) {
    const stats = unlessUnreachable(() => entryAt(path));
    return stats?.isDirectory() ? "folder" : stats?.isFile() ? "file" : undefined;
  },
  namesIn: (folder) => readdirSync(folder),
};

export function unlessUnreachable<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

export function mountPoints(): string[] {
  const rows = readFileSync("/proc/self/mountinfo", "utf8").trimEnd().split("\n");
  const unescaped = (field = ""): string =>
    field.replace(/\\(\d{3})/g, (_escape, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
  return rows.map((row) => unescaped(row.split(" ")[4]));
}

/** The paths that Unix sockets are bound to. A read-only mount does not stop a connection to one. */
export function boundSockets(): string[] {
  const paths = readFileSync("/proc/net/unix", "utf8").match(/(?<= )\/.*$/gm) ?? [];
  return [...new Set(paths)]
    .map(HOST_DISK.realPath)
    .filter((path) => unlessUnreachable(() => entryAt(path))?.isSocket());
}
