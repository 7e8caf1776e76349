import { distance } from "fastest-levenshtein";

// Controls, line and paragraph separators, invisible or direction-changing marks, and halves of surrogate pairs.
const UNPRINTABLE = /[\p{Control}\u00ad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff\p{Surrogate}]/gu;
const SHORT_ESCAPES: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** One line that cannot move the cursor, change colour or reorder what stands beside it. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => {
    const code = character.charCodeAt(0).toString(16).padStart(4, "0");
    // These stand for the bytes of a file name that is not UTF-8.
    return SHORT_ESCAPES[character] ?? (/^dc[89a-f]/.test(code) ? `\\x${code.slice(2)}` : `\\u${code}`);
  });
}

export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1)}…`;
}

/** Through upper case, so that the long s and the Kelvin sign fold too. */
export function foldCase(text: string): string {
  return text.toUpperCase().toLowerCase();
}

export function plural(count: number, noun: string, many = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : many}`;
}

/** Joins as "a, b and c". */
export function listed(items: readonly string[], last = "and"): string {
  return items.length < 2 ? items.join("") : `${items.slice(0, -1).join(", ")} ${last} ${items.at(-1)}`;
}

/** The first few of a list that may be long, and may come from an agent. */
export function some(items: readonly string[], count = 8): string {
  return printable(listed(items.length > count ? [...items.slice(0, count), `${items.length - count} more`] : items));
}

/** A sentence that offers the nearest right name, or all of them where none is near. */
export function suggestion(wrong: string, names: readonly string[]): string {
  const typed = wrong.toLowerCase();
  const gap = (name: string): number => distance(typed, name.toLowerCase());
  const [nearest] = names.filter((name) => gap(name) <= Math.max(2, typed.length / 3)).sort((a, b) => gap(a) - gap(b));
  const completions = names.filter((name) => typed.length > 1 && name.toLowerCase().startsWith(typed));
  const meant = completions.length === 1 ? completions[0] : nearest;
  return meant === undefined ? `Use ${listed(names, "or")}.` : `Did you mean "${meant}"?`;
}

/** One word of a POSIX shell command, quoted only where it must be. */
export function shellQuote(word: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
