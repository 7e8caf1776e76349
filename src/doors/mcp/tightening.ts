import type { Operation } from "../../core/model/operation.ts";
import type { Policy } from "../../core/policy/policy.ts";

/** The operations whose rules are fixed when a sandbox is built. */
const BUILT_IN_AT_START: readonly Operation[] = ["read", "write", "network"];

/** Whether a sandbox that was built for `before` may let through what `now` does not. */
export function isTighter(now: Policy, before: Policy): boolean {
  return !includes(rulesOf(now, true), rulesOf(before, true)) || !includes(rulesOf(before, false), rulesOf(now, false));
}

function rulesOf({ rules }: Policy, granting: boolean): string[] {
  return rules
    .filter(({ op, verdict }) => BUILT_IN_AT_START.includes(op) && (verdict === "allow") === granting)
    .map(({ op, patterns, except, methods, paths }) => JSON.stringify([op, patterns, except, methods, paths]));
}

function includes(all: readonly string[], some: readonly string[]): boolean {
  const known = new Set(all);
  return some.every((rule) => known.has(rule));
}
