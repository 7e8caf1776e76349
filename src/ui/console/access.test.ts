import { expect, onTestFinished, test, vi } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { Access, issueTicket } from "./access.ts";

const PLACE = { cwd: "/project" };

function entered() {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const { state } = testWorld();
  const access = new Access(state);
  return { state, access, token: access.enter(issueTicket(state, PLACE)) };
}

test("a link expires, and an open page does not", () => {
  const { state, access, token } = entered();
  const ticket = issueTicket(state, PLACE);
  vi.advanceTimersByTime(11 * 60_000);
  expect([access.enter(ticket), access.placeOf(token)]).toEqual([undefined, PLACE]);
});

test("the token that a page leaves in the browser is spent by a reload, or else expires", () => {
  const { access, token } = entered();
  access.leave(token);
  const next = access.enter(token);
  expect([access.placeOf(next), access.placeOf(token)]).toEqual([PLACE, undefined]);
  vi.advanceTimersByTime(60_000);
  expect(access.placeOf(next)).toEqual(PLACE);

  access.leave(next);
  vi.advanceTimersByTime(60_000);
  expect(access.enter(next)).toBeUndefined();
});

test("a reload that loses its answer leaves the token for the next, and the lost one expires", () => {
  const { access, token } = entered();
  const [lost, kept, late] = [access.enter(token), access.enter(token), access.enter(token)];
  expect([access.placeOf(kept), access.enter(token)]).toEqual([PLACE, undefined]);
  vi.advanceTimersByTime(60_000);
  expect([lost, kept, late].map((each) => access.placeOf(each))).toEqual([undefined, PLACE, undefined]);
});
