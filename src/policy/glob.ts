import expandBraces from "brace-expansion";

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

/** The patterns that `{a,b}` stands for. */
export function alternatives(pattern: string): string[] {
  return pattern.includes("{") ? expandBraces(pattern) : [pattern];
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

/** Matches text in which only `*` is special. */
export function starMatcher(pattern: string): RegExp {
  return joinedByStars(pattern.split("*").map(literalSource));
}

function literalSource(text: string): string {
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

/** Each middle piece is taken at its first place and never given back, so no name can make matching slow. */
function joinedByStars([first, ...others]: readonly string[]): RegExp {
  const last = others.pop();
  const middle = others.map((piece, index) => `(?=(.*?${piece}))(?:\\${index + 1})`).join("");
  return new RegExp(`^${first}${middle}${last === undefined ? "" : `.*${last}`}$`, "su");
}
