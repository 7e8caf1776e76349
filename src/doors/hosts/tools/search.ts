import type { Walk } from "../../../core/model/effect.ts";
import { AmbitError } from "../../../core/model/errors.ts";

const GLOB_CHARACTER = /[*?[{(]/;

/** At least the files of ripgrep's commonest `--type`s. Any other type counts as every file. */
const TYPE_GLOBS = new Map([
  ["js", "*.{js,jsx,cjs,mjs,vue}"],
  ["ts", "*.{ts,tsx,cts,mts}"],
  ["py", "*.{py,pyi}"],
  ["go", "*.go"],
  ["rust", "*.rs"],
  ["java", "*.{java,jsp,jspx,properties}"],
  ["css", "*.{css,scss}"],
  ["md", "*.{md,mdx,markdown,mdown,mdwn,mkd,mkdn}"],
]);

export function globOfType(type: string | undefined): string | undefined {
  return TYPE_GLOBS.get(type ?? "");
}

/** The folder that a glob starts in, and the rest of it. */
export function splitGlob(glob: string): { base: string; rest: string } {
  const first = glob.search(GLOB_CHARACTER);
  if (first < 0) return { base: glob, rest: "" };
  const cut = glob.lastIndexOf("/", first) + 1;
  return { base: glob.slice(0, cut), rest: glob.slice(cut) };
}

/** The folder that holds all that a glob can match. Throws if there is none. */
export function startOfGlob(glob: string, folderKey: string): string {
  const { base, rest } = splitGlob(glob);
  if (/\.\.|[{,|(][/~]/.test(rest)) throw new AmbitError(`The pattern leaves its folder. Name one in "${folderKey}".`);
  return base;
}

/**
 * The files that ripgrep visits when a host adds `--glob` to its `usual` walk. Where that is in doubt, more.
 * Ripgrep matches a glob with a slash from the working folder, which is the walk's root only if `startsInCwd`.
 */
export function ripgrepWalk(usual: Walk, glob: string | undefined, startsInCwd: boolean): Walk {
  if (glob === undefined) return usual;
  const everything = { excludeFolders: usual.excludeFolders };
  if (/^![^\s,/]+$/.test(glob)) return { ...usual, exclude: [glob.slice(1)] };

  // Some hosts pass the text as one glob, and some split it into several.
  const parts = glob.split(/\s+/).flatMap((part) => (part.includes("{") ? part : part.split(",")));
  const globs = [...new Set([glob, ...parts])].filter(Boolean);
  if (globs.some((each) => /^[!#]|\\|\{[^}]*\//.test(each))) return everything;

  const include = globs.map((each) => (startsInCwd ? each.replace(/^\.?\//, "") : each.replace(/^.*\//s, "")));
  // A glob that matches folders too leads into those that are hidden or ignored.
  return { ...(include.some((each) => /\*$|^$/.test(each)) ? everything : usual), include };
}
