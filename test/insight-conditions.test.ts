import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createGuard } from "../src/doors/library/guard.ts";
import { learn } from "../src/tools/insight/learn/learn.ts";
import { needPrograms } from "./support/needs.ts";
import { appendRecords } from "./support/records.ts";
import { testWorld } from "./support/world.ts";

const allowing = (rules, more = {}) => ({
  allow: { tool: Object.entries(rules).map(([match, when]) => (when ? { match, when } : match)) },
  ...more,
});
const refunds = (...amounts) => amounts.map((amount) => ["refund", { amount }]);
const atMost = (count) => `size(calls.filter(c, c.tool == "refund")) < ${count}`;

/** One session of a guard whose policy is given in code. */
async function session(world, policy, calls, options = {}) {
  const guard = await createGuard({ policy, cwd: world.project, env: world.env, ...options });
  for (const [name, input] of calls)
    await guard
      .tool({ name, execute: () => ({ id: 1 }) })
      .execute(input)
      .catch(() => {});
  await guard.close();
}

async function replayed(world, policy, ...options) {
  if (policy) world.write("new.yaml", JSON.stringify(policy));
  const { stdout } = await world.ambit(["replay", "--json", ...(policy ? ["--policy", "new.yaml"] : []), ...options]);
  const { unchanged, changes, notReplayed } = JSON.parse(stdout);
  return [
    unchanged,
    ...changes.map(({ to, calls }) => `${calls} ${to}`),
    ...notReplayed.map((each) => `${each.calls} ${each.reason}`),
  ];
}

describe("ambit replay", () => {
  test("judges by the recorded input and context, and by the calls that would have run in each session", async () => {
    const world = testWorld();
    const policy = allowing({ refund: `input.amount <= 100 && ${atMost(2)}` });
    await session(world, policy, refunds(10, 500, 60, 20, 30, 40), { context: { plan: "pro" } });
    await session(world, policy, refunds(10), { context: { plan: "free" } });
    expect(await replayed(world)).toEqual([7]);
    expect(await replayed(world, allowing({ refund: `input.amount <= 100 && ${atMost(3)}` }))).toEqual([6, "1 allow"]);
    const narrower = allowing({ refund: `input.amount < 60 && context.plan == "pro" && ${atMost(1)}` });
    expect(await replayed(world, narrower)).toEqual([5, "2 deny"]);
  });

  test("counts the calls that its options leave out", async () => {
    const world = testWorld();
    const policy = allowing({ refund: atMost(1) });
    for (const agent of ["first", "second"]) await session(world, policy, refunds(1), { agent, session: "shared" });
    expect(await replayed(world, policy, "--agent", "second")).toEqual([1]);
  });

  test("says what a record is too redacted, too large or too old to judge, where that matters", async () => {
    const world = testWorld();
    const calls = [
      ["lookup", {}],
      ["refund", { amount: 5 }],
      ["refund", { amount: 500 }],
      ["mail", { to: "a@ourco.test", body: "x".repeat(10_000), password: "decoy" }],
      ["login", { password: "decoy" }],
      ["batch", { ids: Array(600).fill(1) }],
    ];
    await session(world, allowing({ "*": "" }), calls);
    const old = { op: "tool", target: "old", rule: "allow.tool old (policy)", details: { project: world.project } };
    appendRecords(world.state, [old]);
    const policy = allowing({
      lookup: "",
      refund: 'calls.exists(c, c.tool == "lookup" && c.result.id == 1) && input.amount < 100',
      mail: 'input.to.endsWith("@ourco.test")',
      login: 'input.password != "admin"',
      batch: "size(input.ids) < 550",
      old: "!has(input.force)",
    });
    expect(await replayed(world, policy)).toEqual([
      2,
      "1 deny",
      ...[/^1 .*redacted/, /^1 .*too large/, /^1 .*result of an earlier/, /^1 .*older/].map((pattern) =>
        expect.stringMatching(pattern),
      ),
    ]);
  });

  test("decides the recorded arguments that a new mapping names", async () => {
    const world = testWorld();
    await session(
      world,
      allowing({ save: "" }),
      ["out/a", "src/a"].map((file) => ["save", { file }]),
    );
    const mapped = { allow: { write: ["out"] }, tools: { save: { write: "file" } } };
    expect(await replayed(world, mapped)).toEqual([1, "1 deny"]);
  });
});

describe("ambit learn", () => {
  const learned = (world, options) => learn({ cwd: world.project, env: world.env, ...options });

  test("keeps the conditions and settings of a policy in code, even beside a yes", async () => {
    const world = testWorld();
    const kept = {
      deny: { tool: [{ match: ["mail"], when: "has(input.cc)" }] },
      alerts: [{ freeze: { after: 9 } }],
    };
    const conditions = { refund: "input.amount <= 100", query: "readsOnly(input.sql)" };
    const policy = allowing({ ...conditions, "mail*": "", unused: "" }, { otherwise: "ask", ...kept });
    await session(world, policy, [...refunds(5, 500), ["mail", {}], ["close", {}]], { confirm: () => true });
    const expected = { version: 1, extends: ["secrets"], otherwise: "deny", ...kept };
    const proposal = { ...expected, ...allowing({ mail: "", query: conditions.query, refund: conditions.refund }) };
    expect((await learned(world)).policy).toEqual({ ...proposal, ask: { tool: ["close"] } });
    expect((await learned(world, { approved: true })).policy.allow.tool).toEqual(["close", ...proposal.allow.tool]);
  });

  test("adds nothing to a small policy in code, even once only its records are left", async () => {
    needPrograms("python3");
    const world = testWorld({ files: { "app/notes": "" }, git: true });
    const [cwd, allow] = [world.path("app"), { read: ["."], spawn: ["python3"] }];
    const guard = await createGuard({ policy: { allow }, cwd, env: world.env, confirm: () => true });
    await guard.fs.readdir(".");
    await guard.shell("python3 -c 'print(1)'");
    await guard.close();
    const expected = { version: 1, extends: ["secrets"], otherwise: "deny", allow };
    expect((await learned(world, { cwd })).policy).toEqual(expected);
    for (const folder of [join(world.state, "named-policies"), world.path(".git")]) rmSync(folder, { recursive: true });
    expect(await learned(world, { cwd })).toMatchObject({
      policy: expected,
      notices: [expect.stringContaining("not found")],
    });
  });

  test("falls back on the old rules where those made from uses would allow more", async () => {
    const world = testWorld();
    const files = Array.from({ length: 30 }, (_, index) => `~/logs/${index}.log`);
    const policy = { allow: { write: ["~/logs/*.log", "docs"] } };
    world.write("~/logs/other", "");
    const guard = await createGuard({ policy, cwd: world.project, env: world.env });
    for (const file of files) await guard.fs.writeFile(world.path(file), "");
    await guard.close();
    expect((await learned(world)).policy.allow).toEqual({ write: ["~/logs/*.log"] });
  });
});
