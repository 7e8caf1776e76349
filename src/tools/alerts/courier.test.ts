import { rmSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { Outbox } from "../../core/alerts/outbox.ts";
import { HttpFailure } from "../export/http-failure.ts";
import { runCourier } from "./courier.ts";

/** Couriers on a simulated clock, whose destination gives `answers` and then takes all. */
function courierWorld(...answers) {
  const { state } = testWorld();
  vi.useFakeTimers({ now: Date.parse("2027-01-01T00:00:00Z") });
  onTestFinished(() => void vi.useRealTimers());
  const attempts = [];
  const deliver = async (_destination, { events }) => {
    attempts.push({ time: Date.now(), texts: events.map(({ text }) => text) });
    if (answers.length > 0) throw new HttpFailure("hook", ...answers.shift());
  };
  return {
    state,
    attempts,
    add: (text) => Outbox.add(state, { webhook: "unused" }, { event: "denied", time: new Date().toISOString(), text }),
    start: () => runCourier(state, deliver),
    run: () => Promise.all([runCourier(state, deliver), vi.runAllTimersAsync()]),
  };
}

test.each([
  [503, undefined, 1],
  [401, undefined, 1],
  [503, "30", 30],
  [429, "2.5", 2],
  [429, "Fri, 01 Jan 2027 00:00:20 GMT", 19],
  [429, "soon", 60],
])("after %i with Retry-After %s, the next attempt is %i s later", async (status, retryAfter, seconds) => {
  const { attempts, add, run } = courierWorld([status, retryAfter]);
  add("a");
  await run();
  expect(Math.floor((attempts[1].time - attempts[0].time) / 1000)).toBe(seconds);
});

test("a wait outlasts the courier that was told of it", async () => {
  const { attempts, add, start, run } = courierWorld([429, "30"]);
  add("a");
  void start();
  await vi.advanceTimersByTimeAsync(2000);
  vi.clearAllTimers();
  await run();
  expect(Math.floor((attempts[1].time - attempts[0].time) / 1000)).toBe(30);
});

test("a rejected message is not repeated, and blocks nothing", async () => {
  const { attempts, add, start } = courierWorld([400]);
  add("a");
  void start();
  await vi.advanceTimersByTimeAsync(500);
  add("b");
  await vi.runAllTimersAsync();
  expect(attempts.map(({ texts }) => texts)).toEqual([["a"], ["b"]]);
});

test.each([
  ["seven days have passed", () => vi.advanceTimersByTime(7 * 86_400_000)],
  ["a person does as Ambit says", (problem) => rmSync(/remove (.*)/.exec(problem)[1])],
])("a destination that is gone is sent nothing until %s", async (_, revive) => {
  const { state, attempts, add, run } = courierWorld([410]);
  for (const text of "ab") await (add(text) && run());
  const [{ count, problem }] = Outbox.undelivered(state);
  expect([count, problem]).toEqual([2, expect.stringContaining("answered 410")]);
  revive(problem);
  await (add("c") && run());
  expect([attempts.map(({ texts }) => texts), Outbox.undelivered(state)]).toEqual([[["a"], ["c"]], []]);
});
