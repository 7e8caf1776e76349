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
  vi.advanceTimersByTime(60_000);
  expect([access.placeOf(token), access.placeOf(next)]).toEqual([undefined, PLACE]);

  access.leave(next);
  vi.advanceTimersByTime(60_000);
  expect(access.enter(next)).toBeUndefined();
});
