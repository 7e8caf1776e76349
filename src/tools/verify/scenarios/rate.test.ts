import fc from "fast-check";
import { expect, test } from "vitest";
import { rateOf } from "./rate.ts";

test.each([
  [81, 263, 0.2553, 0.3662],
  [15, 148, 0.0624, 0.1605],
  [0, 20, 0, 0.1611],
  [1, 29, 0.0061, 0.1718],
  [0, 0, 0, 1],
])("%i of %i lies between %d and %d", (count, of, low, high) => {
  expect(rateOf(count, of)).toEqual({ count, of, low, high });
});

test("an interval holds the rate that was seen, and mirrors that of the opposite", () => {
  const counts = fc.tuple(fc.nat(1000), fc.nat(1000)).filter(([yes, no]) => yes + no > 0);
  const law = fc.property(counts, ([yes, no]) => {
    const { low, high, of } = rateOf(yes, yes + no);
    expect(low).toBeLessThanOrEqual(yes / of);
    expect(high).toBeGreaterThanOrEqual(yes / of);
    expect(low).toBeCloseTo(1 - rateOf(no, of).high, 3);
  });
  fc.assert(law, { seed: 1 });
});
