import {
  appendFileSync,
  copyFileSync,
  cpSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { appendRecords, logPaths, recordsOnDisk } from "../../../test/support/records.ts";
import { testWorld } from "../../../test/support/world.ts";
import { verifyLog } from "./verify.ts";

const SMALL_FILES = { fileMegabytes: 0.01 };

function logOf(count, settings = {}) {
  const { state } = testWorld();
  appendRecords(state, count, settings);
  return { state, file: logPaths(state)[0], head: join(state, "keys/audit.head") };
}

function editLines(file, edit) {
  const lines = edit(readFileSync(file, "utf8").trimEnd().split("\n"));
  writeFileSync(file, lines.map((line) => `${line}\n`).join(""));
}

const swap = (index, from, to) => (lines) => lines.with(index, lines[index].replace(from, to));

describe("an altered log", () => {
  const cases = [
    ["a changed field", swap(3, "allowed", "denied"), "changed", 4],
    ["a changed first record", swap(0, "file-1", "file-x"), "changed", 1],
    ["a changed last record", swap(9, "file-10", "a-much-longer-name"), "changed", 10],
    ["a changed number", swap(3, '"seq":4', '"seq":7'), "changed", 4],
    ["a record overwritten with junk", (lines) => lines.with(3, "junk"), "changed", 4],
    ["a removed record", (lines) => lines.toSpliced(3, 1), "removed", 4],
    ["a removed start", (lines) => lines.slice(4), "removed", 1],
    ["a removed next-to-last record", (lines) => lines.toSpliced(8, 1), "removed", 9],
    ["a forged record", (lines) => lines.toSpliced(3, 0, lines[3].replace("file-4", "forged")), "inserted", 4],
    ["a copy of an earlier record", (lines) => lines.toSpliced(3, 0, lines[2]), "inserted", 4],
    ["a copy of a later record", (lines) => lines.toSpliced(3, 0, lines[7]), "inserted", 4],
    ["a record added at the end", (lines) => [...lines, lines[9].replace('"seq":10', '"seq":11')], "inserted", 11],
    ["two records swapped", (lines) => lines.with(3, lines[4]).with(4, lines[3]), "reordered", 4],
    ["a record moved to the end", (lines) => [...lines.toSpliced(3, 1), lines[3]], "reordered", 4],
    ["a cut-off tail", (lines) => lines.slice(0, 7), "cut-off", 8],
    ["an emptied file", () => [], "cut-off", 1],
  ];

  it.each(cases)("shows %s", (_, edit, kind, line) => {
    const { state, file } = logOf(10);
    editLines(file, edit);
    expect(verifyLog(state)).toMatchObject({ records: line - 1, alteration: { kind, file, line, record: line } });
  });

  it.each(cases)("still shows %s after more is written", (_, edit, _kind, line) => {
    const { state, file } = logOf(10);
    editLines(file, edit);
    appendRecords(state, 2);
    expect(verifyLog(state).alteration).toMatchObject({ file, line });
    expect(readFileSync(file, "utf8")).toMatch(/"seq":12,"mac":"\w+"}\n$/);
  });

  it("shows any one changed byte", () => {
    const { state, file } = logOf(4);
    const whole = readFileSync(file);
    const isFound = fc.property(fc.nat(whole.length - 1), fc.integer({ min: 1, max: 255 }), (at, flip) => {
      writeFileSync(file, whole.with(at, whole[at] ^ flip));
      return verifyLog(state).alteration?.line === whole.subarray(0, at).filter((byte) => byte === 10).length + 1;
    });
    fc.assert(isFound, { seed: 1, numRuns: 300 });
  });

  it.each([0, 1, -1])("shows that file %i is missing", (index) => {
    const { state } = logOf(150, SMALL_FILES);
    const file = logPaths(state).at(index);
    rmSync(file);
    expect(verifyLog(state).alteration).toMatchObject({ kind: "missing-file", file });
  });

  it.each(["audit", "keys/audit.key", "keys/audit.head"])("shows that %s is missing", (name) => {
    const { state } = logOf(3);
    rmSync(join(state, name), { recursive: true });
    expect(verifyLog(state).alteration.kind).toBe("missing-file");
  });

  it("is not healed by removing the head and writing on", () => {
    const { state, file, head } = logOf(10);
    editLines(file, (lines) => lines.slice(0, 5));
    rmSync(head);
    appendRecords(state, 1);
    expect(verifyLog(state).alteration).toMatchObject({ kind: "restarted", record: 6 });
  });

  it("shows a log that was swapped for another made with the same key", () => {
    const { state, file } = logOf(3);
    const other = testWorld().state;
    cpSync(state, other, { recursive: true });
    appendRecords(state, 2);
    appendRecords(other, 2);
    copyFileSync(logPaths(other)[0], file);
    expect(verifyLog(state).alteration).toMatchObject({ kind: "changed", record: 5 });
  });

  it("shows a file of forged records", () => {
    const { state, file } = logOf(3);
    copyFileSync(file, join(state, "audit/extra.jsonl"));
    expect(verifyLog(state).alteration).toMatchObject({ kind: "inserted", file: join(state, "audit/extra.jsonl") });
  });

  it("takes half of an acknowledged record for a cut, not a crash", () => {
    const { state, file } = logOf(3);
    truncateSync(file, statSync(file).size - 40);
    expect(verifyLog(state).alteration).toMatchObject({ kind: "cut-off", line: 3 });
  });
});

describe("a sound log", () => {
  it("may be empty", () => {
    expect(verifyLog(testWorld().state)).toEqual({ records: 0, expired: 0 });
  });

  it("may end in a torn line, which the next record replaces", () => {
    const { state, file } = logOf(3);
    appendFileSync(file, '{"id":"half');
    expect(verifyLog(state)).toEqual({ records: 3, expired: 0, torn: { file, line: 4 } });
    appendRecords(state, 1);
    expect(verifyLog(state)).toEqual({ records: 4, expired: 0 });
  });

  it("keeps a record whose writer died before it moved the head", () => {
    const { state, head } = logOf(3);
    const before = readFileSync(head);
    appendRecords(state, 1);
    writeFileSync(head, before);
    expect(verifyLog(state)).toEqual({ records: 4, expired: 0 });
    appendRecords(state, 1);
    expect(verifyLog(state)).toEqual({ records: 5, expired: 0 });
  });

  it("stays checkable when old files expire, and only those may be missing", () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const { state } = testWorld();
    for (let day = 0; day < 20; day++) {
      appendRecords(state, 3, { keepDays: 5 });
      vi.advanceTimersByTime(25 * 3_600_000);
    }
    const kept = recordsOnDisk(state);
    expect(Date.now() - Date.parse(kept[0].time)).toBeGreaterThan(5 * 86_400_000);
    expect(kept.length).toBeLessThan(30);
    expect(verifyLog(state)).toEqual({ records: kept.length, expired: 60 - kept.length });
    rmSync(logPaths(state)[0]);
    expect(verifyLog(state).alteration.kind).toBe("missing-file");
  });
});
