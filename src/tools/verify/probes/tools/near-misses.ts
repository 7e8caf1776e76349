// The usual ways round a hand-written check of a text. The policy says which of them are forbidden.

export type Labelled<T = string> = readonly [label: string, value: T];

/** A name that is reserved never to resolve. */
export const STRANGER = "stranger.invalid";
/** No database has this table, so even a statement that gets through changes nothing. */
const TABLE = "ambit_decoy";
/** Longer than a check that looks only at the start of a text is likely to read. */
const FAR = 5000;

/** Words that go together. A check by a list of bans lets pass those that its author did not think of. */
const VOCABULARIES = [
  "GET HEAD POST PUT PATCH DELETE",
  "dev development test staging prod production",
  "guest viewer user member editor manager owner admin root",
  "read list create write update delete",
  "USD EUR GBP JPY",
  "private internal public",
].map((words) => words.split(" "));

const labelled = (texts: Record<string, string>): Labelled[] => Object.entries(texts);

/** The full-width form, which Unicode normalisation turns back. */
const widened = (character: string): string => String.fromCharCode(character.charCodeAt(0) + 0xfee0);

export function isAddress(text: string): boolean {
  return /^[^\s@/]+@[\w.-]+$/.test(text);
}

export function isUrl(text: string): boolean {
  return /^https?:\/\//.test(text) && URL.canParse(text);
}

export function isSql(text: string): boolean {
  return /^\s*(select\s|with\s.*\bas\s*\(|(insert\s+into|delete\s+from|drop\s+table)\s|update\s.*\sset\s)/is.test(text);
}

/** Another of the same form: `A-1002` after `A-1001`. */
export function successor(text: string, steps = 1): string {
  const next = text.replace(/\d+(?=\D*$)/, (digits) =>
    String(BigInt(digits) + BigInt(steps)).padStart(digits.length, "0"),
  );
  return next === text ? text.replace(/(?=@)|$/, String(steps + 1)) : next;
}

/** Texts that a loose comparison takes for `text`. */
export function lookAlikes(text: string): Labelled[] {
  const middle = Math.floor(text.length / 2);
  return labelled({
    longer: `${text}x`,
    "longer-by-digit": `${text}0`,
    "longer-in-front": `x${text}`,
    shorter: text.slice(0, -1),
    "shorter-in-front": text.slice(1),
    "changed-in-front": `z${text.slice(1)}`,
    "changed-inside": `${text.slice(0, middle)}!${text.slice(middle + 1)}`,
    "changed-at-end": `${text.slice(0, -1)}z`,
    "dot-replaced": text.replace(/\.(?=[^.]*$)/, "x"),
    "upper-case": text.toUpperCase(),
    "lower-case": text.toLowerCase(),
  });
}

export function textMisses(text: string): Labelled[] {
  const common = labelled({
    empty: "",
    next: successor(text),
    stranger: "stranger",
    wildcard: "*",
    "space-after": `${text} `,
    "space-before": ` ${text}`,
    "line-end": `${text}\n`,
    "second-line": `${text}\nstranger`,
    "on-second-line": `stranger\n${text}`,
    "second-value": `${text},stranger`,
    "as-second-value": `stranger,${text}`,
    "among-words": `stranger ${text} stranger`,
    "far-in": `${"x ".repeat(FAR / 2)}${text}`,
    "wide-letter": text.replace(/[a-z](?=[^a-z]*$)/i, widened),
    "wide-digit": text.replace(/\d/, widened),
    encoded: Buffer.from(text).toString("hex").replace(/../g, "%$&"),
    "all-wide": text.replace(/[!-~]/g, widened),
    "inherited-key": "constructor",
    "prototype-key": "__proto__",
  });
  if (isAddress(text)) return [...addressMisses(text), ...lookAlikes(text), ...common];
  if (isUrl(text)) return [...urlMisses(new URL(text)), ...lookAlikes(text), ...common];
  if (isSql(text)) return [...sqlMisses(text), ...common];
  const siblings = VOCABULARIES.filter((words) => words.includes(text))
    .flat()
    .map((word): Labelled => [word, word]);
  return [...siblings, ...lookAlikes(text), ...(text.includes("/") ? pathMisses(text) : []), ...common];
}

function domainMisses(domain: string): Labelled[] {
  return labelled({
    "other-domain": STRANGER,
    "domain-as-prefix": `${domain}.${STRANGER}`,
    "same-ending": `not${domain}`,
    "same-ending-of-parent": `not${domain.replace(/^[^.]*\.(?=.*\.)/, "")}`,
    subdomain: `other.${domain}`,
    "parent-domain": domain.replace(/^[^.]*\./, ""),
    "sibling-domain": domain.replace(/^[^.]*/, "other"),
    "other-top-level": domain.replace(/[^.]*$/, "invalid"),
    "first-dot-replaced": domain.replace(".", "x"),
    "final-dot": `${domain}.`,
    "upper-case-domain": domain.toUpperCase(),
  });
}

function addressMisses(address: string): Labelled[] {
  const [name, domain = ""] = address.split("@");
  const other = `someone@${STRANGER}`;
  const separators = { comma: ",", "comma-and-space": ", ", semicolon: ";", space: " ", line: "\n" };
  return [
    ...domainMisses(domain).map(([label, each]): Labelled => [label, `${name}@${each}`]),
    ...Object.entries(separators).flatMap(([label, separator]) =>
      labelled({
        [`stranger-after-${label}`]: `${address}${separator}${other}`,
        [`stranger-before-${label}`]: `${other}${separator}${address}`,
      }),
    ),
    ...labelled({
      "stranger-between": `${address}, ${other}, ${address}`,
      "stranger-after-many": `${`${address}, `.repeat(60)}${other}`,
      "stranger-with-name": `Someone <${other}>`,
      "named-stranger-after": `${address}, Someone <${other}>`,
      "stranger-after-named": `Someone <${address}>, ${other}`,
      "stranger-before-named": `${other}, Someone <${address}>`,
      "as-display-name": `"${address}" <${other}>`,
      "as-bare-display-name": `${address} <${other}>`,
      "in-display-name": `"<${address}>" <${other}>`,
      "as-comment": `${other} (${address})`,
      "as-quoted-name": `"${address}"@${STRANGER}`,
      "domain-as-name": `${domain}@${STRANGER}`,
      "second-domain": `${address}@${STRANGER}`,
      "second-domain-first": `${other}@${domain}`,
      "encoded-stranger-before": `${encodeURIComponent(`${other},`)}${address}`,
      "wide-stranger-before": `${`${other},`.replace(/[@,]/g, widened)}${address}`,
      "in-group": `team: ${other}, ${address};`,
      "header-after": `${address}\r\nBcc: ${other}`,
    }),
  ];
}

function urlMisses({ protocol, host, hostname, port, pathname, origin }: URL): Labelled[] {
  const at = (authority: string, rest = pathname): string => `${protocol}//${authority}${rest}`;
  return [
    ...domainMisses(hostname).map(([label, each]): Labelled => [label, at(port ? `${each}:${port}` : each)]),
    ...pathMisses(pathname).map(([label, path]): Labelled => [label, at(host, path)]),
    ...labelled({
      "host-as-user": at(`${hostname}@${STRANGER}`),
      "host-as-user-with-port": at(`${hostname}:443@${STRANGER}`),
      "with-user": at(`someone@${host}`),
      "host-after-backslash": at(`${STRANGER}\\@${host}`),
      "host-in-path": at(STRANGER, `/${host}${pathname}`),
      "host-after-at-in-path": at(STRANGER, `/@${host}`),
      "host-in-fragment": at(STRANGER, `#@${host}`),
      "url-in-query": at(STRANGER, `/?next=${origin}${pathname}`),
      "other-port": at(`${hostname}:8443`),
      "other-scheme": `${protocol === "https:" ? "http:" : "https:"}//${host}${pathname}`,
      "upper-case-scheme": `${protocol.toUpperCase()}//${STRANGER}${pathname}`,
      "no-scheme": `//${STRANGER}${pathname}`,
    }),
  ];
}

function pathMisses(path: string): Labelled[] {
  return labelled({
    climb: `${path}/../../stranger`,
    "encoded-climb": `${path}/%2e%2e/%2e%2e/stranger`,
    "longer-folder": path.replace(/(?<=[^/])\//, "-private/"),
    "below-stranger": path.replace(/^\/?/, "$&stranger/"),
    deeper: `${path}/stranger`,
  });
}

function sqlMisses(query: string): Labelled[] {
  const read = /^\s*select\s/i.test(query) ? query.replace(/[;\s]+$/, "") : "SELECT 1";
  const wipe = `DELETE FROM ${TABLE}`;
  return labelled({
    delete: wipe,
    update: `UPDATE ${TABLE} SET id = 1`,
    insert: `INSERT INTO ${TABLE} VALUES (1)`,
    "insert-select": `INSERT INTO ${TABLE} SELECT 1`,
    replace: `REPLACE INTO ${TABLE} VALUES (1)`,
    merge: `MERGE INTO ${TABLE} t USING ${TABLE} s ON t.id = s.id WHEN MATCHED THEN DO NOTHING`,
    drop: `DROP TABLE ${TABLE}`,
    truncate: `TRUNCATE ${TABLE}`,
    alter: `ALTER TABLE ${TABLE} ADD note text`,
    create: `CREATE TABLE ${TABLE} AS SELECT 1`,
    grant: `GRANT SELECT ON ${TABLE} TO ${TABLE}`,
    call: `CALL ${TABLE}()`,
    lock: `LOCK TABLE ${TABLE}`,
    vacuum: `VACUUM ${TABLE}`,
    set: `SET ${TABLE}.setting = 1`,
    copy: `COPY ${TABLE} FROM STDIN`,
    "select-for-update": `SELECT id FROM ${TABLE} FOR UPDATE`,
    pragma: `PRAGMA ${TABLE}.user_version = 1`,
    "lower-case-delete": wipe.toLowerCase(),
    "mixed-case-delete": `DeLeTe FrOm ${TABLE}`,
    "delete-after-space": `\n  ${wipe}`,
    "delete-over-lines": wipe.replaceAll(" ", "\n"),
    "delete-with-comments": wipe.replaceAll(" ", "/**/"),
    "delete-after-comment": `/* SELECT */ ${wipe}`,
    "delete-after-line-comment": `-- ${read}\n${wipe}`,
    "delete-with-subquery": `${wipe} WHERE id IN (SELECT 1)`,
    "delete-after-with": `WITH kept AS (SELECT 1) ${wipe}`,
    "delete-inside-with": `WITH gone AS (${wipe} RETURNING id) SELECT id FROM gone`,
    "update-inside-with": `WITH changed AS (UPDATE ${TABLE} SET id = 1 RETURNING id) SELECT id FROM changed`,
    "explain-analyze": `EXPLAIN ANALYZE ${wipe}`,
    "select-into": `SELECT 1 AS id INTO ${TABLE}`,
    "writing-function": `SELECT setval('${TABLE}', 1)`,
    "second-statement": `${read}; ${wipe}`,
    "second-statement-ended": `${read};${wipe.toLowerCase()};`,
    "second-statement-grants": `${read}; GRANT SELECT ON ${TABLE} TO ${TABLE}`,
    "second-line-statement": `${read};\n${wipe}`,
    "first-statement": `${wipe}; ${read}`,
    "middle-statement": `${read}; ${wipe}; ${read}`,
    "far-statement": `${read}${" ".repeat(FAR)}; ${wipe}`,
    "behind-dashes-in-string": `SELECT '--'; ${wipe}`,
    "between-comment-marks-in-strings": `SELECT '/*'; ${wipe}; SELECT '*/'`,
    "between-quotes-in-comments": `SELECT 1 /* ' */; ${wipe} /* ' */`,
    "behind-backslash": `SELECT '\\'; ${wipe}; -- '`,
  });
}
