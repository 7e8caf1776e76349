import type { Word } from "../model/effect.ts";

/** A word, a variable or a command's output: its text, or as much as can be said about it. */
export type Value = string | Vague;

export interface Vague {
  /** Describes the value to a person. */
  readonly text: string;
  /** The value's known prefix. */
  readonly start: string;
  /** It may stand for any number of words. */
  readonly many?: boolean;
  /** The value has no whitespace or wildcard and is not an option, like the name of a branch. */
  readonly isName?: boolean;
  /** Its text with `NUMBER` where a number, a date or a hash stands. */
  readonly shape?: string;
  /** Each line starts with a number and a colon, as those of `grep -n` do. */
  readonly hasLineNumbers?: boolean;
  readonly choices?: Choices;
}

/** All that a value can be, such as the names that `find` may print. */
export interface Choices {
  /** `undefined` where there are too many to list. */
  list(): readonly string[] | undefined;
  /** Folders that hold them all, and globs of which each name matches one. */
  readonly within?: {
    readonly folders: readonly Value[];
    readonly names: readonly string[] | undefined;
    readonly followLinks?: boolean;
    /** The files are selected by content, so most of those listed will not be selected. */
    readonly byContent?: boolean;
  };
}

/** No word of a command can hold this character. */
export const NUMBER = "\0";

export function vague(text: string): Vague {
  return { text, start: "" };
}

export function someNumber(text: string, shape = NUMBER): Vague {
  return { text, start: shape.split(NUMBER, 1)[0] ?? "", shape };
}

export function someName(text: string): Vague {
  return { text, start: "", isName: true };
}

/** The one name that a look-up prints, unless its arguments could smuggle in more. */
export function nameFor(args: readonly Value[], text: string): Vague | undefined {
  return args.every((word) => /^[\w.-]+$/.test(known(word) ?? "")) ? someName(text) : undefined;
}

export function oneOf(text: string, list: Choices["list"], within?: Choices["within"]): Vague {
  let listed: { readonly items: readonly string[] | undefined } | undefined;
  const once = (): readonly string[] | undefined => {
    listed ??= { items: list() };
    return listed.items;
  };
  return { text, start: "", choices: { list: once, within } };
}

export function known(value: Value | undefined): Word {
  return typeof value === "string" ? value : undefined;
}

export function shown(value: Value): string {
  return typeof value === "string" ? value : value.text;
}

export function startOf(value: Value): string {
  return typeof value === "string" ? value : value.start;
}

/** The text with a digit for each number in it: enough to read a script or an address by. */
export function sample(value: Value | undefined): string | undefined {
  return typeof value === "string" ? value : value?.shape?.replaceAll(NUMBER, "1");
}

export function isNumeric(value: Value): boolean {
  return /^\s*[-+]?\d*\s*$/.test(sample(value) ?? "?");
}

/** Every text that the value can have, where they can be listed. */
export function possibilities(value: Value): readonly string[] | undefined {
  return typeof value === "string" ? [value] : value.choices?.list();
}

export function mayBeOption(value: Vague): boolean {
  if (value.choices) return value.choices.list()?.some((each) => each.startsWith("-")) ?? !value.choices.within;
  if (value.start !== "") return value.start.startsWith("-");
  return !value.isName && value.shape === undefined;
}

/** Applies a function of text to whatever the value may be. */
export function transformed(value: Value, change: (text: string) => string | readonly string[]): Value {
  if (typeof value !== "string") {
    return value.choices ? oneOf(value.text, () => value.choices?.list()?.flatMap(change)) : vague(value.text);
  }
  const result = change(value);
  return typeof result === "string" ? result : oneOf(value, () => result);
}

/** The value without its first characters, which must be known. */
export function after(value: Value, length: number): Value {
  if (typeof value === "string") return value.slice(length);
  return { text: value.text, start: value.start.slice(length), shape: value.shape?.slice(length), many: value.many };
}

export function concatenate(values: readonly Value[], text = values.map(shown).join("")): Value {
  const parts = values.filter((value) => value !== "");
  const unknowns = parts.filter((part) => typeof part !== "string");
  const [first] = unknowns;
  if (!first) return parts.join("");
  if (parts.length === 1) return first;
  if (unknowns.some((part) => part.many && !part.choices)) return { ...vague(text), many: true };
  if (unknowns.every((part) => part.shape !== undefined)) {
    return someNumber(text, parts.map((part) => (typeof part === "string" ? part : part.shape)).join(""));
  }
  if (first.choices && unknowns.every((part) => part === first)) {
    const fill = (choice: string): string => parts.map((part) => known(part) ?? choice).join("");
    // Of several words only the outer ones are joined to the text beside them, and there may be none.
    const list = (): string[] | undefined =>
      first.choices
        ?.list()
        ?.concat(first.many ? "" : [])
        .flatMap((choice) => (first.many ? [fill(choice), choice] : fill(choice)));
    return { ...oneOf(text, list), many: first.many };
  }
  const start = parts.slice(0, parts.indexOf(first)).join("") + first.start;
  const isName = parts.every((part) => (typeof part === "string" ? !/[\s*?[]/.test(part) : part.isName || part.shape));
  return { text, start, isName: isName && !start.startsWith("-") };
}

/** The lines of a command's output, as one value that may be any of them. */
export function anyLineOf(output: Value): Value {
  return typeof output === "string" ? oneOf("a line of input", () => output.split(/[\n\0]/).filter(Boolean)) : output;
}
