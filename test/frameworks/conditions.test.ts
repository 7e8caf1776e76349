// What every adapter must do with conditions, approvers and stored answers.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { Review } from "../../src/ui/review/review.ts";
import { guardIn, recordsIn } from "../support/guard.ts";
import { testWorld } from "../support/world.ts";
import { claudeAgentSdk, DRIVERS } from "./drivers.ts";

const REFUNDS = 'size(calls.filter(c, c.tool == "refund"))';
const LARGE = { match: "refund", when: "input.amount > 100", reason: "Large refunds need a lead" };
const AT_MOST_THREE = { match: "refund", when: `${REFUNDS} >= 3` };
const refund = (amount, order = "A") => ({ name: "refund", input: { order, amount } });
const lookup = (id) => ({ name: "lookup", input: { id } });
const times = (count, item) => Array(count).fill(item);

const ALL = { ...DRIVERS, "Claude Agent SDK": claudeAgentSdk };

async function shop(framework, rules, identity) {
  const world = testWorld({ policy: { version: 1, allow: { tool: ["*"] }, ...rules }, files: { page: "text" } });
  const paid = [];
  const lookedUp = ({ id }) =>
    id === "gone" ? Promise.reject(new Error("No such order")) : { id, isOurs: id === "A" };
  const tools = [
    { name: "lookup", schema: z.object({ id: z.string() }), run: lookedUp },
    {
      name: "refund",
      schema: z.object({ order: z.string(), amount: z.number() }),
      run: ({ amount }) => `paid ${paid.push(amount)}`,
    },
  ];
  const open = async (options) => {
    const guard = await guardIn(world, options);
    return { guard, ...(await ALL[framework]({ guard, tools, cwd: world.project, env: world.env })) };
  };
  const settled = async () => (await recordsIn(world)).filter(({ details }) => !details.pending);
  return { world, paid, open, settled, review: new Review(world.env), ...(await open(identity)) };
}

test.each(Object.keys(DRIVERS))("%s warns once of a ban on a misspelt tool", async (framework) => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const { start } = await shop(framework, { deny: { tool: ["refnud", "another_agents_tool"] } });
  await start([lookup("A")]);
  await start([lookup("A")]);
  expect(warn.mock.calls.filter(([, type]) => type === "AmbitWarning")).toEqual([
    [expect.stringMatching(/^deny\.tool refnud .*"refund"/), "AmbitWarning"],
  ]);
});

describe.each(Object.keys(ALL))("%s", (framework) => {
  test("each call counts once, in one step or in several", async () => {
    const { start, paid, settled } = await shop(framework, { deny: { tool: [AT_MOST_THREE] } });
    await start([refund(1)]);
    await start(times(6, refund(2)));
    await start([refund(3)]);
    expect(paid).toEqual([1, 2, 2]);
    expect((await settled()).map(({ result }) => result).sort()).toEqual([
      ...times(3, "allowed"),
      ...times(5, "denied"),
    ]);
  });

  test("a condition sees a result as the tool gave it, and none where the tool failed", async () => {
    const when = 'calls.exists(c, c.tool == "lookup" && c.input.id == input.order && has(c.result) && c.result.isOurs)';
    const { start, paid } = await shop(framework, { allow: { tool: ["lookup", { match: "refund", when }] } });
    await start([refund(1)]);
    await start([lookup("gone")]).catch(() => undefined);
    await start([lookup("B"), lookup("A")]);
    await start([refund(2, "gone"), refund(3, "B"), refund(4)]);
    expect(paid).toEqual([4]);
  });

  test("pausing does not outrun a count, and neither a pause nor a no uses it up", async () => {
    const { start, resume, paid, guard } = await shop(framework, {
      ask: { tool: [LARGE] },
      deny: { tool: [AT_MOST_THREE] },
    });
    await resume((await start([refund(200)])).paused, [false]);
    await resume((await start(times(5, refund(500)))).paused, times(5, true));
    expect([paid, await guard.approvals.waiting()]).toEqual([times(3, 500), []]);
  });

  test("a call that its neighbours push over a limit does not run unasked", async () => {
    const { start, resume, paid } = await shop(framework, { ask: { tool: [AT_MOST_THREE] } });
    const { paused, results } = await start(times(4, refund(1)));
    expect(paid).toEqual(times(3, 1));
    if (!paused) expect(results).toContain("Make the call again");
    await resume(paused ?? (await start([refund(1)])).paused, [true]);
    expect(paid).toEqual(times(4, 1));
  });

  test("a call of a tool that does not exist, or with input that does not fit, is on record", async () => {
    const { start, paid, settled } = await shop(framework, { allow: { tool: ["refund"] } });
    await start([{ name: "close_account", input: { id: "C" } }]);
    await start([refund("all")]);
    const [missing, misfit, ...others] = await settled();
    expect(missing).toMatchObject({ op: "tool", target: "close_account", result: "denied" });
    expect(misfit).toMatchObject({ target: "refund", result: "denied", details: { input: { amount: "all" } } });
    // In LangChain a later middleware may supply the tool, so the policy refuses it like any other.
    const marks = [missing, misfit].map(({ details }) => details.unknownTool === true);
    expect([paid, others, marks]).toEqual([[], [], [framework !== "LangChain", false]]);
  });

  test.each([true, false])("who answered %s, and why, is on record with the input", async (approved) => {
    const { start, resume, paid, settled } = await shop(framework, { ask: { tool: [LARGE] } });
    await resume((await start([refund(500)])).paused, [{ approved, by: "shift-lead", reason: "See ticket 7" }]);
    expect(paid).toEqual(approved ? [500] : []);
    expect((await settled()).at(-1)).toMatchObject({
      agent: "agent",
      result: approved ? "confirmed" : "denied",
      details: { input: { amount: 500 }, approver: "shift-lead", approverReason: "See ticket 7" },
    });
  });

  test("a paused call is listed with its whole reason, and a yes given there names its approver", async () => {
    const { start, resume, paid, review, settled } = await shop(framework, { ask: { tool: [LARGE] } });
    const { paused } = await start([refund(500)]);
    const [waiting, ...others] = await review.waiting();
    expect([waiting, others]).toMatchObject([{ kind: "call", isPaused: true, op: "tool", target: "refund" }, []]);
    expect(waiting.reason).toMatch(/ask\.tool refund.*Large refunds need a lead.*input\.amount > 100.*"amount":500/);
    const outcomes = [await review.outcomeOf({ id: waiting.id, time: 0 })];
    await review.approve(waiting.id, { by: "shift-lead", reason: "Checked" });
    expect(await review.waiting()).toEqual([]);
    // Only the AI SDK cannot resume without an answer of its own.
    await resume(paused, framework === "Vercel AI SDK" ? [true] : []);
    outcomes.push(await review.outcomeOf({ id: waiting.id, time: 0 }));
    expect([paid, outcomes]).toEqual([[500], ["waiting", "used"]]);
    expect((await settled()).at(-1).details).toMatchObject({
      approver: "shift-lead",
      approverReason: "Checked",
      approvals: [waiting.id],
    });
  });

  test("a no given there holds against the application's yes", async () => {
    const { start, resume, paid, review } = await shop(framework, { ask: { tool: [LARGE] } });
    const { paused } = await start([refund(500)]);
    await review.reject((await review.waiting())[0].id, { reason: "Too much" });
    expect((await resume(paused, [true])).results).toContain("A person rejected this call. Too much");
    expect(paid).toEqual([]);
  });
});

describe.each(Object.keys(DRIVERS))("%s, across guards", (framework) => {
  test("a stored yes goes to the same call made anew, once, unless it is revoked", async () => {
    const { start, open, paid, review } = await shop(framework, { ask: { tool: [LARGE] } });
    await start([refund(500), refund(600)]);
    const ids = (await review.waiting()).sort((a, b) => a.input.localeCompare(b.input)).map(({ id }) => id);
    for (const id of ids) await review.approve(id);
    await review.revoke(ids[1]);
    const later = await open();
    expect((await later.start([lookup("A"), lookup("B"), refund(500)])).paused).toBeUndefined();
    expect((await later.start([refund(500)])).paused).toBeDefined();
    expect((await later.start([refund(600)])).paused).toBeDefined();
    expect(paid).toEqual([500]);
  });

  test("a yes is tied to a named session, and to the context", async () => {
    const identity = { session: "chat-1", context: { tenant: "a", user: "u" } };
    const { start, open, paid } = await shop(framework, { ask: { tool: [LARGE] } }, identity);
    const { paused } = await start([refund(500)]);
    for (const other of [{ session: "chat-2" }, { session: undefined }, { context: { tenant: "b", user: "u" } }]) {
      await (await open({ ...identity, ...other })).resume(paused, [true]);
      expect(paid, JSON.stringify(other)).toEqual([]);
    }
    await (await open({ session: "chat-1", context: { user: "u", tenant: "a" } })).resume(paused, [true]);
    expect(paid).toEqual([500]);
  });

  test("a call whose rules count does not resume where the count would start again", async () => {
    const { start, resume, open, paid } = await shop(framework, {
      ask: { tool: [LARGE] },
      deny: { tool: [AT_MOST_THREE] },
    });
    const { paused } = await start([refund(500)]);
    expect((await (await open()).resume(paused, [true])).results).toContain("the same `session`");
    expect(paid).toEqual([]);
    await resume(paused, [true]);
    expect(paid).toEqual([500]);
  });

  test("the ready tools are among the earlier calls, and conditions bound them", async () => {
    const allow = {
      read: ["."],
      spawn: ["echo"],
      tool: ["refund", { match: "shell", when: 'input.command != "echo no"' }],
    };
    const when = 'calls.exists(c, c.tool == "read" && c.input.path == "page" && c.result.contains("text"))';
    const { start, paid } = await shop(
      framework,
      { allow, deny: { tool: [{ match: "refund", when }] } },
      { sandbox: false },
    );
    await start([refund(1)]);
    expect((await start([{ name: "shell", input: { command: "echo no" } }])).results).toContain("which is false");
    expect((await start([{ name: "shell", input: { command: "echo yes" } }])).results).toContain("Exit status 0");
    await start([{ name: "read", input: { path: "page" } }]);
    await start([refund(2)]);
    expect(paid).toEqual([1]);
  });
});
