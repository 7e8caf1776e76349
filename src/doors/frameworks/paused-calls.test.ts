import { hash } from "node:crypto";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { guardIn, recordsIn } from "../../../test/support/guard.ts";
import { testWorld } from "../../../test/support/world.ts";
import { Pauses } from "../../core/approvals/pauses.ts";
import { queueAsker } from "../../core/approvals/queue.ts";
import { writeStored } from "../../core/state/json-file.ts";
import { requestOf, ToolCalls } from "./tool-calls.ts";

const policy = { version: 1, ask: { tool: ["refund"] } };
const input = { order: "A", amount: 500 };
const request = requestOf("1", "refund", input);
const YES = { approved: true };
const resumed = (guard, call = request) => new ToolCalls(guard, {}).runOr(call, YES, () => "ran", String);

/** `step` may delay each operation. */
function memoryStore(step = nextTurn) {
  const rows = new Map();
  return {
    get: (id) => step().then(() => rows.get(id)),
    save: (entry) =>
      step().then(() => entry.revision > (rows.get(entry.id)?.revision ?? 0) && !!rows.set(entry.id, entry)),
    waiting: async () => [...rows.values()].filter(({ isWaiting }) => isWaiting),
  };
}

test("in any order of a store's steps, a pause is used once and takes one answer at most", async () => {
  const property = fc.asyncProperty(fc.scheduler(), async (scheduler) => {
    const pauses = new Pauses(memoryStore(() => scheduler.schedule(Promise.resolve())));
    const id = "a".repeat(16);
    await scheduler.waitFor(pauses.open({ id, retryId: "b", fingerprint: "f", expires: Infinity }));
    const answers = [true, false].map((approved) => pauses.answer(id, { approved }));
    const uses = [1, 2, 3].map(() => pauses.use(id));
    const [given, used] = await scheduler.waitFor(Promise.all([Promise.all(answers), Promise.all(uses)]));
    expect(used.filter(Boolean).map(({ answer }) => answer)).toEqual([given.find(Boolean)?.answer]);
    expect(given.filter(Boolean).length).toBeLessThan(2);
  });
  await fc.assert(property, { seed: 17, numRuns: 200 });
});

test("a yes survives another order of keys, and no other input", async () => {
  const guard = await guardIn(testWorld({ policy }));
  await new ToolCalls(guard, {}).pause(request);
  expect(await resumed(guard, requestOf("1", "refund", { amount: 501, order: "A" }))).toContain("does not cover");
  expect(await resumed(guard, requestOf("1", "refund", { amount: 500, order: "A" }))).toBe("ran");
});

test("a pause ends after 30 days", async () => {
  const guard = await guardIn(testWorld({ policy }));
  await new ToolCalls(guard, {}).pause(request);
  vi.useFakeTimers({ now: Date.now() + 31 * 24 * 60 * 60_000, toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  expect([await guard.approvals.waiting(), await resumed(guard)]).toEqual([
    [],
    expect.stringContaining("does not cover"),
  ]);
});

test.each([
  ["is down", { get: () => Promise.reject(new Error("No connection")) }, "No connection"],
  ["never says that it has saved", { save: async () => undefined }, "must give true"],
  ["gives text back", { get: async () => "{}" }, "as an object"],
  ["holds a later format", { get: async () => ({ version: 99 }) }, "Upgrade Ambit"],
])("a store that %s passes nothing, and the refusal is on record", async (_fault, broken, cause) => {
  const world = testWorld({ policy });
  const approvals = memoryStore();
  const guard = await guardIn(world, { approvals });
  await new ToolCalls(guard, {}).pause(request);
  Object.assign(approvals, broken);
  expect(await resumed(guard)).toContain(cause);
  expect((await recordsIn(world)).at(-1)).toMatchObject({
    result: "denied",
    details: { reason: expect.stringContaining(cause) },
  });
});

test("a store or an answer of the wrong shape is an error", async () => {
  const world = testWorld({ policy });
  await expect(guardIn(world, { approvals: new Map() })).rejects.toThrow("get, save and waiting");
  await expect((await guardIn(world)).approvals.answer("a", { approved: "no" })).rejects.toThrow("true or false");
});

test.each([
  [{ agent: "a" }, { agent: "b" }],
  [{ session: "a" }, { session: "b" }],
  [{ context: { t: 1 } }, { context: { t: 2 } }],
])("the tenant %j and the wider guard can answer its call, and %j cannot", async (own, other) => {
  const guard = await guardIn(testWorld({ policy }));
  await new ToolCalls(guard.narrow(own), {}).pause(request);
  const [{ id }] = await guard.narrow(own).approvals.waiting();
  const { waiting, find, answer } = guard.narrow(other).approvals;
  expect([await waiting(), await find(id), await answer(id, YES)]).toEqual([[], undefined, false]);
  expect([await guard.approvals.answer(id, YES), await guard.approvals.answer(id, { approved: false })]).toEqual([
    true,
    false,
  ]);
  expect(await guard.approvals.find(id)).toMatchObject({ callId: "1", answer: YES });
  expect(await resumed(guard.narrow(own))).toBe("ran");
});

test("a call that was paused in format 1 resumes once, in any session", async () => {
  const world = testWorld({ policy });
  const json = (...lines) => lines.map((line) => JSON.stringify(line)).join("");
  const fingerprint = hash(
    "sha256",
    json(["tool", "refund", null, null, world.project], [input], ["tool", "refund", "ask", false]),
  );
  const name = hash("sha256", json(["agent", world.project, ["1", "refund", input]])).slice(0, 32);
  const pause = { question: "tool refund", fingerprint, op: "tool", target: "refund", rule: "ask.tool refund" };
  writeStored(join(world.state, "paused", `${name}.json`), 1, pause);
  const results = [];
  for (const session of ["a", "a", "b"]) results.push(await resumed(await guardIn(world, { session })));
  expect(results).toEqual(["ran", ...Array(2).fill(expect.stringContaining("does not cover"))]);
});

test("ambit approve names its approver on the record of a queued call too, and a rejected one no longer waits", async () => {
  const world = testWorld({ policy });
  const guard = await guardIn(world, { confirm: queueAsker(world.state) });
  const refund = guard.tool({ name: "refund", execute: () => "ran" }).execute;
  const idOf = (call) => refund(call).catch((error) => error.deferral.approvalId);
  const [yes, no] = [await idOf(input), await idOf({ note: "x".repeat(30_000) })];
  await world.ambit(["approve", yes, "--by", "shift-lead", "--reason", "Ticket 7"]);
  expect(JSON.parse((await world.ambit(["reject", no, "--json"])).stdout).input).toHaveLength(30_011);
  await refund(input);
  await expect(refund({ note: "x".repeat(30_000) })).rejects.toThrow("rejected");
  const [confirmed, denied] = (await recordsIn(world)).slice(-2);
  expect(confirmed.details).toMatchObject({
    input,
    approver: "shift-lead",
    approverReason: "Ticket 7",
    approvals: [yes],
  });
  expect([denied.result, denied.details.pending]).toEqual(["denied", undefined]);
});

test("a call that becomes allowed while it is being paused counts once", async () => {
  const when = (tool, count) => `size(calls.filter(c, c.tool == "${tool}")) == ${count}`;
  const rules = {
    otherwise: "ask",
    allow: { tool: ["lookup", { match: "refund", when: when("lookup", 1) }] },
    deny: { tool: [{ match: "refund", when: when("refund", 1) }] },
  };
  const guard = await guardIn(testWorld({ policy: rules }), { approvals: memoryStore() });
  const calls = new ToolCalls(guard, {});
  const pausing = calls.pause(request);
  await nextTurn();
  await guard.tool(function lookup() {})();
  expect([await pausing, await calls.runOr(request, undefined, () => "ran", String)]).toEqual([undefined, "ran"]);
});

test("where inputs stay off the record, so does a framework's message that quotes one", async () => {
  const world = testWorld({ policy: { ...policy, audit: { inputs: false } } });
  new ToolCalls(await guardIn(world), {}).recordInvalid(request, 'Type validation failed: Value: {"card":"4242"}');
  const [record] = await recordsIn(world);
  expect([record.result, JSON.stringify(record.details.reason)]).toEqual([
    "denied",
    expect.not.stringContaining("4242"),
  ]);
});

test("a guard with a named session sees the calls of all that were narrowed from it", async () => {
  const guard = await guardIn(testWorld({ policy }), { session: "service" });
  const tenant = guard.narrow({ agent: "a" });
  const narrowed = [tenant.narrow({ agent: "helper" }), guard.narrow({ session: "chat" })];
  for (const each of narrowed) await new ToolCalls(each, {}).pause(request);
  const sessionsFor = async (by) => (await by.approvals.waiting()).map(({ session }) => session).sort();
  expect(await Promise.all([guard, tenant, guard.narrow({ agent: "b" })].map(sessionsFor))).toEqual([
    ["chat", "service/a/helper"],
    ["service/a/helper"],
    [],
  ]);
});

test("two tenants' sub-agents of one name neither see nor use each other's approvals", async () => {
  const guard = await guardIn(testWorld({ policy }));
  const [own, other] = ["a", "b"].map((agent) => guard.narrow({ agent }).narrow({ agent: "helper" }));
  await new ToolCalls(own, {}).pause(request);
  expect(await other.approvals.waiting()).toEqual([]);
  expect([await resumed(other), await resumed(own)]).toEqual([expect.stringContaining("does not cover"), "ran"]);
});
