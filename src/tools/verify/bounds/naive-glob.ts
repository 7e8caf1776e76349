// A second reading of globs, slow and plain on purpose. Probes that shared the guard's matcher would share its faults.

const PIECE = /\\.|\[[^\]]+\]|./gsu;

function piecesOf(segment: string): string[] {
  return segment.match(PIECE) ?? [];
}

function isWild(piece: string): boolean {
  return piece === "*" || piece === "?" || (piece.startsWith("[") && piece.length > 1);
}

function sourceOf(piece: string): string {
  if (piece === "*") return "[^/]*";
  if (piece === "?") return "[^/]";
  if (isWild(piece)) return piece.replace(/^\[!/, "[^");
  return unescaped(piece).replace(/[\\^$.*+?()[\]{}|]/, "\\$&");
}

export function unescaped(pattern: string): string {
  return pattern.replace(/\\(.)/gsu, "$1");
}

export function escaped(path: string): string {
  return path.replace(/[\\*?[\]{}]/g, "\\$&");
}

export function hasWildcard(pattern: string): boolean {
  return /[*?[]/.test(pattern) && piecesOf(pattern).some(isWild);
}

/** The folder, or for a plain pattern the path, that all its matches lie in. */
export function fixedPart(pattern: string): string {
  const segments = pattern.split("/");
  const firstWild = segments.findIndex(hasWildcard);
  return unescaped(segments.slice(0, firstWild < 0 ? undefined : firstWild).join("/")) || "/";
}

/** Matches the absolute paths of files. With `below`, also whatever lies under a match. */
export function globExpression(pattern: string, below: boolean): RegExp {
  const source = (below ? pattern : pattern.replace(/\/\*\*$/, "/**/*"))
    .split("/")
    .filter(Boolean)
    .map((segment) => (segment === "**" ? "(/[^/]+)*" : `/${piecesOf(segment).map(sourceOf).join("")}`))
    .join("");
  return new RegExp(`^${source}${below ? "(/.*)?" : ""}$`, "s");
}

/** A path that `pattern` matches, with `word` for each `*`, and the folders `between` for each inner `**`. */
export function instanceOf(pattern: string, word: string, between: readonly string[] = []): string {
  const fill = (piece: string): string => {
    if (piece === "*") return word;
    if (!isWild(piece)) return unescaped(piece);
    return (
      [..."xX0123456789abcdefghijklmnopqrstuvwyz_", ...piece].find((each) => new RegExp(sourceOf(piece)).test(each)) ??
      "x"
    );
  };
  const segments = pattern.split("/");
  return segments
    .flatMap((segment, index) => {
      if (segment !== "**") return piecesOf(segment).map(fill).join("");
      return index === segments.length - 1 ? [...between, `${word}.txt`] : between;
    })
    .join("/");
}

/** Matches one word of a command, a host or a tool's name, where only `*` is special. */
export function wordMatches(pattern: string, word: string): boolean {
  if (!pattern.includes("*")) return pattern === word;
  const parts = pattern.split("*").map((part) => part.replace(/[\\^$.+?()[\]{}|]/g, "\\$&"));
  return new RegExp(`^${parts.join(".*")}$`, "s").test(word);
}
