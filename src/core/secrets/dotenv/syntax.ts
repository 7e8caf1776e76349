/** One `NAME=value` of a dotenv file. Its parts are the file's own text, so every parser reads them as it did. */
export interface Assignment {
  readonly name: string;
  /** All before the value, such as `export NAME=`. */
  readonly head: string;
  readonly quote: string;
  /** As it is written, without its quotes. */
  readonly value: string;
  /** False where the value may run on into another assignment, or parsers disagree on where it ends. */
  readonly isClear: boolean;
  /** The end of its line. Of a comment only the `#` is left. */
  readonly tail: string;
}

/** A byte order mark, in text that was read as Latin-1. */
const BOM = /^\xef\xbb\xbf/;
const HEAD = /[ \t]*(?:export[ \t]+)?(?:([A-Za-z_][\w.-]*)[ \t]*=|([A-Z][A-Z\d]*_\w+):(?=[ \t]))[ \t]*/y;
const QUOTED = /(["'`])((?:\\.|(?!\1)[^\\])*\\?)\1(?=[ \t]*(?:[#\r\n]|$))/sy;
/** For bash a `#` within a word is part of the value, and for dotenv it starts a comment. The word is kept whole. */
const BARE = /(?:[^#\r\n]*[^# \t\r\n])?(?:(?<![ \t])#[^ \t\r\n]*)?/y;
const REST_OF_LINE = /([^\r\n]*)(\r\n?|\n|$)/y;

/** A file's assignments, and for each other line text that holds nothing of it. */
export function parseDotenv(text: string): (Assignment | string)[] {
  const parts: (Assignment | string)[] = [...(BOM.exec(text) ?? [])];
  let at = parts.length * 3;
  const take = (pattern: RegExp): string[] => {
    pattern.lastIndex = at;
    const match = pattern.exec(text) ?? [];
    at += match[0]?.length ?? 0;
    return match;
  };
  while (at < text.length) {
    const [head, usual, withColon] = take(HEAD);
    const [, quote = "", quoted] = head ? take(QUOTED) : [];
    const value = quoted ?? (head && take(BARE)[0]) ?? "";
    const [, rest = "", end = ""] = take(REST_OF_LINE);
    const name = usual ?? withColon;
    if (!head || !name || (!quote && isBase64End(name, value))) parts.push(head || rest.trim() ? `#${end}` : end);
    else {
      const isClear = !(quote ? /[\r\n][ \t]*(?:export )?\w+=[^=\r\n]/ : /^["'`]|[ \t]\w+=/).test(value);
      parts.push({ name, head, quote, value, isClear, tail: rest.replace(/[^ \t].*/s, "#") + end });
    }
  }
  return parts;
}

/** The last line of a key that was pasted without quotes looks like an assignment, with part of the key as its name. */
function isBase64End(name: string, value: string): boolean {
  return value === "=" || (value === "" && !/^(?:[A-Z][A-Z\d]*_[A-Z\d_]*|[A-Z]{1,16}|[a-z]+_[a-z_]+)$/.test(name));
}

/** The value that a program gets from text within these quotes. */
export function decoded(text: string, quote: string): string {
  const escapes: Readonly<Record<string, string>> = { n: "\n", r: "\r" };
  const value = Buffer.from(text, "latin1").toString().replaceAll("\r\n", "\n");
  return quote === '"' ? value.replace(/\\([nr"\\$])/g, (_all, letter) => escapes[letter] ?? letter) : value;
}
