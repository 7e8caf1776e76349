// The hook and `canUseTool` in the order in which the SDK calls them. test/frameworks has the real SDK.
import { expect, test } from "vitest";
import { guardIn } from "../../../test/support/guard.ts";
import { testWorld } from "../../../test/support/world.ts";
import { guardOptions } from "./claude-agent-sdk.ts";

test.each([undefined, "named"])("a call counts once, as edited, and not after a no (session %s)", async (session) => {
  const when = 'calls.filter(c, c.tool == "shop/pay").map(c, c.input.amount).sum() + input.amount <= 100';
  const world = testWorld({ policy: { allow: { tool: [{ match: "shop/pay", when }] } } });
  const answers = [
    { behavior: "deny", message: "No." },
    { behavior: "allow", updatedInput: { amount: 60 } },
    { behavior: "allow" },
    { behavior: "allow" },
  ];
  const guard = await guardIn(world, { session });
  const { hooks, canUseTool } = guardOptions(guard, { env: world.env, canUseTool: async () => answers.shift() });
  const paid = [];
  for (const amount of [100, 90, 40, 1]) {
    const [tool, input, id] = ["mcp__shop__pay", { amount }, `use-${amount}`];
    const payload = { tool_name: tool, tool_input: input, tool_use_id: id, cwd: world.project, session_id: "s" };
    const { hookSpecificOutput } = await hooks.PreToolUse[0].hooks[0]({ hook_event_name: "PreToolUse", ...payload });
    if (hookSpecificOutput?.permissionDecision === "deny") continue;
    const { behavior, updatedInput } = await canUseTool(tool, input, { toolUseID: id });
    if (behavior === "allow") paid.push(updatedInput.amount);
  }
  expect(paid).toEqual([60, 40]);
});
