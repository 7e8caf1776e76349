import { startingFrom } from "../model/paths.ts";
import type { Analysis } from "./analysis.ts";
import { checkLimit } from "./limits.ts";

const WILDCARD = /^(?:[^\\*?[(]|\\.)*[*?[(]/s;

export function escapePattern(text: string): string {
  return text.replace(/[\\*?[\]()|]/g, "\\$&");
}

function unescapePattern(pattern: string): string {
  return pattern.replace(/\\(.)/gs, "$1");
}

type Token = "*" | ((character: string) => boolean);

/**
 * Tests whole texts against a shell pattern, in time bounded by the product of their lengths.
 * A character class or an extended group matches more than it does in bash, never less.
 */
export function patternTest(pattern: string, ignoreCase = false): (text: string) => boolean {
  const fold = (text: string): string => (ignoreCase ? text.toLowerCase() : text);
  const tokens = tokensOf(fold(pattern));
  return (text) => {
    const characters = [...fold(text)];
    let [token, index, starToken, starIndex] = [0, 0, -1, 0];
    while (index < characters.length) {
      const current = tokens[token];
      if (current === "*") [starToken, starIndex] = [token++, index];
      else if (current?.(characters[index] ?? "")) [token, index] = [token + 1, index + 1];
      else if (starToken < 0) return false;
      else [token, index] = [starToken + 1, ++starIndex];
    }
    return tokens.slice(token).every((rest) => rest === "*");
  };
}

function tokensOf(pattern: string): Token[] {
  checkLimit("nesting", pattern.match(/[?*+@!]\(/g)?.length ?? 0);
  const pieces = pattern.match(/\\.|[?*+@!]\(.*\)|\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]\\]){0,200}\]|./gsu) ?? [];
  return pieces.map((piece): Token => {
    if (piece === "*" || (piece.charAt(1) === "(" && piece.length > 2 && !piece.startsWith("["))) return "*";
    if (piece === "?") return () => true;
    if (piece.startsWith("[") && piece.length > 2) return bracketTest(piece.slice(1, -1));
    const literal = unescapePattern(piece);
    return (character) => character === literal;
  });
}

function bracketTest(body: string): Token {
  if (/\[[:=.]/.test(body)) return () => true;
  const negated = /^[!^]/.test(body);
  const ranges = [...body.slice(negated ? 1 : 0).matchAll(/\\?(.)(?:-\\?(.))?/gsu)];
  return (character) => ranges.some(([, low = "", high = low]) => low <= character && character <= high) !== negated;
}

/** The paths that a pattern matches, spelled as the shell would. `**` goes to any depth only if `deep`. */
export function expandGlob(pattern: string, cwd: string, analysis: Analysis, deep = false): string[] {
  const segments = pattern.split("/");
  const entries = (prefix: string): ReturnType<Analysis["disk"]["list"]> => {
    const found = analysis.disk.list(startingFrom(cwd, prefix));
    analysis.spend("listing", found.length + 1);
    return found;
  };
  const foldersBelow = (prefix: string): string[] => [
    prefix,
    ...entries(prefix)
      .filter(({ name, kind }) => kind !== "file" && !name.startsWith("."))
      .flatMap(({ name, kind }) => (kind === "link" ? `${prefix}${name}/` : foldersBelow(`${prefix}${name}/`))),
  ];

  let paths = [""];
  for (const [index, segment] of segments.entries()) {
    const isLast = index === segments.length - 1;
    const end = isLast ? "" : "/";
    if (deep && segment === "**" && !isLast) paths = paths.flatMap(foldersBelow);
    else if (WILDCARD.test(segment)) {
      const matches = patternTest(segment);
      const showsHidden = /^\\?\.|\(.*\./.test(segment);
      paths = paths.flatMap((prefix) =>
        entries(prefix)
          .filter(({ name, kind }) => (isLast || kind !== "file") && (showsHidden || name[0] !== ".") && matches(name))
          .map(({ name }) => prefix + name + end),
      );
    } else {
      paths = paths.map((prefix) => prefix + unescapePattern(segment) + end);
      if (isLast) paths = paths.filter((path) => path !== "" && analysis.disk.kind(startingFrom(cwd, path)));
    }
  }
  return paths.sort();
}
