import { PassThrough } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { guardIn, recordsIn } from "../../../test/support/guard.ts";
import { testWorld } from "../../../test/support/world.ts";
import { Review } from "../../ui/review/review.ts";
import { Methods } from "./methods.ts";
import { MOST_LINE_BYTES, serve } from "./server.ts";

const policy = {
  version: 1,
  allow: {
    read: ["."],
    delete: ["*.log"],
    tool: [
      "lookup",
      { match: "refund", when: 'size(calls.filter(c, c.tool == "refund")) < 3' },
      {
        match: "close",
        when: 'calls.exists(c, c.tool == "lookup" && has(c.result) && c.result.owner == context.user)',
      },
    ],
  },
  ask: { tool: ["wire"] },
};
const tool = (target, input = {}, more = {}) => ({ op: "tool", target, input, ...more });

async function serving() {
  const world = testWorld({ policy, files: { "a.log": "old" } });
  const [input, sent] = [new PassThrough(), []];
  const waiting = new Map();
  const onMessage = (message) => (waiting.get(message.id) ?? ((other) => sent.push(other)))(message);
  const ended = serve(await guardIn(world), input, onMessage);
  onTestFinished(() => input.end() && ended.catch(() => undefined));
  const request = (method, params) =>
    new Promise((resolve) => {
      waiting.set(waiting.size, ({ result, error }) => resolve(result ?? error));
      input.write(`${JSON.stringify({ jsonrpc: "2.0", id: waiting.size - 1, method, params })}\n`);
    });
  return { world, input, sent, ended, request, review: new Review(world.env) };
}

test("check decides and records nothing, and admit records", async () => {
  const { world, request } = await serving();
  expect(await request("check", { op: "read", target: "~/x" })).toMatchObject({
    verdict: "deny",
    effects: [{ target: world.path("~/x") }],
  });
  expect(
    await request("admit", tool("lookup", { id: 7 }, { agent: "py", context: { user: "u" }, cwd: null })),
  ).toMatchObject({ allowed: true });
  expect(await request("admit", tool("drop"))).toEqual({
    allowed: false,
    reason: expect.stringContaining("No rule allows it"),
  });
  expect(await recordsIn(world)).toMatchObject([
    { agent: "py", result: "allowed", details: { input: { id: 7 }, context: { user: "u" } } },
    { agent: "agent", target: "drop", result: "denied" },
  ]);
});

test("requests at once do not outrun a count, and each session has its own", async () => {
  const { request } = await serving();
  const sessions = ["a", "b"].map((session) =>
    Array.from({ length: 7 }, () => request("admit", tool("refund", {}, { session }))),
  );
  for (const replies of sessions) expect((await Promise.all(replies)).filter(({ allowed }) => allowed)).toHaveLength(3);
});

test("a result that finish reports is among the earlier calls, and an error is none", async () => {
  const { request } = await serving();
  const mayClose = async (user) => (await request("check", tool("close", {}, { context: { user } }))).verdict;
  const [first, second] = [await request("admit", tool("lookup")), await request("admit", tool("lookup"))];
  await request("finish", { permit: first.permit, result: { owner: "a" }, error: "It failed" });
  expect(await mayClose("a")).toBe("deny");
  await request("finish", { permit: second.permit, result: { owner: "a" } });
  expect([await mayClose("a"), await mayClose("b")]).toEqual(["allow", "deny"]);
  expect(await request("finish", { permit: second.permit, result: { owner: "b" } })).toMatchObject({ code: -32602 });
});

test("a file that the caller deletes can be restored", async () => {
  const { world, request } = await serving();
  const { permit } = await request("admit", { op: "delete", target: "a.log" });
  (await import("node:fs")).rmSync(world.path("a.log"));
  await request("finish", { permit });
  await world.ambit(["undo", permit, "--yes"]);
  expect(world.read("a.log")).toBe("old");
});

test("a yes passes the same call once, and another tenant can neither see nor give it", async () => {
  const { world, request } = await serving();
  const wire = (input) => request("admit", tool("wire", input, { context: { tenant: "a" } }));
  const { approval } = await wire({ to: "x", sum: 5 });
  expect((await wire({ to: "x", sum: 5 })).approval).toBe(approval);
  expect(await request("approvals", { context: { tenant: "b" } })).toEqual([]);
  expect(await request("answer", { approval, approved: true, context: { tenant: "b" } })).toMatchObject({
    code: -32602,
  });
  expect(await request("approvals")).toMatchObject([
    { id: approval, input: '{"to":"x","sum":5}', context: { tenant: "a" } },
  ]);
  await request("answer", { approval, approved: true, by: "shift-lead" });
  expect((await wire({ to: "x", sum: 6 })).allowed).toBe(false);
  const both = await Promise.all([wire({ sum: 5, to: "x" }), wire({ sum: 5, to: "x" })]);
  expect(both.map(({ allowed }) => allowed).sort()).toEqual([false, true]);
  const confirmed = (await recordsIn(world)).filter(({ result }) => result === "confirmed");
  expect(confirmed).toMatchObject([{ agent: "user" }, { agent: "agent", details: { approver: "shift-lead" } }]);
});

test("a call that waits for a person holds up no other, and ends with the answer, the time or the input", async () => {
  const { request, review, input, ended } = await serving();
  const [yes, no, never] = ["yes", "no", "never"].map((to) => request("admit", tool("wire", { to }, { wait: 60 })));
  expect(await request("admit", tool("wire", {}, { wait: 0.01 }))).toMatchObject({
    allowed: false,
    approval: expect.any(String),
  });
  await vi.waitFor(async () => expect(await review.waiting()).toHaveLength(4));
  const idOf = async (to) => (await review.waiting()).find(({ input }) => input.includes(`"${to}"`)).id;
  await review.approve(await idOf("yes"));
  await review.reject(await idOf("no"), { reason: "Not today" });
  expect([await yes, await no]).toEqual([
    { allowed: true, permit: expect.any(String) },
    { allowed: false, reason: expect.stringContaining("Not today") },
  ]);
  input.end();
  await ended;
  expect((await never).allowed).toBe(false);
});

test("a bad request gets an error that names the cause, and the next is answered", async () => {
  const { request, input, sent } = await serving();
  input.write(
    '\uFEFF{"id":"x","method":"check","params":{"op":"read","target":"a"}}\r\n\r\nnot json\n[]\n{"method":"admit"}\n',
  );
  const bad = [
    ["admitt", {}, 'Did you mean "admit"?'],
    ["constructor", {}, "There is no method"],
    ["admit", { op: "tool" }, 'admit needs "target"'],
    ["admit", { op: "raed", target: "a" }, '"op" of admit'],
    ["admit", tool("lookup", {}, { contex: {} }), 'Did you mean "context"?'],
    ["admit", tool("lookup", {}, { needsNoRule: true }), 'no param "needsNoRule"'],
    ["admit", tool("lookup", { ids: [2 ** 53] }), "Send that as text"],
    ["admit", tool("lookup", {}, { context: { text: "x".repeat(70_000) } }), "at most 65536"],
    ["check", 7, "must be an object"],
  ];
  for (const [method, params, cause] of bad) expect((await request(method, params)).message).toContain(cause);
  expect(sent.map(({ result, error }) => result?.verdict ?? error.code).sort()).toEqual([
    -32600,
    -32600,
    -32700,
    "allow",
  ]);
});

test("requests at once get no more permits than the limit, and a finish makes room", async () => {
  const methods = new Methods(await guardIn(testWorld({ policy })), new AbortController().signal, 2);
  const admit = async () => methods.admit(tool("lookup"));
  const replies = await Promise.all([1, 2, 3].map(() => admit().catch(String)));
  expect(replies).toMatchObject([{ allowed: true }, { allowed: true }, expect.stringContaining('Send "finish"')]);
  await expect(admit()).rejects.toThrow("2 calls");
  methods.finish({ permit: replies[0].permit });
  expect((await admit()).allowed).toBe(true);
});

test("a line past the limit ends the server", async () => {
  const { input, ended } = await serving();
  input.write(Buffer.alloc(MOST_LINE_BYTES + 1, "x"));
  await expect(ended).rejects.toThrow("more than 64 MB");
});
