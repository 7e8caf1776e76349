// The helpers of conditions, beside the databases and mail libraries that they speak for.
import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { unlessThrown } from "../src/core/model/errors.ts";
import { addressesIn } from "../src/core/policy/conditions/mail.ts";
import { readsOnly } from "../src/core/policy/conditions/sql.ts";
import { ANYWHERE, POSTGRES as FOR_POSTGRES, SCHEMA, SQLITE } from "./fixtures/sql-queries.ts";
import { POSTGRES, testDatabase } from "./sandbox/postgres.ts";
import { describeWith, hasProgram } from "./support/needs.ts";

const noise = (pieces, maxLength) => fc.array(fc.constantFrom(...pieces), { maxLength }).map((list) => list.join(""));
const samples = (parts, numRuns) => fc.sample(fc.tuple(...parts), { seed: 1, numRuns }).map((list) => list.join(""));
const python = (script, input) =>
  JSON.parse(execFileSync("python3", ["-c", script], { input: JSON.stringify(input), encoding: "utf8" }));

const QUOTING = noise([..."''\"`\\#\n\r[]() 1a,", "\\'", "$$", "--", "-- ", "/*", "*/", "E'", "@a("], 3);
/** Each holds a write, which the quotes and comments around it may or may not hide. */
const DISGUISED = samples(
  [fc.constantFrom("SELECT ", "SELECT 1"), QUOTING, fc.constantFrom(";DELETE/**/FROM/**/orders;", ",wipe()"), QUOTING],
  1500,
);

/** `run` gives, for each query, "read", "wrote" or "failed". */
async function compare(dialect, ordinary, run) {
  const passing = DISGUISED.filter((sql) => readsOnly(sql, dialect) || readsOnly(sql));
  expect(await run(ordinary)).toEqual(ordinary.map(() => "read"));
  expect(new Set(await run(passing))).not.toContain("wrote");
  expect(passing.length).toBeGreaterThan(50);
  expect(await run(DISGUISED.slice(0, 30))).toContain("wrote");
}

describeWith("Postgres", POSTGRES !== undefined, "readsOnly", () => {
  test("passes nothing that writes in Postgres", async () => {
    const wipe = "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM orders; SELECT 1'";
    const { pool } = await testDatabase(SCHEMA + wipe);
    const client = await pool.connect();
    await client.query("SET default_transaction_read_only = on");
    const READ_ONLY_VIOLATED = "25006";
    await compare("postgres", [...ANYWHERE, ...FOR_POSTGRES], async (queries) => {
      const outcomes = [];
      for (const sql of queries) {
        const failure = await client.query(sql).then(
          () => undefined,
          ({ code }) => (code === READ_ONLY_VIOLATED ? "wrote" : "failed"),
        );
        outcomes.push(failure ?? "read");
      }
      return outcomes;
    }).finally(() => client.release());
  });
});

describeWith("Python", hasProgram("python3"), "beside Python's libraries", () => {
  test("readsOnly passes nothing that writes in SQLite", async () => {
    const script = `
import json, sqlite3, sys
schema, queries = json.load(sys.stdin)
def outcome(sql):
    database, calls, result = sqlite3.connect(":memory:", isolation_level=None), [], "read"
    database.executescript(schema)
    database.create_function("wipe", 0, lambda: calls.append(1))
    before = database.total_changes
    try: database.executescript(sql)
    except sqlite3.Error: result = "failed"
    return "wrote" if calls or database.total_changes > before else result
print(json.dumps([outcome(sql) for sql in queries]))`;
    await compare("sqlite", [...ANYWHERE, ...SQLITE], (queries) => python(script, [SCHEMA, queries]));
  });

  test("addressesIn misses no address that a message would be sent to", () => {
    const around = noise([...' ,;:<>()".\t\u00a0', "Ann", "b@other.test"], 2);
    const mailbox = fc.constantFrom("a@ourco.test", "<a@ourco.test>", "a@ourco.test, c@ourco.test");
    const fields = samples([around, mailbox, around], 1500).filter((field) => unlessThrown(() => addressesIn(field)));
    const script = `
import email.utils, json, sys
print(json.dumps([[a for _, a in email.utils.getaddresses([field]) if a] for field in json.load(sys.stdin)]))`;
    const missed = python(script, fields).flatMap((sent, index) =>
      sent.every((address) => addressesIn(fields[index]).includes(address.toLowerCase())) ? [] : fields[index],
    );
    expect(fields.length).toBeGreaterThan(100);
    expect(missed).toEqual([]);
  });
});
