import { appendFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { appendRecords, logPaths } from "../../../test/support/records.ts";
import { testWorld } from "../../../test/support/world.ts";
import { liveTimeline } from "./live-timeline.ts";

const HOUR = 3_600_000;
const ago = (milliseconds) => new Date(Date.now() - milliseconds).toISOString();
const targets = ({ rows }) => rows.map(({ record }) => record.target);
const sum = ({ bars }, kind) => bars.reduce((total, bar) => total + bar[kind], 0);

/** Gives a function that waits for a whole snapshot which meets a condition. */
function follow(state, query = {}) {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const snapshots = liveTimeline(state, { period: "24 hours", rows: 3, ...query }, stop.signal);
  return async (isReached = (_snapshot) => true) => {
    for (;;) {
      const { value } = await snapshots.next();
      if (!value.isReading && isReached(value)) return value;
    }
  };
}

test("each record counts once, whether it came before or during the reading", async () => {
  const { state } = testWorld();
  appendRecords(state, 3000);
  const reading = follow(state)((snapshot) => targets(snapshot)[0] === "/late");
  appendRecords(state, [{ target: "/late" }]);
  const snapshot = await reading;
  expect([targets(snapshot), sum(snapshot, "allowed")]).toEqual([["/late", "/tmp/file-3000", "/tmp/file-2999"], 3001]);
});

test("the chart counts calls: each read of a summary, but no outcome, answer or record before its period", async () => {
  const { state } = testWorld();
  appendRecords(
    state,
    [
      { time: ago(30 * HOUR) },
      { op: "read", details: { count: 40 } },
      { id: "run", result: "denied", details: { pending: true } },
      { agent: "user", result: "confirmed", details: { askedBy: "build-01" } },
      { id: "run", details: { outcome: { exitCode: 1 } } },
      { agent: "other", result: "denied" },
    ],
    { reads: "full" },
  );
  const snapshot = await follow(state, { agent: "build-01", rows: 10 })();
  expect(snapshot.agents).toEqual([
    { agent: "build-01", allowed: 40, asked: 1, denied: 0 },
    { agent: "other", allowed: 0, asked: 0, denied: 1 },
  ]);
  expect(["allowed", "asked", "denied"].map((kind) => sum(snapshot, kind))).toEqual([40, 1, 0]);
  expect(snapshot.rows.map(({ status, outcome }) => [status, outcome])).toEqual([
    ["pending", { exitCode: 1 }],
    ["allowed", undefined],
    ["allowed", undefined],
  ]);
});

test("an outcome joins the row that is already shown", async () => {
  const { state } = testWorld();
  appendRecords(state, [{ id: "run" }]);
  const next = follow(state);
  await next();
  appendRecords(state, [{ id: "run", details: { outcome: { exitCode: 2 } } }]);
  expect((await next(({ rows }) => rows[0].outcome)).rows).toMatchObject([{ outcome: { exitCode: 2 } }]);
});

test("a filter reaches back past the chart's period, by text or by time", async () => {
  const { state } = testWorld();
  const filler = Array.from({ length: 2000 }, () => ({ time: ago(48 * HOUR) }));
  appendRecords(state, [{ target: "/Needle", time: ago(72 * HOUR) }, ...filler]);
  expect(targets(await follow(state, { text: " needle " })())).toEqual(["/Needle"]);
  expect(targets(await follow(state, { until: Date.now() - 60 * HOUR })())).toEqual(["/Needle"]);
});

test("a damaged line is counted, and a record of a newer format is an error", async () => {
  const { state } = testWorld();
  appendRecords(state, 1);
  appendFileSync(logPaths(state)[0], "not a record\n");
  const next = follow(state);
  expect(await next()).toMatchObject({ damaged: 1, rows: [{ status: "allowed" }] });
  appendFileSync(logPaths(state)[0], '{"version":99}\n');
  await expect(next(() => false)).rejects.toThrow("Upgrade Ambit");
});
