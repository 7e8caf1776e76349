import fc from "fast-check";
import { afterEach, expect, it, vi } from "vitest";
import { ambiguityIn } from "./ambiguity.ts";
import { compose, withParams } from "./message.ts";
import { Tickets } from "./tickets.ts";

const request = (params) => compose({ id: 1, method: "tools/call", params });
afterEach(() => vi.useRealTimers());

it("finds a repeated key at any depth, and nothing in any other JSON", () => {
  const problemIn = (line) => ambiguityIn(line, JSON.parse(line));
  const property = fc.property(fc.json(), (json) => {
    expect(problemIn(`{"params":{"arguments":[${json},{"a":1,"b":2}]}}`)).toBeUndefined();
    expect(problemIn(`{"params":{"arguments":[${json},{"a":1,"\\u0061":2}]}}`)).toBe("It gives one key twice.");
  });
  fc.assert(property, { seed: 1 });
  expect(problemIn('{"params":{"argument\u017f":{}}}')).toMatch(/only by case/);
});

it("keeps a request's line and its parameters alike when they are changed", () => {
  const params = fc.dictionary(fc.constantFrom("a", "b", "c"), fc.jsonValue());
  const changes = fc.dictionary(fc.constantFrom("a", "b", "c"), fc.option(fc.jsonValue(), { nil: undefined }));
  const property = fc.property(params, changes, (before, change) => {
    const changed = withParams(request(before), change);
    expect(JSON.parse(changed.line).params).toEqual(JSON.parse(JSON.stringify({ ...before, ...change })));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it("lets a ticket expire", () => {
  vi.useFakeTimers();
  const tickets = new Tickets();
  const ticket = { fingerprint: "f", forServer: {} };
  const [early, late] = [0, 1].map(() =>
    request({ name: "a", requestState: tickets.issue(request({ name: "a" }), ticket) }),
  );
  vi.advanceTimersByTime(9 * 60_000);
  expect(tickets.redeem(early)).toBe(ticket);
  vi.advanceTimersByTime(2 * 60_000);
  expect(tickets.redeem(late)).toBe("void");
});
