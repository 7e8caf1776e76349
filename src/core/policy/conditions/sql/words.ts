import type { Token } from "./lexer.ts";
import { BEFORE_BRACKETS, HARMLESS_FUNCTIONS, READING_PRAGMAS } from "./vocabulary.ts";

const MOST_NESTING = 100;

/** A minus starts no statement, but MySQL reads the comment `--note` so. */
const OPENERS = new Set("select with values table explain show describe desc pragma ( -".split(" "));
/** What can write or lock further on in such a statement. A backslash starts a command in `psql` and `mysql`. */
const WRITERS = new Set(["into", "insert", "update", "delete", "create", "execute", "nextval", ":=", "\\"]);
const WRITING_PAIRS = new Set(["for share", "key share", "lock in", "value for", "procedure analyse"]);

/** A coarse test that needs no grammar, so that it also holds for a reading that the parser does not know. */
export function wordsReadOnly(tokens: readonly Token[]): boolean {
  const bare = tokens.map(({ kind, text }) => (kind === "word" || kind === "symbol" ? text : ""));
  let depth = 0;
  return tokens.every(({ text }, index) => {
    const word = bare[index] ?? "";
    if (word === "(") depth++;
    if (word === ")") depth = Math.max(0, depth - 1);
    if (word === "create" && bare[index - 1] === "show" && (bare[index - 2] ?? ";") === ";") return true;
    if (depth > MOST_NESTING || WRITERS.has(word) || WRITING_PAIRS.has(`${word} ${bare[index + 1]}`)) return false;
    // SQLite runs a pragma that is named as a table, with any kind of quotes.
    if (text.startsWith("pragma_") && !READING_PRAGMAS.has(text.slice("pragma_".length))) return false;

    const startsStatement = (bare[index - 1] ?? ";") === ";" && word !== ";";
    if (startsStatement && !OPENERS.has(word)) return false;
    if (word === "pragma") return READING_PRAGMAS.has(bare[index + 1] ?? "");
    return bare[index + 1] !== "(" || tokens[index]?.kind === "symbol" || callsNothingUnknown(bare, index);
  });
}

/** For the token before an opening bracket. */
function callsNothingUnknown(bare: readonly string[], index: number): boolean {
  const [word = "", before] = [bare[index], bare[index - 1]];
  if (before === ".") return bare[index - 2] === "pg_catalog" && HARMLESS_FUNCTIONS.has(word);
  if (HARMLESS_FUNCTIONS.has(word) || BEFORE_BRACKETS.has(word)) return true;
  // Which pragma it is has been checked already.
  if (word.startsWith("pragma_") || (before === "pragma" && READING_PRAGMAS.has(word))) return true;
  return before === "as" || before === ")" || before === "ordinality" || namesColumnsOfQuery(bare, index);
}

/** `totals(day, amount) AS (`, in a `WITH`. */
function namesColumnsOfQuery(bare: readonly string[], index: number): boolean {
  let end = index + 3;
  while (bare[end] === ",") end += 2;
  return bare.slice(end, end + 3).join(" ") === ") as (";
}
