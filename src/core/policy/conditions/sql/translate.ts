import type { Token } from "./lexer.ts";

const UNIT = "(?:(?:year|day|hour|minute|second)_[a-z]+|microsecond|second|minute|hour|day|week|month|quarter|year)";

/** Forms of MySQL and SQLite, each with one of the same shape in Postgres. Tokens have a space on both sides. */
const REWRITES: readonly (readonly [RegExp, string])[] = [
  [/(?<=^|;) (?:show|describe|desc)(?: (?!select |with )(?:\w+|"\w*"|''|[.=])){1,20}(?= ;| $)/g, " show all"],
  [/(?<=^|;) pragma /g, " select "],
  [/(?<=^|;) (?:explain|describe|desc)(?: query plan| analyze)?(?: format = \w+)? /g, " explain "],
  [/ limit (\S+) , /g, " limit $1 offset "],
  [new RegExp(` interval (.{1,200}?) ${UNIT}(?= [^(]| $)`, "g"), " ( $1 )"],
  [
    / (?:separator (?:''|"\w*")|with rollup|in (?:boolean|natural language) mode|(?:use|force|ignore) index \( [^()]* \))(?= )/g,
    "",
  ],
  [/ (?:sql_calc_found_rows|sql_no_cache|binary(?= [\w"']))(?= )/g, ""],
  [/ (?:regexp|rlike|glob|match(?! \())(?= )/g, " like"],
  [/ (?:div|mod(?! \()|xor|against|is(?: not)?(?= [\d'$])|using(?! \())(?= )/g, " +"],
  [/ straight_join(?= )/g, " join"],
  [/ as ((?:un)?signed) int(?:eger)?(?= )/g, " as $1"],
  [/ , (?:char|decimal|binary|signed|unsigned)(?: \( [\d ,]{1,20}\))?(?= \))/g, ""],
  [/(?<=\)) (?:year|month|day|hour|minute|second)(?= , | from )/g, " as alias"],
  [/(?<= select| ,| by) end(?= )/g, ' "end"'],
  [/ as ''/g, " as alias"],
  [
    /(?<! as) (?:time|timestamp|char|current_\w+|user|substring|position(?= \( \S+ ,))(?= \((?![^()]{0,200} (?:from|for) ))/g,
    " call",
  ],
  [/ user(?= )/g, ' "user"'],
];

/** The same statements for the parser of Postgres. Only their shape is kept, since they are never run. */
export function asPostgres(tokens: readonly Token[]): string {
  const text = ` ${tokens.map(spelled).join(" ")} `;
  return REWRITES.reduce((sql, [pattern, replacement]) => sql.replace(pattern, replacement), text);
}

function spelled({ kind, text }: Token): string {
  if (kind === "name") return `"${text.replace(/\W/g, "_") || "_"}"`;
  if (kind === "string") return "''";
  if (kind === "parameter") return "$1";
  return kind === "unclosed" ? "\\" : text;
}
