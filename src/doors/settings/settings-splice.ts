import { isDeepStrictEqual } from "node:util";
import { AmbitError } from "../../core/model/errors.ts";

const STRING = String.raw`"(?:[^"\\\n]|\\.)*"|'[^'\n]*'`;
const GAP = String.raw`(?:\s|(?:#|//).*\n|/\*[^]*?\*/)*`;

type Table = Record<string, unknown>;
export type KeyPath = readonly string[];

export function tableAt(root: unknown, path: KeyPath): Table {
  const value = path.reduce((table, key) => (table as Table | undefined)?.[key], root);
  return typeof value === "object" && value !== null ? (value as Table) : {};
}

/**
 * Changes strings and lists of strings in JSON or TOML, and leaves every other byte, comments inside a list too.
 * It tries each place that looks right and keeps the one that parses to just the change that was asked for.
 */
export class Splicer {
  text: string;
  readonly #file: string;
  readonly #parse: (text: string) => unknown;

  constructor(file: string, text: string, parse: (text: string) => unknown) {
    this.text = text;
    this.#file = file;
    this.#parse = parse;
  }

  setString(table: KeyPath, key: string, value: string): void {
    this.#change(table, key, () => value, `(${upToValue(key)})(?:${STRING})`, [
      ([, start]) => start + JSON.stringify(value),
    ]);
  }

  /** Puts an empty list after the string that `sibling` holds. */
  addList(table: KeyPath, key: string, sibling: string): void {
    const newline = this.text.includes("\r\n") ? "\r\n" : "\n";
    this.#change(table, key, () => [], `(${upToValue(sibling)}(?:${STRING}))(.*)`, [
      ([, entry, rest]) => `${entry}, "${key}": []${rest}`,
      ([, entry, rest]) => `${entry}, ${key} = []${rest}`,
      ([line]) => `${line}${newline}${key} = []`,
    ]);
  }

  prepend(table: KeyPath, key: string, words: readonly string[]): void {
    const items = words.map((word) => JSON.stringify(word)).join(", ");
    this.#change(table, key, (list) => [...words, ...list], `${upToValue(key)}\\[(?=(${GAP}\\])?)`, [
      ([start, end]) => start + items + (end ? "" : ", "),
    ]);
  }

  dropFirst(table: KeyPath, key: string, count: number): void {
    const item = `(${GAP})(?:${STRING})(?:\\s*, ?)?`;
    const commentsIn = (items: string): string =>
      items.replace(new RegExp(item, "gy"), (_item, gap) => (gap.trim() ? gap : ""));
    this.#change(table, key, (list) => list.slice(count), `(${upToValue(key)}\\[)((?:${item}){${count}})`, [
      ([, start, items]) => start + commentsIn(items as string),
    ]);
  }

  #change(
    table: KeyPath,
    key: string,
    newValue: (list: string[]) => unknown,
    place: string,
    spellings: readonly ((match: RegExpExecArray) => string)[],
  ): void {
    const wanted = this.#parse(this.text);
    const holder = tableAt(wanted, table);
    holder[key] = newValue(holder[key] as string[]);
    const places = new RegExp(place, "g");
    for (let match = places.exec(this.text); match; match = places.exec(this.text)) {
      places.lastIndex = match.index + 1;
      for (const spell of spellings) {
        const text = this.text.slice(0, match.index) + spell(match) + this.text.slice(match.index + match[0].length);
        if (!this.#parsesTo(text, wanted)) continue;
        this.text = text;
        return;
      }
    }
    throw new AmbitError(`${this.#file}: cannot change ${[...table, key].join(".")}. Write it as plain quoted text.`);
  }

  #parsesTo(text: string, wanted: unknown): boolean {
    try {
      return isDeepStrictEqual(this.#parse(text), wanted);
    } catch {
      return false;
    }
  }
}

function upToValue(key: string): string {
  return String.raw`\b${key}["']?${GAP}[:=]${GAP}`;
}
