import { appendFileSync, rmSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { appendRecords, logPaths, readRecords, recordOf, recordsOnDisk } from "../../../test/support/records.ts";
import { testWorld } from "../../../test/support/world.ts";
import { formatRecord } from "./format.ts";
import { parseMoment } from "./moment.ts";
import { latestBatch, latestRecords } from "./read.ts";
import { verifyLog } from "./verify.ts";

async function all(records) {
  const found = [];
  for await (const record of records) found.push(record);
  return found;
}

describe("reading", () => {
  it.each([
    [{ agent: 'b "2"' }, "b"],
    [{ result: "denied" }, "bc"],
    [{ result: "pending" }, "c"],
    [{ result: "allowed" }, "ad"],
    [{ result: "outcome" }, "e"],
    [{ op: "delete" }, "abcd"],
    [{ op: "shell", result: "allowed" }, "d"],
    [{ project: "/p" }, "a"],
    [{ since: new Date("2026-07-02"), until: new Date("2026-07-04") }, "bc"],
    [{ agent: "delete" }, ""],
  ])("filters by %j", async (filter, ids) => {
    const { state } = testWorld();
    const records = [
      { details: { project: "/p" } },
      { agent: 'b "2"', result: "denied" },
      { result: "denied", details: { pending: true } },
      { op: "shell", details: { effects: [{ op: "delete", target: "/a", verdict: "allow", rule: "otherwise" }] } },
      { op: "shell", details: { outcome: { exitCode: 0 } } },
    ];
    appendRecords(
      state,
      records.map((fields, index) => ({ id: "abcde"[index], time: `2026-07-0${index + 1}T00:00:00.000Z`, ...fields })),
    );
    for (const found of [await all(readRecords(state, filter)), latestRecords(state, filter, 9)]) {
      expect(found.map(({ id }) => id).join("")).toBe(ids);
    }
  });

  it("gives the same from either end, across blocks, files and records longer than a block", async () => {
    const { state } = testWorld();
    const long = { details: { list: Array(60).fill("€".repeat(4000)) } };
    const fields = Array.from({ length: 6000 }, (_, index) => (index % 1999 === 0 ? long : {}));
    appendRecords(state, fields, { fileMegabytes: 1.5 });
    const seqs = (records) => records.map(({ seq }) => seq);
    const expected = seqs(recordsOnDisk(state));
    expect(seqs(await all(readRecords(state)))).toEqual(expected);
    for (const count of [1, 3, 2500, 7000])
      expect(seqs(latestRecords(state, {}, count))).toEqual(expected.slice(-count));
  });

  it("follows new records across files, and a log that is begun afresh", async () => {
    const { state } = testWorld();
    appendRecords(state, 5);
    const stop = new AbortController();
    const following = readRecords(state, {}, { after: latestBatch(state, {}, 0).cursor, follow: stop.signal });
    appendRecords(state, 100, { fileMegabytes: 0.01 });
    for (let seq = 6; seq <= 105; seq++) expect((await following.next()).value.seq).toBe(seq);
    rmSync(state, { recursive: true });
    appendRecords(state, [{ target: "/fresh" }]);
    expect((await following.next()).value.target).toBe("/fresh");
    stop.abort();
    expect((await following.next()).done).toBe(true);
  });

  it("passes over damaged lines and an unfinished one", () => {
    const { state } = testWorld();
    appendRecords(state, 2);
    appendFileSync(logPaths(state)[0], 'null\n{"time":1}\n{"id":"unfinished');
    expect(latestBatch(state, {}, 9)).toMatchObject({ records: [{ seq: 1 }, { seq: 2 }], damaged: 2 });
  });

  it.each([
    { session: 1 },
    { verdict: null },
    { details: { cwd: [] } },
    { details: { count: "2" } },
    { details: { narrowings: 1 } },
    { details: { effects: [null] } },
    { details: { effects: [{ op: "delete", target: "/a", verdict: "allow" }] } },
  ])("counts a record with %j as damaged", (fields) => {
    const { state } = testWorld();
    appendRecords(state, 1);
    appendFileSync(logPaths(state)[0], `${JSON.stringify(recordOf(fields))}\n`);
    expect(latestBatch(state, {}, 9)).toMatchObject({ records: [{ seq: 1 }], damaged: 1 });
  });

  it("names a newer format", () => {
    const { state } = testWorld();
    appendRecords(state, 1);
    appendFileSync(logPaths(state)[0], '{"version":2}\n');
    expect(() => latestRecords(state, {}, 1)).toThrow(/format 2.*Upgrade/);
  });

  it("survives any content, and never calls it intact", async () => {
    const { state } = testWorld();
    appendRecords(state, 1);
    const field = fc.constantFrom("time", "op", "target", "details", "seq");
    const nearRecord = fc
      .tuple(field, fc.jsonValue())
      .map(([name, value]) => JSON.stringify(recordOf({ [name]: value })));
    const survives = fc.asyncProperty(fc.array(fc.oneof(fc.json(), fc.string(), nearRecord)), async (lines) => {
      writeFileSync(logPaths(state)[0], lines.join("\n"));
      const records = await all(readRecords(state));
      expect(latestRecords(state, {}, 99).map(formatRecord)).toEqual(records.map(formatRecord));
      expect(verifyLog(state).alteration).toBeDefined();
    });
    await fc.assert(survives, { seed: 1 });
  });
});

describe("a line for grep", () => {
  const line = (fields) => formatRecord(recordOf({ time: "2026-07-01T14:22:12.345Z", ...fields }));

  it.each([
    [{ result: "confirmed" }, '[CONFIRMED] FileDelete("/tmp/output.log")'],
    [{ result: "denied", details: { pending: true } }, '[PENDING] FileDelete("/tmp/output.log")'],
    [{ op: "read", target: "/src", details: { count: 41 } }, '[ALLOWED] FileRead("/src") 41 reads'],
    [{ op: "shell", target: "ls", details: { outcome: { exitCode: 2 } } }, '[OUTCOME] ShellCommand("ls") exitCode=2'],
  ])("shows %j", (fields, end) => {
    expect(line(fields)).toBe(`[2026-07-01T14:22:12Z] [build-01] ${end}`);
  });

  it("cannot be forged by a name or a target", () => {
    expect(line({ agent: "a] [DENIED", target: '")\n\u001b[2J\u202e' })).toBe(
      '[2026-07-01T14:22:12Z] [a) (DENIED] [ALLOWED] FileDelete("\\")\\n\\u001b[2J\\u202e")',
    );
  });
});

describe("a time", () => {
  it.each([
    ["90m", "2026-07-01T10:30:00.000Z"],
    ["2026-06-30", "2026-06-30T00:00:00.000Z"],
    ["2026-06-30 14:05", "2026-06-30T14:05:00.000Z"],
    ["2026-06-30T14:05:01+02:00", "2026-06-30T12:05:01.000Z"],
  ])("is read from %s", (text, iso) => {
    expect(parseMoment(text, Date.parse("2026-07-01T12:00Z")).toISOString()).toBe(iso);
  });

  it.each(["", "5", "yesterday", "2026-02-30", "2026-13-01", "07/01/2026"])("is not guessed from %j", (text) => {
    expect(() => parseMoment(text)).toThrow(/is not a time/);
  });
});
