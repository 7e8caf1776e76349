import { readFileSync } from "node:fs";
import { dirname, relative } from "node:path";
import ignore, { type Ignore } from "ignore";
import type { Walk } from "../model/effect.ts";
import { codeOf, LimitError } from "../model/errors.ts";
import { isWithin, startingFrom } from "../model/paths.ts";
import { alternatives } from "../policy/glob.ts";
import { PathIndex } from "../policy/path-index.ts";
import { entriesIn, type Listed } from "./entries.ts";
import { onDisk } from "./file-name.ts";
import { folderHolding } from "./places.ts";
import { locate } from "./resolve.ts";

export interface TreeEntry {
  /** Real, but for a link that the walk does not follow. */
  readonly path: string;
  /** Below the root as the program would name it, starting with a slash. */
  readonly suffix: string;
  readonly kind: "file" | "folder" | "link";
  /** False for a folder that the walk only passes through, as its `include` names other things. */
  readonly selected: boolean;
}

const MAX_TREE_ENTRIES = 1_000_000;

type Filter = (suffix: string, isFolder: boolean) => boolean;

function filterOf(globs: readonly string[] = []): Filter | undefined {
  if (globs.length === 0) return undefined;
  const index = new PathIndex<true>();
  for (const glob of globs.flatMap(alternatives)) {
    const bare = glob.replace(/^\.\/|\/$/g, "");
    index.add(bare.includes("/") ? bare : `**/${bare}`, "file", true);
  }
  return (suffix, isFolder) => index.covering(suffix, isFolder ? undefined : false).length > 0;
}

/** The `.gitignore` files above an entry, the nearest first. */
export type Ignores = readonly { readonly folder: string; readonly rules: Ignore }[];

/** Later files win. `.gitignore` counts only inside a repository. */
function withIgnoresOf(folder: string, above: Ignores, repository: string | undefined, walk: Walk): Ignores {
  const names = [
    ...(repository && isWithin(folder, repository) ? [".gitignore"] : []),
    ...(walk.skipIgnored === "git" ? [] : [".ignore", ".rgignore"]),
  ];
  const texts = names.flatMap((name) => {
    const { path, stats } = locate(startingFrom(folder, name));
    return stats?.isFile() ? [readFileSync(onDisk(path), "utf8")] : [];
  });
  return withIgnoreText(folder, texts.join("\n"), above);
}

export function withIgnoreText(folder: string, text: string, above: Ignores): Ignores {
  if (text.trim() === "") return above;
  return [{ folder, rules: ignore({ ignorecase: false, allowRelativePaths: true }).add(text) }, ...above];
}

function ignoresAbove(root: string, repository: string | undefined, walk: Walk): Ignores {
  if (root === "/") return [];
  return withIgnoresOf(dirname(root), ignoresAbove(dirname(root), repository, walk), repository, walk);
}

/** Undefined where no file speaks of the entry. */
export function isIgnored(path: string, isFolder: boolean, ignores: Ignores): boolean | undefined {
  for (const { folder, rules } of ignores) {
    if (!isWithin(path, folder)) continue;
    const { ignored, unignored } = rules.test(relative(folder, path) + (isFolder ? "/" : ""));
    if (ignored || unignored) return ignored;
  }
  return undefined;
}

function listing(folder: string): Listed[] {
  try {
    return entriesIn(folder);
  } catch (error) {
    // What cannot be listed here cannot be listed by the program either.
    if (["EACCES", "EPERM", "ENOENT", "ENOTDIR", "EINVAL", "ESRCH"].includes(codeOf(error) ?? "")) return [];
    throw error;
  }
}

/**
 * Visits what a program would reach below a real folder, nearest first, so that a refusal is found early.
 * `visit` returns `skip` to stay out of a folder and `stop` to end the walk.
 */
export function walkAsProgram(
  root: string,
  walk: Walk,
  visit: (entry: TreeEntry) => "skip" | "stop" | undefined,
): void {
  const [include, exclude, excludeFolders] = [walk.include, walk.exclude, walk.excludeFolders].map(filterOf);
  const repository = walk.skipIgnored ? folderHolding(".git", root) : undefined;
  const queue = [
    { path: root, suffix: "", depth: 0, ignores: walk.skipIgnored ? ignoresAbove(root, repository, walk) : [] },
  ];
  const entered = new Set([root]);
  let count = 0;

  for (const folder of queue) {
    if (folder.depth >= (walk.maxDepth ?? Infinity)) continue;
    const entries = listing(folder.path);
    if (entries.length === 0) continue;
    const ignores = walk.skipIgnored ? withIgnoresOf(folder.path, folder.ignores, repository, walk) : folder.ignores;
    for (const found of entries) {
      if (++count > MAX_TREE_ENTRIES) {
        throw new LimitError(
          `${root} holds over ${MAX_TREE_ENTRIES} entries, too many to decide. Name a smaller folder.`,
        );
      }
      const name = startingFrom(folder.path, found.name);
      const target = found.isSymbolicLink() && walk.followLinks ? locate(name) : undefined;
      const path = target?.path ?? name;
      const isFolder = (target ? target.stats : found)?.isDirectory() ?? false;
      const suffix = `${folder.suffix}/${found.name}`;

      const isNamed = include?.(suffix, isFolder);
      if ((isFolder ? excludeFolders : exclude)?.(suffix, isFolder)) continue;
      if (!isNamed) {
        if (include && !isFolder) continue;
        // A `!name` line brings back a hidden file too.
        if (isIgnored(name, isFolder, ignores) ?? (walk.skipHidden && found.name.startsWith("."))) continue;
      }

      const kind = isFolder ? "folder" : found.isSymbolicLink() && !target ? "link" : "file";
      const answer = visit({ path, suffix, kind, selected: isNamed !== false });
      if (answer === "stop") return;
      if (!isFolder || answer === "skip" || entered.has(path)) continue;
      entered.add(path);
      queue.push({ path, suffix, depth: folder.depth + 1, ignores });
    }
  }
}
