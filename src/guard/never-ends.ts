import type { Effect } from "../model/effect.ts";
import { matchesCommand } from "../policy/command-rules.ts";
import type { Policy } from "../policy/policy.ts";

/** Whether a command starts something with `&`, or one of the policy's `servers`. */
export function neverEnds(effects: readonly Effect[], policy: Policy): boolean {
  const servers = policy.settings.sandbox.servers ?? [];
  return effects.some(
    (effect) =>
      effect.op === "spawn" &&
      (effect.background || servers.some((rule) => matchesCommand(rule, effect.meaning ?? effect.argv))),
  );
}
