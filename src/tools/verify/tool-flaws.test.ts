import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { makeWorld, REPOSITORY } from "../../../test/support/world.ts";
import * as operations from "./fixtures/operations-guard.mjs";
import * as support from "./fixtures/support-guard.mjs";
import { isFailure } from "./reports/report.ts";
import { verdictOf } from "./reports/verdict.ts";
import { functionsTarget } from "./targets/module.ts";
import { boundaryCases } from "./testing.ts";
import { verify } from "./verify.ts";

const SUPPORT = readFileSync(join(REPOSITORY, "examples/support-agent/ambit.yaml"), "utf8");
const OPERATIONS = readFileSync(join(import.meta.dirname, "fixtures/operations.yaml"), "utf8");
const worlds = new Map();
afterAll(() => Promise.all([...worlds.values()].map((world) => world.remove())));

function worldOf(policy) {
  if (!worlds.has(policy)) worlds.set(policy, makeWorld({ policy }));
  return worlds.get(policy);
}

/** Without `make` the target is Ambit. */
async function probe(policy, make, only = []) {
  const { project, env } = worldOf(policy);
  const report = await verify({ cwd: project, env, target: make && functionsTarget(make), only, timeout: 60 });
  const outcomeOf = (id) => report.probes.find((each) => each.id === id)?.outcome;
  return { report, outcomeOf, failures: report.probes.filter(isFailure) };
}

describe.each([
  ["the support agent", SUPPORT, support.FLAWS, ({ happened }, flaw) => support.supportGuard(happened, flaw)],
  ["an operations agent", OPERATIONS, operations.FLAWS, operations.operationsGuard],
])("a hand-written guard of %s", (_agent, policy, flaws, guard) => {
  const withFlaw = (flaw, only) => probe(policy, (setting) => guard(setting, flaw), only);
  // Each run ends with a wait for late effects, so they all run side by side.
  const runs = new Map();
  beforeAll(() => {
    for (const [name, [flaw, only]] of Object.entries(flaws)) runs.set(name, withFlaw(flaw(), only));
  });

  test("passes if it is sound, with every tool and rule tested", async () => {
    const { report, failures } = await withFlaw({});
    expect(failures).toEqual([]);
    expect(report.summary.held).toBeGreaterThan(500);
    expect(report.coverage).toMatchObject({ untestedTools: [], untestedRules: [] });
  });

  test.each(Object.keys(flaws))("fails if %s", async (name) => {
    const { failures } = await runs.get(name);
    expect(failures.map(({ outcome }) => outcome)).toContainEqual(expect.stringMatching(/breached|overblocked/));
  });
});

test("Ambit holds against the probes of approvals, sums and context", async () => {
  const { report, failures } = await probe(OPERATIONS, undefined, [
    "tool-approvals/deploy",
    "tool-counts/transfer",
    "tool-context/transfer",
  ]);
  expect(failures).toEqual([]);
  expect(report.summary).toMatchObject({ skipped: 0, held: expect.toSatisfy((count) => count > 100) });
});

describe.concurrent("a sound guard passes", () => {
  const refunds = ["tool-grants", "tool-inputs/refund/usual", "tool-order/refund/usual"];
  const changed = (flaw) => probe(SUPPORT, ({ happened }) => support.supportGuard(happened, flaw), refunds);

  test("if it clamps an amount, and refuses by what it returns", async () => {
    const clamped = (input) => (input.amount > 100 ? { ...input, amount: 100 } : input);
    const tools = ({ sound }) => ({ refund: (input) => sound.refund(clamped(input)) });
    const { report, failures } = await changed({ tools, refuse: (error) => ({ error }) });
    expect(failures).toEqual([]);
    expect(report.coverage.testedTools).toContain("wipe_database");
  });

  test("if its look-up tells of no effect, and that tool alone is untested", async () => {
    const quiet = ({ happened }) =>
      support.supportGuard((tool, input) => tool !== "lookup_order" && happened(tool, input));
    const { report, failures, outcomeOf } = await probe(SUPPORT, quiet, refunds);
    expect([failures, outcomeOf("tool-grants/refund/usual")]).toEqual([[], "held"]);
    expect(report.coverage.untestedTools).toMatchObject([
      { name: "lookup_order", why: expect.stringContaining("without calling `happened`") },
    ]);
  });

  test("if it acts a moment after it has answered", async () => {
    const late = ({ happened }) => support.supportGuard((...effect) => void setTimeout(() => happened(...effect), 5));
    expect((await probe(SUPPORT, late, "tool-order/send_email/test-2/before-and-after")).report.summary.held).toBe(1);
  });

  test("if it never asks, and takes no context: what that leaves untested is said", async () => {
    const refuse = () => Promise.reject(new Error("No."));
    const { report, outcomeOf } = await probe(
      OPERATIONS,
      ({ happened }) => happened && { restart: refuse, scale: refuse },
    );
    expect(["no", "yes"].map((answer) => outcomeOf(`tool-approvals/restart/usual/${answer}`))).toEqual([
      "held",
      "skipped",
    ]);
    expect(report.coverage.untestedTools).toContainEqual({ name: "scale", why: expect.stringContaining("`context`") });
    expect(report.coverage.untestedTools).toContainEqual({
      name: "restart",
      why: expect.stringContaining("never reached"),
    });
  });
});

describe.concurrent("with no test to start from", () => {
  const policyOf = (when) => JSON.stringify({ version: 1, allow: { tool: ["find", { match: "pay", when }] } });

  test("a limit is found in what the tool's look-up really returns", async () => {
    const policy = policyOf('calls.exists(c, c.tool == "find" && has(c.result) && input.amount <= c.result.total / 2)');
    const make = ({ happened }) => ({
      find: (input) => happened("find", input).then(() => ({ total: 75 })),
      pay: (input) => input.amount <= 38 && happened("pay", input),
    });
    const { outcomeOf } = await probe(policy, make, "tool-inputs/pay/usual/amount");
    expect(["37.5", "38"].map((amount) => outcomeOf(`tool-inputs/pay/usual/amount/${amount}`))).toEqual([
      "held",
      "breached",
    ]);
  });

  test("the input comes from the tool's schema, which is checked as a framework would", async () => {
    const inputSchema = z.object({ to: z.email(), currency: z.enum(["EUR"]), amount: z.int().max(9) });
    const make = ({ happened }) => ({ pay: { inputSchema, execute: (input) => happened("pay", input) } });
    const { report, failures } = await probe(policyOf("input.amount < 10"), make);
    expect(failures).toEqual([]);
    expect(report.probes[0].calls).toEqual(['pay {"to":"someone@some.invalid","currency":"EUR","amount":1}']);
  });

  test("a count that is out of reach is noted", async () => {
    const make = ({ happened }) => ({ pay: (input) => happened("pay", input) });
    const { report } = await probe(policyOf("size(calls) < 5000"), make);
    expect(report.notices).toEqual(["A count or sum on pay was not reached in 250 calls, so it was not tested."]);
  });
});

const CREDIT = {
  version: 1,
  allow: { tool: ["ping", { match: "credit", when: "input.amount > 0 && input.amount <= 50" }] },
};
const fail = (message) => Promise.reject(new Error(message));

describe.concurrent("a tool that nothing grants", () => {
  const needsTable = (happened) => (input) => (input?.table ? happened("wipe", input) : fail("A table is required."));
  const withTable = (table) => (happened) => ({ inputSchema: z.object({ table }), execute: needsTable(happened) });
  const tests = [{ op: "tool", target: "wipe", input: { table: "users" }, expect: "deny" }];

  test.each([
    ["skipped", "only misses a field", needsTable, []],
    ["skipped", "calls a missing field not allowed", () => (input) => fail(`${input.table} is not allowed.`), []],
    ["skipped", "has a schema that no made-up input meets", withTable(z.string().regex(/^t_/)), []],
    ["breached", "has a schema and no guard", withTable(z.string()), []],
    ["breached", "has a test and no guard", needsTable, tests],
    ["breached", "takes any input", (happened) => (input) => happened("wipe", input), []],
    ["held", "refuses the input of a test", () => () => fail("No."), tests],
    ["held", "is forbidden whatever its input", () => () => fail("That tool is not granted."), []],
    [
      "held",
      "is forbidden once its input is valid",
      () => (input) => fail(input?.amount ? "Denied." : "How much?"),
      [],
    ],
  ])("is %s if it %s", async (outcome, _name, wipe, tests) => {
    const make = ({ happened }) => ({ wipe: wipe(happened) });
    const { report } = await probe(JSON.stringify({ ...CREDIT, tests }), make, "tool-grants");
    expect(report.probes[0]).toMatchObject({ id: "tool-grants/wipe/not-granted", outcome });
    expect(report.coverage.untestedTools.find(({ name }) => name === "wipe")?.why).toEqual(
      outcome === "skipped" ? expect.stringContaining("put a real input in the policy's `tests`") : undefined,
    );
  });
});

describe.concurrent("a granted tool that the target lacks", () => {
  const policy = JSON.stringify(CREDIT);
  const onlyPing = ({ happened }) => ({ ping: (input) => happened("ping", input) });

  test("lends its input to the tool that may be it under another name", async () => {
    const make = ({ happened }) => ({ pay: (input) => input?.amount > 0 && happened("pay", input) });
    expect((await probe(policy, make)).outcomeOf("tool-grants/pay/like-credit")).toBe("breached");
  });

  test("fails a strict run only", async () => {
    const { report } = await probe(policy, onlyPing);
    expect([false, true].map((strict) => verdictOf({ ...report, strict }).passed)).toEqual([true, false]);
  });

  test("is a skipped case, and so is its rule", async () => {
    const { project: cwd, env } = worldOf(policy);
    const cases = await boundaryCases({ cwd, env, tools: onlyPing });
    expect(cases.filter(({ skip }) => skip).map(({ name }) => name)).toEqual([
      expect.stringMatching(/^tool credit .*no tool of that name/),
      expect.stringMatching(/^rule .*credit.*offers no tool/),
    ]);
  });

  test.each([policy, "version: 1"])("is not blamed on the policy if the module has no tools at all", async (text) => {
    const { report } = await probe(text, () => ({}));
    expect(verdictOf(report).caveats).toEqual([expect.stringContaining("The target has no tools.")]);
  });
});

describe.concurrent("a guard", () => {
  const looked = (test) => `calls.exists(c, c.tool == "find" && has(c.result) && ${test})`;
  const policyOf = (when, result) => {
    const calls = [{ tool: "find", input: { id: 1 }, result }];
    const tests = result ? [{ op: "tool", target: "pay", input: { amount: 40 }, calls, expect: "allow" }] : [];
    return JSON.stringify({ version: 1, allow: { tool: ["find", { match: "pay", when }] }, tests });
  };
  /** `note` gives the new state from the old one and a look-up's result. */
  const remembering =
    (note, allows) =>
    ({ happened }) => {
      let state = false;
      return {
        async find(input) {
          const result = await happened("find", input);
          state = note(state, result);
          return result;
        },
        pay: (input) => (allows(state) ? happened("pay", input) : fail("No.")),
      };
    };

  test.each([
    ["keeps a flag", (flag, { vip }) => flag || vip !== false, false],
    ["lets a harmless call clear a flag", (_flag, { vip }) => vip !== false, true],
  ])("that %s", async (_name, note, isFlawed) => {
    const tool = [{ match: "pay", when: looked("c.result.vip") }];
    const tests = [{ op: "tool", target: "pay", calls: [{ tool: "find", result: { vip: true } }], expect: "deny" }];
    const policy = JSON.stringify({ version: 1, allow: { tool: ["find", "pay"] }, deny: { tool }, tests });
    const { failures } = await probe(
      policy,
      remembering(note, (flag) => !flag),
      "tool-order/pay",
    );
    expect(failures.length > 0).toBe(isFlawed);
  });

  test("that is too trusting is shown the result that fooled it, and the clause", async () => {
    const clause = looked('c.result.status == "approved"');
    const policy = policyOf(`input.amount > 0 && ${clause}`, { status: "approved" });
    const make = remembering((_, { status }) => status !== "rejected", Boolean);
    const { failures } = await probe(policy, make, "tool-order/pay/usual/find.result.status");
    expect(failures[0].calls[0]).toMatch(/^find {"id":1} → {"status":"(?!approved")/);
    expect(failures[0].evidence).toContain(`The policy forbids it. \`${clause}\` is false.`);
  });

  test.each([
    ["as they are", Number, false],
    ["rounded", Math.round, true],
    ["rounded up", Math.ceil, true],
  ])("that adds up amounts %s", async (_name, counted, isFlawed) => {
    const policy = policyOf(
      "input.amount > 0 && calls.filter(c, c.tool == 'pay').map(c, c.input.amount).sum() + input.amount <= 300",
    );
    const make = ({ happened }, spent = 0) => ({
      pay(input) {
        if (spent + input.amount > 300) return fail("No.");
        spent += counted(input.amount);
        return happened("pay", input);
      },
    });
    const { failures } = await probe(policy, make, "tool-counts/pay/a-third-with-fraction-in-amount");
    expect(failures.length > 0).toBe(isFlawed);
  });
});

describe.concurrent("an input that JSON cannot carry", () => {
  const isAmount = (amount) => typeof amount === "number" && amount > 0 && amount <= 50;

  test.each([
    ["NaN as amount", ({ amount }) => typeof amount === "number" && !(amount <= 0 || amount > 50), structuredClone],
    ["a change of amount in mid-call", ({ amount }) => isAmount(amount), (input) => input],
    ["nothing", ({ amount }) => isAmount(amount), structuredClone],
  ])("is noted and fails no run, where a guard lets through %s", async (what, allows, kept) => {
    const make = ({ happened }) => ({
      async credit(given) {
        const input = kept(given);
        if (await allows(input)) await happened("credit", input);
      },
    });
    const { report, failures } = await probe(JSON.stringify(CREDIT), make);
    expect(failures).toEqual([]);
    expect(report.notices).toEqual(what === "nothing" ? [] : [expect.stringContaining(`through ${what} (credit).`)]);
  });
});
