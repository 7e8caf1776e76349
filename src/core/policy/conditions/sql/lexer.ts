/** A `name` is in quotes. An `unclosed` string or name runs to the end, and fails its statement. */
type Kind = "word" | "name" | "string" | "number" | "parameter" | "symbol" | "unclosed";

export interface Token {
  readonly kind: Kind;
  /** In lower case, and without its quotes. */
  readonly text: string;
}

/** How one database, with one setting for backslashes, splits a text. */
export interface Reading {
  readonly dialect: "postgres" | "mysql" | "sqlite";
  readonly rules: readonly Rule[];
}

type Rule = readonly [Kind | "space" | "comment", RegExp];

const SPACE: Rule = ["space", /[ \t\n\r\f\v]+/y];
const BLOCK_COMMENT: Rule = ["comment", /\/\*.*?(?:\*\/|$)/sy];
const STRING: Rule = ["string", /'(?:[^']|'')*'/y];
const STRING_WITH_ESCAPES: Rule = ["string", /'(?:[^'\\]|''|\\.)*'/sy];
const NAME: Rule = ["name", /"(?:[^"]|"")*"/y];
const BACKTICKS: Rule = ["name", /`(?:[^`]|``)*`/y];
const REST: readonly Rule[] = [
  ["unclosed", /['"].*/sy],
  ["number", /0x[\da-f]+\b|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy],
  ["word", /[a-zA-Z_\x80-\uffff][\w$\x80-\uffff]*/y],
  ["symbol", /->>?|<=>|<[>=<]|>[=>]|[!=:]=|\|\||&&|./sy],
];

const postgres = (string: Rule): Reading => ({
  dialect: "postgres",
  rules: [
    SPACE,
    ["comment", /--[^\n\r]*/y],
    BLOCK_COMMENT,
    [
      "string",
      /e'(?:[^'\\]|''|\\.|'[ \t\f\v]*(?:--[^\n\r]*)?[\n\r](?:[ \t\n\r\f\v]|--[^\n\r]*[\n\r])*')*(?:'|\\?$)/isy,
    ],
    ["string", /(\$(?:[a-zA-Z_\x80-\uffff][\w\x80-\uffff]*)?\$).*?(?:\1|$)/sy],
    string,
    NAME,
    ...REST,
  ],
});

const mysql = (...quotes: Rule[]): Reading => ({
  dialect: "mysql",
  rules: [
    SPACE,
    ["comment", /(?:#|--(?![!-~\x80-\uffff]))[^\n]*/y],
    BLOCK_COMMENT,
    ...quotes,
    BACKTICKS,
    ["unclosed", /`.*/sy],
    ["parameter", /\?|(?<!:):\w+|@@?[\w.]+/y],
    ...REST,
  ],
});

const sqlite: Reading = {
  dialect: "sqlite",
  rules: [
    ["space", /[ \t\n\r\f\v\ufeff]+/y],
    ["comment", /--[^\n]*/y],
    BLOCK_COMMENT,
    STRING,
    NAME,
    BACKTICKS,
    ["name", /\[[^\]]*\]/y],
    ["unclosed", /[`[].*/sy],
    // A parameter may end as an element of a Tcl array does, and quotes mean nothing there.
    ["parameter", /\?\d*|[$@:#](?:::)?[\w$\x80-\uffff](?:[\w$\x80-\uffff]|::)*(?:\([^ \t\n\r\f\v)]*\)?)?/y],
    ...REST,
  ],
};

/** The first of each dialect has its default settings. */
export const READINGS: readonly Reading[] = [
  postgres(STRING),
  postgres(STRING_WITH_ESCAPES),
  mysql(STRING_WITH_ESCAPES, ["name", /"(?:[^"\\]|""|\\.)*"/sy]),
  mysql(STRING_WITH_ESCAPES, NAME),
  mysql(STRING, NAME),
  sqlite,
];

/** MySQL runs what is in `/*!` and obeys `/*+`, and only Postgres lets comments nest. */
const UNCLEAR_COMMENT = /^\/\*(?:m?!|\+|.*\/\*)/is;

/** The text without spaces and comments, or nothing if a comment may be more than that. */
export function tokensOf(sql: string, { rules }: Reading): Token[] | undefined {
  const tokens: Token[] = [];
  for (let position = 0; position < sql.length; ) {
    for (const [kind, pattern] of rules) {
      pattern.lastIndex = position;
      if (!pattern.test(sql)) continue;
      const text = sql.slice(position, pattern.lastIndex).toLowerCase();
      position = pattern.lastIndex;
      if (kind === "comment" && UNCLEAR_COMMENT.test(text)) return undefined;
      const isQuoted = kind === "name" || kind === "string";
      if (kind !== "comment" && kind !== "space") tokens.push({ kind, text: isQuoted ? text.slice(1, -1) : text });
      break;
    }
  }
  return tokens;
}
