import { READINGS, type Reading, tokensOf } from "./sql/lexer.ts";
import { parsePostgres } from "./sql/parser.ts";
import { asPostgres } from "./sql/translate.ts";
import { treeReadsOnly } from "./sql/tree.ts";
import { wordsReadOnly } from "./sql/words.ts";

const [MOST_CHARACTERS, MOST_TOKENS] = [100_000, 20_000];
/** Postgres takes quadratic time over one run of these. */
const LONG_OPERATOR = /(?<![-+*/<>=~!@#%^&|`?])[-+*/<>=~!@#%^&|`?]{300}/;

/**
 * Whether SQL only reads, in one dialect or else in all of them.
 *
 * Databases disagree on where a string or comment ends, so the text is split up as each would. No reading may hold a
 * word that writes or an unknown function, and at least one must parse. The parser is that of Postgres, which never
 * backtracks; the other dialects are translated for it.
 */
export function readsOnly(sql: string, dialect?: string): boolean {
  const readings = readingsOf(dialect);
  if (sql.length > MOST_CHARACTERS || sql.includes("\0") || LONG_OPERATOR.test(sql)) return false;

  const texts = new Set<string>();
  for (const reading of readings) {
    const tokens = tokensOf(sql, reading);
    if (!tokens || tokens.length > MOST_TOKENS || !wordsReadOnly(tokens)) return false;
    texts.add(reading.dialect === "postgres" ? sql : asPostgres(tokens));
  }
  const trees = [...texts].map(parsePostgres).filter((tree) => tree !== undefined);
  return trees.length > 0 && trees.every(treeReadsOnly);
}

function readingsOf(dialect: string | undefined): readonly Reading[] {
  if (dialect === undefined) return READINGS;
  const usual = READINGS.find((reading) => reading.dialect === dialect);
  if (!usual) throw new Error('the dialect must be "postgres", "mysql" or "sqlite"');
  return [usual];
}
