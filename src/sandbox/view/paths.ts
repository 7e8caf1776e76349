import { dirname } from "node:path";
import { isWithin } from "../../model/paths.ts";

export function isWithinAny(path: string, folders: readonly string[]): boolean {
  return folders.some((folder) => isWithin(path, folder));
}

/** Like `isWithinAny`, for many folders. */
export function isAtOrBelow(path: string, folders: ReadonlySet<string>): boolean {
  return folders.has(path) || (dirname(path) !== path && isAtOrBelow(dirname(path), folders));
}

/** Drops each path that lies within another. */
export function outermost(paths: readonly string[]): string[] {
  const all = new Set(paths);
  return [...all].filter((path) => path === "/" || !isAtOrBelow(dirname(path), all));
}
