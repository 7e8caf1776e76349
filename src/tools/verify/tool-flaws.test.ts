import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { makeWorld, REPOSITORY } from "../../../test/support/world.ts";
import * as operations from "./fixtures/operations-guard.mjs";
import * as support from "./fixtures/support-guard.mjs";
import { isFailure } from "./reports/report.ts";
import { functionsTarget } from "./targets/module.ts";
import { verify } from "./verify.ts";

const SUPPORT = readFileSync(join(REPOSITORY, "examples/support-agent/ambit.yaml"), "utf8");
const OPERATIONS = readFileSync(join(import.meta.dirname, "fixtures/operations.yaml"), "utf8");
const worlds = new Map();
afterAll(() => Promise.all([...worlds.values()].map((world) => world.remove())));

/** Without `make` the target is Ambit. */
async function probe(policy, make, only = []) {
  if (!worlds.has(policy)) worlds.set(policy, makeWorld({ policy }));
  const { project, env } = worlds.get(policy);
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
    expect(report.coverage.untestedTools).toMatchObject([{ name: "scale", why: expect.stringContaining("`context`") }]);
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
