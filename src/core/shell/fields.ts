import { posix } from "node:path";
import { startingFrom } from "../model/paths.ts";
import type { Analysis } from "./analysis.ts";
import { escapePattern, expandGlob } from "./glob.ts";
import { concatenate, oneOf, shown, type Vague, type Value, vague } from "./value.ts";

/** A stretch of a word, after substitution and before it is split and matched against files. */
export interface Piece {
  readonly value: Value;
  /** A `literal` is taken as it is, a `pattern` may match files, and the result of an `expansion` is split first. */
  readonly kind: "literal" | "pattern" | "expansion";
  /** It begins a new word, as each element of `"$@"` does. */
  readonly separate?: boolean;
}

export interface ExpansionContext {
  readonly analysis: Analysis;
  readonly cwd: string | undefined;
  /** `IFS` has been set, so words no longer split at whitespace. */
  readonly ownSeparators: boolean;
}

export function patternOf(pieces: readonly Piece[]): string | undefined {
  if (pieces.some(({ value }) => typeof value !== "string")) return undefined;
  return pieces.map(({ value, kind }) => (kind === "literal" ? escapePattern(`${value}`) : value)).join("");
}

/** The arguments that one word becomes. */
export function fieldsOf(pieces: readonly Piece[], text: string, place: ExpansionContext): Value[] {
  const fields: Piece[][] = [[]];
  const add = (piece: Piece): void => void fields.at(-1)?.push(piece);
  for (const piece of pieces) {
    const { value } = piece;
    if (piece.separate) fields.push([]);
    if (piece.kind !== "expansion") add(piece);
    else if (place.ownSeparators) add({ kind: "literal", value: { ...vague(text), many: true } });
    else if (typeof value !== "string") add({ kind: "literal", value: splitVague(value) });
    else {
      for (const [index, word] of value.split(/[ \t\n]+/).entries()) {
        if (index > 0) fields.push([]);
        if (word !== "") add({ kind: /[*?[]/.test(word) ? "pattern" : "literal", value: word });
      }
    }
  }
  return fields.flatMap((field) => (field.length === 0 ? [] : matchFiles(field, text, place)));
}

/** What is still known about a value after word splitting and globbing. */
export function splitVague(value: Vague): Vague {
  if (value.isName || (value.shape !== undefined && !/[\s*?[]/.test(value.shape))) return value;
  const { choices } = value;
  if (!choices) return { ...vague(value.text), many: true };
  const list = (): string[] | undefined => {
    const words = choices.list()?.flatMap((choice) => choice.match(/[^ \t\n]+/g) ?? []);
    return words?.some((word) => /[*?]/.test(word)) ? undefined : words;
  };
  return { ...oneOf(value.text, list, choices.within), many: true };
}

function matchFiles(field: readonly Piece[], text: string, { analysis, cwd }: ExpansionContext): Value[] {
  const whole = concatenate(
    field.map(({ value }) => value),
    text,
  );
  if (!field.some(({ kind }) => kind === "pattern")) return [whole];
  const pattern = patternOf(field);
  const start = pattern?.startsWith("/") ? "/" : cwd;
  if (pattern === undefined || start === undefined) return [{ ...vague(text), many: true }];

  const matches = expandGlob(pattern, start, analysis);
  // `**` is `*` to bash by default, and goes to any depth in zsh or with globstar.
  const shallow = new Set(matches);
  const deeper = pattern.includes("**/")
    ? expandGlob(pattern, start, analysis, true).filter((match) => !shallow.has(match))
    : [];
  for (const folder of new Set([...matches, ...deeper].map((match) => posix.dirname(match)))) {
    analysis.effects.push({ op: "read", target: startingFrom(start, folder), folder: true, source: text });
  }
  // If earlier parts removed the matches, fewer words are left, or the pattern itself.
  if (matches.some((match) => analysis.disk.mayBeRemoved(startingFrom(start, match)))) {
    return [{ ...oneOf(text, () => [...matches, ...deeper, shown(whole)]), many: true }];
  }
  const words = matches.length > 0 ? matches : [whole];
  return deeper.length > 0 ? [...words, { ...oneOf(text, () => deeper), many: true }] : words;
}
