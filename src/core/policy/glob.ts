import expandBraces from "brace-expansion";
import { LimitError } from "../model/errors.ts";
import { shorten } from "../model/text.ts";

const SPECIAL = /[*?[\]{}\\]/g;
/** An escaped character, a character class, or any one character. */
const TOKEN = /\\.|\[[!^]?[^\]]+\]|./gsu;

export function escapeGlob(path: string): string {
  return path.replace(SPECIAL, "\\$&");
}

export function unescapeGlob(pattern: string): string {
  return pattern.includes("\\") ? pattern.replace(/\\(.)/gs, "$1") : pattern;
}

/** Whether a pattern, its braces already expanded, has a wildcard. */
export function isGlob(pattern: string): boolean {
  return /[*?[]/.test(pattern.includes("\\") ? pattern.replace(/\\./gs, "") : pattern);
}

export const MAX_ALTERNATIVES = 1000;
const MAX_EXPANDED_LENGTH = 1_000_000;

/** An upper bound, found without expanding. Each brace counts as one, which limits their nesting too. */
export function hasTooManyAlternatives(pattern: string): boolean {
  const bare = pattern.replace(/\\./gs, "_");
  const runs = bare.split(/[{}]/);
  const choices = runs.reduce((product, run) => product * run.split(",").length, 1);
  const count = Math.max(choices, runs.length);
  return bare.includes("{") && (count > MAX_ALTERNATIVES || count * pattern.length > MAX_EXPANDED_LENGTH);
}

/** Expands `{a,b}`. Past its own limits the library silently drops patterns, so ours are checked first. */
export function alternatives(pattern: string): string[] {
  if (!pattern.includes("{")) return [pattern];
  const patterns = hasTooManyAlternatives(pattern) ? undefined : expandBraces(pattern);
  if (patterns && patterns.length <= MAX_ALTERNATIVES) return patterns;
  throw new LimitError(`"${shorten(pattern, 80)}" stands for over ${MAX_ALTERNATIVES} patterns. Use a wildcard.`);
}

/** Splits an absolute pattern into the path before its first wildcard, and the rest. */
export function splitAtWildcard(pattern: string): { root: string; rest: string } {
  if (!isGlob(pattern)) return { root: unescapeGlob(pattern), rest: "" };
  const segments = pattern.split("/");
  const first = segments.findIndex(isGlob);
  return { root: unescapeGlob(segments.slice(0, first).join("/")) || "/", rest: segments.slice(first).join("/") };
}

/** The path that all matches of an absolute pattern lie within. */
export function literalRoot(pattern: string): string {
  return splitAtWildcard(pattern).root;
}

/** Matches one name against `*`, `?` and `[a-z]`. A dot is not special. */
export function nameMatcher(glob: string): RegExp {
  const pieces = [""];
  for (const token of glob.match(TOKEN) ?? []) {
    if (token === "*") pieces.push("");
    else pieces[pieces.length - 1] += tokenSource(token);
  }
  return joinedByStars(pieces);
}

/** Text that is in every name that the glob matches. */
export function longestPlainPart(glob: string): string {
  let [longest, part] = ["", ""];
  for (const token of glob.match(TOKEN) ?? []) {
    part = isGlob(token) ? "" : part + unescapeGlob(token);
    if (part.length > longest.length) longest = part;
  }
  return longest;
}

/** Matches text in which only `*` is special. */
export function starMatcher(pattern: string): RegExp {
  return joinedByStars(pattern.split("*").map(literalSource));
}

export function literalSource(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

function tokenSource(token: string): string {
  if (token === "?") return ".";
  if (token.length < 3 || !token.startsWith("[")) return literalSource(unescapeGlob(token));
  const negated = /^\[[!^]./su.test(token) && token.length > 3;
  const members = token.slice(negated ? 2 : 1, -1).replace(/(.)-(.)|./gsu, (member, low?: string, high?: string) => {
    const source = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;
    if (low === undefined || high === undefined) return source(member);
    return low <= high ? `${source(low)}-${source(high)}` : "";
  });
  // Web frameworks name folders like `[id]`, so a class also matches its own text.
  return `(?:${literalSource(token)}|[${negated ? "^" : ""}${members}])`;
}

/** Each middle piece matches at its first position and never backtracks, so no name can make matching slow. */
function joinedByStars([first, ...others]: readonly string[]): RegExp {
  const last = others.pop();
  const middle = others.map((piece, index) => `(?=(.*?${piece}))(?:\\${index + 1})`).join("");
  return new RegExp(`^${first}${middle}${last === undefined ? "" : `.*${last}`}$`, "su");
}
