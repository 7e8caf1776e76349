import { resolve } from "node:path";
import { unlessThrown } from "../../../core/model/errors.ts";
import { startingFrom } from "../../../core/model/paths.ts";
import type { Respelling } from "../host.ts";

export const trimmed: Respelling = (path) => path.trim();
export const fromHome: Respelling = (path, home) => path.replace(/^~(?=\/|$)/, () => home);
export const withoutMention: Respelling = (path) => path.replace(/^@[\\/]*/, "");
export const withoutFileScheme: Respelling = (path) => path.replace(/^file:\/\/(localhost)?/, "");
export const unescaped: Respelling = (path) => path.replace(/\\([^\w/.])/g, "$1");
export const percentDecoded: Respelling = (path) => unlessThrown(() => decodeURIComponent(path)) ?? path;

/** Every reading of a path: a host may skip each respelling, and drop `..` before or after it follows symlinks. */
export function readingsOf(written: string, respells: readonly Respelling[], cwd: string, home: string): string[] {
  const spellings = new Set([written]);
  for (const respell of respells) for (const each of [...spellings]) spellings.add(respell(each, home));
  const readings = [...spellings].flatMap((path) =>
    path.includes("..") ? [startingFrom(cwd, path), resolve(cwd, path)] : resolve(cwd, path),
  );
  return [...new Set(readings)];
}
