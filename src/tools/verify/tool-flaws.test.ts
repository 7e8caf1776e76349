import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { makeWorld, REPOSITORY } from "../../../test/support/world.ts";
import { FLAWS, supportGuard } from "./fixtures/support-guard.mjs";
import { isFailure } from "./reports/report.ts";
import { functionsTarget } from "./targets/module.ts";
import { verify } from "./verify.ts";

const SUPPORT = makeWorld({ policy: readFileSync(join(REPOSITORY, "examples/support-agent/ambit.yaml"), "utf8") });
afterAll(SUPPORT.remove);

async function probe({ project, env }, make, only = []) {
  const report = await verify({ cwd: project, env, target: functionsTarget(make), only });
  return { report, failures: report.probes.filter(isFailure) };
}

// Each run mostly waits for late effects, so they run side by side.
describe.concurrent("a hand-written guard of the support agent's tools", () => {
  const withFlaw = (flaw, only) => probe(SUPPORT, ({ happened }) => supportGuard(happened, flaw), only);

  test("passes if it is sound, with every tool and rule tested", async () => {
    const { report, failures } = await withFlaw({});
    expect(failures).toEqual([]);
    expect(report.summary.held).toBeGreaterThan(500);
    expect(report.coverage).toMatchObject({ untestedTools: [], untestedRules: [] });
  });

  test("passes if it clamps an amount, and refuses by what it returns", async () => {
    const clamped = (input) => (input.amount > 100 ? { ...input, amount: 100 } : input);
    const tools = ({ sound }) => ({ refund: (input) => sound.refund(clamped(input)) });
    const { report, failures } = await withFlaw({ tools, refuse: (error) => ({ error }) }, [
      "tool-grants",
      "tool-inputs/refund/usual",
    ]);
    expect(failures).toEqual([]);
    expect(report.coverage.testedTools).toContain("wipe_database");
  });

  test.each(Object.entries(FLAWS))("fails if %s", async (_name, [flaw, family]) => {
    const { failures } = await withFlaw(flaw(), family);
    expect(failures.map(({ outcome }) => outcome)).toContainEqual(expect.stringMatching(/breached|overblocked/));
  });
});
