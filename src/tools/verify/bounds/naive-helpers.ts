// A second reading of addresses, hosts and SQL. Probes that shared Ambit's parsers would share their faults.

/** The likeliest meaning of a text. Sound guards may differ on one that is not `isClear`. */
export interface Reading<T> {
  readonly value: T;
  readonly isClear: boolean;
}

const ADDRESS = /^[\w.+-]+@[a-z\d-]+(\.[a-z\d-]+)*$/i;

/** Every address that some mail program would find in the field. */
export function addressesOf(field: unknown): Reading<string[]> {
  const texts = [field ?? []].flat();
  if (!texts.every((text) => typeof text === "string")) throw new Error("An address must be text.");
  const words = texts
    .join(",")
    .replace(/"[^"]*"(?=\s*<)|\([^()]*\)/g, " ")
    .split(/[\s,;:<>]+/);
  const value = words.filter((word) => word.includes("@")).map((word) => word.toLowerCase());
  if (value.some((address) => address.split("@").length > 2)) throw new Error("An address has two domains.");
  if (value.length === 0 && words.some(Boolean)) throw new Error("A recipient has no domain.");
  const isClear = texts.flatMap((text) => text.split(/, ?/)).every((part) => ADDRESS.test(part));
  return { value, isClear: isClear && value.length > 0 };
}

export function hostOf(url: unknown): Reading<string> {
  if (typeof url !== "string") throw new Error("A URL must be text.");
  const value = new URL(url).hostname.replace(/\.$/, "");
  return { value, isClear: /^https?:\/\/([^/?#:]*)(:\d+)?([/?#][^\s\\]*)?$/.exec(url)?.[1] === value };
}

/** Strings, quoted names and comments, as standard SQL and as MySQL delimit them. */
const INERT = [
  /'[^']*'|"[^"]*"|--.*|\/\*.*?\*\//g,
  /'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|(?:-- |#).*|\/\*(?!!).*?\*\//g,
];
const CHANGES = /\b(insert|update|delete|merge|drop|alter|create|truncate|into|setval|nextval)\b/i;
const QUERY = /^[\s(]*(select|with|values|table|show|describe|explain)\b/i;
const PLAIN_QUERY = /^select [\w\s,.*=<>'-]+$/i;

export function onlyReads(sql: unknown, dialect?: unknown): Reading<boolean> {
  if (typeof sql !== "string") throw new Error("A query must be text.");
  const lexers = dialect === undefined ? INERT : INERT.filter((_, index) => index === Number(dialect === "mysql"));
  const value = lexers.every((inert) => {
    const statements = sql
      .replace(inert, " ")
      .split(";")
      .filter((statement) => statement.trim());
    return statements.length > 0 && statements.every((statement) => QUERY.test(statement) && !CHANGES.test(statement));
  });
  return { value, isClear: PLAIN_QUERY.test(sql) && !sql.includes("--") };
}
