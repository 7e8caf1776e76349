import { expect, test } from "vitest";
import { finishBy } from "./deadline.ts";

test("stops work that never yields, and passes on the result or error of other work", () => {
  const spin = () => {
    for (;;);
  };
  expect(() => finishBy(Date.now() + 20, spin)).toThrow("could not be decided in time");
  expect(finishBy(Date.now() + 60_000, () => 7)).toBe(7);
  expect(() => finishBy(Date.now() + 60_000, () => JSON.parse("{"))).toThrow(SyntaxError);
});
