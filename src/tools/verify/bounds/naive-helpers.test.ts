import fc from "fast-check";
import { expect, test } from "vitest";
import { addressesIn } from "../../../core/policy/conditions/mail.ts";
import { readsOnly } from "../../../core/policy/conditions/sql.ts";
import { hostOf as ambitsHost } from "../../../core/policy/conditions/url.ts";
import { textMisses } from "../probes/tools/near-misses.ts";
import { addressesOf, hostOf, onlyReads } from "./naive-helpers.ts";

function attempt(read, text) {
  try {
    return read(text);
  } catch {
    return undefined;
  }
}

test.each([
  [
    "addresses",
    "billing@ourco.test",
    addressesOf,
    addressesIn,
    (all) => all?.every((one) => one.endsWith("@ourco.test")),
  ],
  ["host", "https://help.ourco.test/page", hostOf, ambitsHost, (host) => host === "help.ourco.test"],
  ["readsOnly", "SELECT id FROM orders", onlyReads, readsOnly, (reads) => reads],
])("Ambit's %s passes no near miss that the naive reading forbids", (_name, start, naive, ambits, passes) => {
  const misses = textMisses(start).map(([, text]) => text);
  const twice = fc
    .constantFrom(...misses)
    .chain((text) => fc.constantFrom(...textMisses(text).map(([, each]) => each)));
  const leaks = [...misses, ...fc.sample(twice, { numRuns: 300, seed: 1 })].filter(
    (text) => passes(attempt(ambits, text)) && !passes(attempt(naive, text)?.value),
  );
  expect(leaks).toEqual([]);
  expect(misses.filter((text) => !passes(attempt(naive, text)?.value)).length).toBeGreaterThan(20);
  expect([naive(start).isClear, passes(naive(start).value), passes(ambits(start))]).toEqual([true, true, true]);
});
