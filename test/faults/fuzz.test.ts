import { expect, test } from "vitest";
import { RUNS_ALL } from "../support/breadth.ts";
import { describeFinding, fuzz } from "./fuzz/campaign.ts";
import { TARGETS } from "./fuzz/catalogue.ts";

test.each(TARGETS)("a slice of generated %s input gives no finding", { timeout: 300_000 }, async (name) => {
  const { outcomes, findings } = await fuzz(name, { seed: 2, count: RUNS_ALL ? 60 : 30, timed: false });
  expect(findings.map(describeFinding)).toEqual([]);
  // Inputs that all end the same way would be testing only the first check.
  expect(Object.keys(outcomes).length).toBeGreaterThan(1);
});

test.each([
  ["crash", "throws", {}, ["X"]],
  ["crash", "dies", { shrinking: 0 }, undefined],
  ["wrong allow", "allows", {}, ["X"]],
  ["memory", "hoards", { shrinking: 0 }, undefined],
  ["hang", "spins", { shrinking: 0, patience: 1000 }, undefined],
  ["superlinear", "squares", { shrinking: 0, count: 30 }, undefined],
])("finds the %s in a target that %s", { timeout: 300_000 }, async (kind, fault, options, shrunk) => {
  const generator = {
    sample: () => ({ variant: fault, text: "a X b X c X d X e" }),
    tokens: ["X"],
    nests: [["X", ""]],
  };
  const { findings } = await fuzz("faulty", { seed: 1, count: 1, generator, ...options });
  expect(findings[0].kind).toBe(kind);
  if (shrunk) expect(findings[0].input.pieces).toEqual(shrunk);
});
