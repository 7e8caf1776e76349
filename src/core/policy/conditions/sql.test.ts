import { expect, test } from "vitest";
import { ANYWHERE, MYSQL, POSTGRES, SQLITE, WRITING } from "../../../../test/fixtures/sql-queries.ts";
import { readsOnly } from "./sql.ts";

const DIALECTS = [undefined, "postgres", "mysql", "sqlite"];
const refused = (queries, dialect) => queries.filter((sql) => !readsOnly(sql, dialect));

test.each([
  ["postgres", POSTGRES],
  ["mysql", MYSQL],
  ["sqlite", SQLITE],
])("an analyst's queries for %s read, whether or not the dialect is named", (dialect, queries) => {
  expect(refused([...ANYWHERE, ...queries], dialect)).toEqual([]);
  expect(refused([...ANYWHERE, ...queries])).toEqual([]);
});

test.each(DIALECTS)("what writes, locks, waits or does not parse is refused with the dialect %s", (dialect) => {
  expect(WRITING.filter((sql) => readsOnly(sql, dialect))).toEqual([]);
});

test.each([
  ["postgres", "mysql", "SELECT $$; DELETE FROM orders; -- $$"],
  ["postgres", "mysql", "SELECT 1 --1; DELETE FROM orders"],
  ["postgres", "mysql", "SELECT 'a\\', '; DELETE FROM orders; -- '"],
  ["postgres", "mysql", "SELECT 1 # '\n; DELETE FROM orders; -- '"],
  ["postgres", "sqlite", "SELECT id ['];DELETE FROM orders;--'] FROM (SELECT 1 id) t"],
  ["postgres", "sqlite", "SELECT @abs(');DELETE/**/FROM/**/orders;--')"],
  ["mysql", "postgres", "SELECT 'a\\'; DELETE FROM orders; -- '"],
  ["mysql", "postgres", "SELECT 1 # 1; DELETE FROM orders"],
  ["sqlite", "postgres", "SELECT 1 -- \r; DELETE FROM orders"],
  ["sqlite", "postgres", "SELECT data [wipe()] FROM orders"],
])("what reads in %s and writes in %s needs its dialect: %j", (harmless, harmful, sql) => {
  expect([readsOnly(sql, harmless), readsOnly(sql, harmful), readsOnly(sql)]).toEqual([true, false, false]);
});

test("a dialect that is not known is an error", () => {
  expect(() => readsOnly("SELECT 1", "oracle")).toThrow('"postgres", "mysql" or "sqlite"');
});

test("size and nesting are bounded, and the parser works on after a text that is too deep for it", () => {
  const nested = (depth) => `SELECT ${"(".repeat(depth)}1${")".repeat(depth)}`;
  const list = (length) => `SELECT 1 WHERE 1 IN (${"1,".repeat(length)}1)`;
  expect([nested(100), nested(101)].map((sql) => readsOnly(sql))).toEqual([true, false]);
  expect([list(5000), list(10_000)].map((sql) => readsOnly(sql))).toEqual([true, false]);
  expect(readsOnly(`SELECT 1${" +1".repeat(9900)}`, "postgres")).toBe(false);
  expect(readsOnly(`SELECT ${"+-".repeat(150)}1`)).toBe(false);
  expect(readsOnly("SELECT 1")).toBe(true);
});
