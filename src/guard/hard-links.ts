import { lstatSync, type Stats } from "node:fs";
import { basename, dirname } from "node:path";
import type { PathOperation } from "../model/operation.ts";
import { isWithin } from "../model/paths.ts";
import type { Policy } from "../policy/policy.ts";
import { type Ruling, stricterOf } from "../policy/rule.ts";
import { walkTree } from "../system/walk.ts";

/** Package managers and build tools link these from their stores as a matter of course. */
const STORES =
  /^\/(usr|bin|sbin|lib\w*|opt|nix)\/|\/(node_modules|site-packages|\.git\/objects|target\/(debug|release))\//;
const MAX_SEARCHED = 200_000;

function namesOf(file: Stats, folder: string): string[] {
  const names: string[] = [];
  let searched = 0;
  walkTree(folder, {}, ({ path, kind }) => {
    if (kind === "folder") return ["node_modules", ".git"].includes(basename(path)) ? "skip" : undefined;
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats?.ino === file.ino && stats.dev === file.dev) names.push(path);
    return names.length === file.nlink || ++searched > MAX_SEARCHED ? "stop" : undefined;
  });
  return names;
}

/** A file with several names is as protected as the most protected of them, and one that cannot be found is not granted. */
export function judgeOtherNames(policy: Policy, op: PathOperation, path: string, file: Stats): Ruling | undefined {
  if (op === "delete" || (op === "read" && STORES.test(path))) return undefined;
  const folders = [dirname(path), ...(isWithin(path, policy.project) ? [policy.project] : [])];
  let names: string[] = [];
  for (const folder of folders) if (names.length < file.nlink) names = namesOf(file, folder);

  const hidden = { verdict: policy.unnamed, note: "It is a hard link to a file elsewhere, which may be protected." };
  return names
    .map((name): Ruling => ({ ...policy.path(op, name, false), note: `It is a hard link to ${name}.` }))
    .reduce(stricterOf, names.length < file.nlink ? hidden : { verdict: "allow" });
}
