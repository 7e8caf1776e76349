import { posix } from "node:path";
import { isWithin } from "../../../model/paths.ts";
import { escapePattern, patternTest } from "../../glob.ts";
import type { Invocation } from "../../invocation.ts";
import { possibilities, type Value } from "../../value.ts";
import { rootOf } from "./repository.ts";

/** Tests real paths against pathspecs. With none, or one that cannot be read, it matches all. */
export function pathspecTest(call: Invocation, pathspecs: readonly Value[]): (path: string) => boolean {
  const lists = pathspecs.map(possibilities);
  const texts = lists.flatMap((list) => list ?? ":");
  if (call.cwd === undefined || pathspecs.length === 0 || texts.some((text) => text.startsWith(":"))) return () => true;
  const { realPath } = call.analysis.surroundings;
  const cwd = realPath(call.cwd);
  const plain = new Set(texts.map((text) => (text.startsWith("/") ? realPath(text) : posix.resolve(cwd, text))));
  const globs = texts
    .filter((text) => /[*?[\\]/.test(text))
    .map((text) => patternTest(posix.resolve(escapePattern(cwd), text.replaceAll("**/", "*"))));
  const isNamed = (path: string): boolean => plain.has(path) || (path !== "/" && isNamed(posix.dirname(path)));
  return (path) => isNamed(posix.resolve(path)) || globs.some((matches) => matches(path));
}

/** Spells paths of the repository as git prints them: from the working folder, or else from the top. */
export function spelledFrom(call: Invocation, paths: readonly string[], start: "cwd" | "top"): string[] {
  const folder = start === "top" ? rootOf(call) : call.analysis.surroundings.realPath(call.cwd ?? "/");
  return paths.filter((path) => start === "top" || isWithin(path, folder)).map((path) => posix.relative(folder, path));
}
