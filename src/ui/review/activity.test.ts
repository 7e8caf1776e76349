import { appendFileSync } from "node:fs";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { appendRecords, logPaths, recordOf } from "../../../test/support/records.ts";
import { testWorld } from "../../../test/support/world.ts";
import { Sequels } from "../../core/audit/outcome.ts";
import { OUTCOMES } from "../../core/model/outcome.ts";
import { watchActivity } from "./activity.ts";
import { LogReader } from "./log-reader.ts";

const HOUR = 3_600_000;
const ago = (milliseconds) => new Date(Date.now() - milliseconds).toISOString();
const targets = ({ rows }) => rows.map(({ record }) => record.target);
const sum = ({ bars }, outcome) => bars.reduce((total, { counts }) => total + (counts[outcome] ?? 0), 0);

/** Gives a function that waits for a whole snapshot which meets a condition. */
function follow({ env }, query = {}) {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const snapshots = watchActivity(env, { chart: { bars: 48, minutes: 30 }, rows: 3, ...query }, stop.signal);
  return async (isReached = (_snapshot) => true) => {
    for (;;) {
      const { value } = await snapshots.next();
      if (!value.isReading && isReached(value)) return value;
    }
  };
}

async function logged({ state }, query) {
  const lines = [];
  for await (const part of new LogReader(state, query).parts()) lines.push(...part.lines);
  return lines;
}

const ended = (outcome) => ({ id: "call", details: { outcome } });
const asked = { id: "call", verdict: "ask", result: "denied" };
const queued = { ...asked, details: { pending: true, approvalId: "q", reason: "Run `ambit approve q`." } };
const answer = (result, more = {}) => ({ agent: "user", result, details: { approvalId: "q", askedBy: "a", ...more } });
const revoked = (approvalId) => ({ agent: "user", rule: "revoked", result: "denied", details: { approvalId } });
const undo = (id, undoes) => ({ id, agent: "user", result: "confirmed", details: { undoes } });
const again = { verdict: "ask", result: "confirmed" };
const kept = { remembered: [{ op: "delete", match: "/tmp/output.log" }] };
const held = [{ id: "call" }, ended({ exitCode: 0, held: "q" })];

/** The outcome of the first record, the records, and what the queue holds now. */
const STORIES = [
  ["allowed", [{ id: "call" }, ended({ exitCode: 0 }), ended({ differences: ["x"] })]],
  ["failed", [{ id: "call" }, ended({ exitCode: 2 }), undo("u", "call")]],
  ["failed", [{ id: "call" }, ended({ error: "" })]],
  ["timed-out", [{ id: "call" }, ended({ exitCode: 143, stopped: "timeout" })]],
  ["refused", [{ id: "call" }, ended({ stopped: "declined" })]],
  ["refused", [asked]],
  ["refused", [{ op: "read", details: { call: "script", outcome: { standIns: ["KEY"] } } }]],
  ["confirmed", [again]],
  ["waiting", [queued, queued], "waits"],
  ["expired", [queued]],
  ["asked", [{ ...asked, details: { pending: true, approvalId: "q" } }]],
  [
    "rejected",
    [
      { ...asked, details: { pending: true } },
      { ...asked, id: "no", rule: "prompt" },
    ],
  ],
  ["approved", [queued, answer("confirmed")], "isApproved"],
  ["expired", [queued, answer("confirmed"), queued, answer("confirmed")], "isApproved"],
  ["used", [queued, answer("confirmed"), again, queued], "waits"],
  ["used", [queued, answer("confirmed"), { ...again, target: "/other", details: { approvals: ["q"] } }]],
  ["rejected", [queued, answer("denied"), queued], "waits"],
  ["revoked", [queued, answer("confirmed"), revoked("q")]],
  ["remembered", [queued, answer("confirmed", kept), again]],
  ["revoked", [queued, answer("confirmed", kept), revoked("rule")]],
  ["waiting", [queued, { ...asked, id: "another input" }], "waits"],
  ["used", [queued, { ...asked, id: "another input" }, answer("confirmed"), again]],
  ["rejected", [queued, { ...asked, id: "no" }]],
  ["held", held, "waits"],
  ["rejected", [...held, answer("denied")]],
  ["applied", [...held, { ...again, details: { stage: "q" } }]],
  ["undone", [{ id: "call" }, undo("u", "call")]],
  ["allowed", [{ id: "call" }, undo("u", "call"), undo("v", "u")]],
  ["by-person", [answer("denied")]],
];

test.each(STORIES)("the outcome is %s, in whatever order the records are read (%#)", (outcome, story, state) => {
  const records = story.map((fields, seq) => ({ ...recordOf(fields), seq }));
  const open = { waits: () => state === "waits", isApproved: () => state === "isApproved" };
  const orders = fc.shuffledSubarray(records, { minLength: records.length });
  const holds = (order) => {
    const sequels = new Sequels();
    for (const record of order) sequels.add(record);
    expect(sequels.outcomeOf(records[0], open)).toBe(outcome);
  };
  fc.assert(fc.property(orders, holds), { seed: 1, numRuns: 8 });
});

test("the rows, the chart and the log count alike for each outcome, near the log's end and far from it", async () => {
  const world = testWorld();
  const stories = (copy) =>
    STORIES.flatMap(([, story], index) =>
      story.map((fields) => {
        const own = JSON.stringify({ ...fields, session: "call" });
        return JSON.parse(own.replace(/("|approve )(call|q|u|v)(["`])(?!:)/g, `$1$2${copy}${index}$3`));
      }),
    );
  appendRecords(world.state, [...stories("a"), ...Array(2100).fill({ agent: "other" }), ...stories("b")]);
  const all = await follow(world, { rows: 5000 })();
  for (const outcome of OUTCOMES) {
    const seqs = all.rows.flatMap((row) => (row.outcome === outcome ? row.record.seq : [])).reverse();
    expect(sum(all, outcome), outcome).toBe(seqs.length);
    for (const last of [undefined, 5000]) {
      const lines = await logged(world, { outcomes: [outcome], last });
      expect(
        lines.map(({ record }) => record.seq),
        outcome,
      ).toEqual(seqs);
    }
  }
  const failed = await follow(world, { outcomes: ["failed", "timed-out"], rows: 5 })();
  expect([failed.rows.length, failed.hasMore, sum(failed, "failed"), sum(failed, "allowed")]).toEqual([5, true, 4, 0]);
});

test("each record counts once, whether it came before or during the reading", async () => {
  const world = testWorld();
  appendRecords(world.state, 3000);
  const reading = follow(world)((snapshot) => targets(snapshot)[0] === "/late");
  appendRecords(world.state, [{ target: "/late" }]);
  const snapshot = await reading;
  expect([targets(snapshot), sum(snapshot, "allowed")]).toEqual([["/late", "/tmp/file-3000", "/tmp/file-2999"], 3001]);
});

test.each([0, 2100])("an ending changes the row and the bar of its call, %i records later", async (between) => {
  const world = testWorld();
  appendRecords(world.state, [{ id: "call", agent: "a" }, ...Array(between).fill({})]);
  const next = follow(world, { agent: "a" });
  await next();
  appendRecords(world.state, [ended({ exitCode: 2 })]);
  const snapshot = await next(({ rows }) => rows[0].outcome === "failed");
  expect([snapshot.rows[0].ending, sum(snapshot, "failed"), sum(snapshot, "allowed")]).toEqual([{ exitCode: 2 }, 1, 0]);
});

test("rows reach back past the chart's period, by text, time or number", async () => {
  const world = testWorld();
  const filler = Array(2100).fill({ time: ago(48 * HOUR) });
  appendRecords(world.state, [{ target: "/Needle", time: ago(72 * HOUR) }, ...filler]);
  for (const query of [{ text: " needle " }, { until: Date.now() - 60 * HOUR }, { before: 2 }])
    expect(targets(await follow(world, query)())).toEqual(["/Needle"]);
});

test("a search covers agents, reasons and approval ids, and takes sessions and projects whole", async () => {
  const world = testWorld();
  appendRecords(world.state, [
    { target: "/a", session: "s2", details: { project: "/srv/app" } },
    { target: "/b", session: "s20", agent: "Codex", details: { project: "/srv/app2" } },
    { target: "/c", details: { reason: "No rule allows it.", approvalId: "3f9c" } },
    { target: "/d", details: { approver: "Dana", approverReason: "Known", input: { to: ["r9"] }, context: { n: 77 } } },
  ]);
  const expected = { s2: ["/a"], "/srv/app": ["/a"], srv: [], code: ["/b"], "no RULE": ["/c"], "3f9c": ["/c"] };
  for (const text of ["dana", "known", "R9", '"n":77']) expected[text] = ["/d"];
  for (const [text, found] of Object.entries(expected))
    expect(
      (await logged(world, { text })).map(({ record }) => record.target),
      text,
    ).toEqual(found);
});

test("a damaged line is counted, and a record of a newer format is an error", async () => {
  const world = testWorld();
  appendRecords(world.state, 1);
  appendFileSync(logPaths(world.state)[0], "not a record\n");
  const next = follow(world);
  expect(await next()).toMatchObject({ damaged: 1, rows: [{ outcome: "allowed" }] });
  appendFileSync(logPaths(world.state)[0], '{"version":99}\n');
  await expect(next(() => false)).rejects.toThrow("Upgrade Ambit");
});
