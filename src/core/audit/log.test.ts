import { createHmac } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { appendRecords, logPaths, recordOf, recordsOnDisk } from "../../../test/support/records.ts";
import { SECRET, testWorld } from "../../../test/support/world.ts";
import { AuditLog } from "./log.ts";
import { verifyLog } from "./verify.ts";

const read = (target, more = {}) => ({ op: "read", target, ...more });
const counts = (state) => recordsOnDisk(state).map(({ target, details }) => [target, details.count]);

function stored(fields) {
  const { state } = testWorld();
  appendRecords(state, [fields]);
  return recordsOnDisk(state)[0];
}

describe("a record", () => {
  it("is on disk, private and versioned, when append returns", () => {
    const { state } = testWorld();
    const record = recordOf({ target: "/tmp/é\n😀" });
    new AuditLog(state).append(record);
    expect(recordsOnDisk(state)).toEqual([{ ...record, version: 1, seq: 1, mac: expect.any(String) }]);
    for (const path of [logPaths(state)[0], join(state, "keys/audit.key")]) expect(statSync(path).mode & 0o077).toBe(0);
  });

  it("can be checked with a standard HMAC, as the manual says", () => {
    const { state } = testWorld();
    appendRecords(state, [{}, { target: "é".repeat(9000) }, {}]);
    const key = readFileSync(join(state, "keys/audit.key"));
    let previous = "";
    for (const line of readFileSync(logPaths(state)[0], "utf8").trimEnd().split("\n")) {
      const hmac = createHmac("sha256", key).update(previous + line.slice(0, line.lastIndexOf(',"mac"')));
      previous = hmac.digest("hex").slice(0, 32);
      expect(JSON.parse(line).mac).toBe(previous);
    }
  });

  it.each([
    { target: `curl -u me:${SECRET} example.com` },
    { rule: `allow shell deploy --token ${SECRET}` },
    { details: { reason: `"API_KEY=${SECRET} run" is not allowed` } },
    { details: { effects: [{ op: "spawn", target: "x", outside: ["deploy", undefined, "--password", SECRET] }] } },
    { details: { outcome: { env: { GITHUB_TOKEN: SECRET }, headers: { Authorization: SECRET } } } },
  ])("holds no secret: %j", (fields) => {
    const json = JSON.stringify(stored(fields));
    expect(json).not.toContain(SECRET);
    expect(json).toContain("[redacted]");
  });

  it("keeps both ends of a megabyte of command, and says that it is cut", () => {
    const target = `cat <<E\n${"line of text\n".repeat(80_000)}E\nTOKEN=${SECRET} rm -rf src`;
    const effects = Array.from({ length: 5000 }, () => ({
      op: "write",
      target: "/a",
      source: target,
      verdict: "allow",
    }));
    const record = stored({ op: "shell", target, details: { effects, reason: "why" } });
    expect(record.target).toMatch(/^cat <<E\n.*\[\d+ characters left out\].*TOKEN=\[redacted\] rm -rf src$/s);
    expect(record.details).toMatchObject({ truncated: true, reason: "why" });
    expect(record.details.effects.at(-1).verdict).toBe("allow");
    expect(JSON.stringify(record).length).toBeLessThan(400_000);
  });

  it("is written even where its details hold a cycle", () => {
    const outcome = { size: 1n };
    outcome.self = outcome;
    expect(stored({ details: { outcome } }).details).toMatchObject({ outcome: { size: "1" }, truncated: true });
  });
});

describe("allowed reads", () => {
  it("are counted per folder, the first before it acts", () => {
    const { state, project } = testWorld();
    const log = new AuditLog(state);
    for (const target of ["/a/1", "/a/2", "/b/1", "/a/3", project]) log.append(recordOf(read(target)));
    expect(counts(state)).toEqual([
      ["/a", 1],
      ["/b", 1],
      [project, 1],
    ]);
    log.close();
    expect(counts(state).slice(3)).toEqual([["/a", 2]]);
  });

  it("are written within seconds by a process that goes on", () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const { state } = testWorld();
    const log = new AuditLog(state);
    for (const target of ["/a/1", "/a/2", "/a/3"]) log.append(recordOf(read(target)));
    vi.advanceTimersByTime(5000);
    expect(counts(state)).toEqual([
      ["/a", 1],
      ["/a", 2],
    ]);
  });

  it("are counted apart for each agent, and refused or confirmed reads stay whole", () => {
    const { state } = testWorld();
    const others = [{ agent: "other" }, { result: "denied" }, { result: "confirmed" }];
    appendRecords(state, [read("/a/1"), ...others.map((fields) => read("/a/2", fields))]);
    expect(counts(state)).toEqual([
      ["/a", 1],
      ["/a", 1],
      ["/a/2", undefined],
      ["/a/2", undefined],
    ]);
  });

  it.each([
    ["full", 400, 400],
    [{ sample: 0 }, 0, 0],
    [{ sample: 0.5 }, 100, 300],
  ])("follow reads: %j", (reads, least, most) => {
    const { state } = testWorld();
    appendRecords(state, [{}, ...Array(400).fill(read("/a/1"))], { reads });
    const kept = recordsOnDisk(state).filter(({ target }) => target === "/a/1").length;
    expect(kept).toBeGreaterThanOrEqual(least);
    expect(kept).toBeLessThanOrEqual(most);
  });
});

describe("the writer", () => {
  it("takes turns with another, across files of different sizes", () => {
    const { state } = testWorld();
    const logs = [new AuditLog(state, { fileMegabytes: 0.01 }), new AuditLog(state)];
    for (let turn = 0; turn < 300; turn++) logs[turn % 3 === 0 ? 0 : 1].append(recordOf());
    expect(logPaths(state).length).toBeGreaterThan(3);
    expect(verifyLog(state)).toEqual({ records: 300, expired: 0 });
  });

  it("begins again when the state folder is removed under it", async () => {
    const { state } = testWorld();
    const log = new AuditLog(state);
    log.append(recordOf());
    rmSync(state, { recursive: true });
    await new Promise((resume) => setTimeout(resume, 5));
    log.append(recordOf({ target: "/after" }));
    expect(recordsOnDisk(state)).toMatchObject([{ target: "/after", seq: 1 }]);
    expect(verifyLog(state)).toEqual({ records: 1, expired: 0 });
  });

  it("refuses while the log cannot be written, and works again once it can", () => {
    const { state } = testWorld();
    mkdirSync(state);
    writeFileSync(join(state, "audit"), "");
    const log = new AuditLog(state);
    for (const fields of [{}, read("/a/1"), read("/a/2")]) {
      expect(() => log.append(recordOf(fields))).toThrow(/audit trail .* cannot be written/);
    }
    rmSync(join(state, "audit"));
    log.append(recordOf());
    expect(verifyLog(state)).toEqual({ records: 1, expired: 0 });
  });
});
