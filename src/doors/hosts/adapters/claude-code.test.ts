import { expect, test } from "vitest";
import { callsOf, hook } from "../../../../test/support/hooks.ts";
import { testWorld } from "../../../../test/support/world.ts";

test("Claude Code's other tools pass, unless they reach beyond what the hook sees", async () => {
  const files = { "~/log/subagents/agent-a1.meta.json": '{"name":"tester"}', "flow.js": "", ".env": "", "src/a": "" };
  const world = testWorld({ policy: "version: 1\nextends: [coding]\n", files });
  const calls = callsOf("claude-code", world);
  const cases = [
    ["SendMessage", { to: "a1" }, "pass"],
    ["SendMessage", { to: "tester" }, "pass"],
    ["SendMessage", { to: "tester [3fa9c1]" }, "ask"],
    ["SendMessage", { to: "other-session" }, "ask"],
    ["Workflow", { script: "await agent('go')" }, "pass"],
    ["Workflow", { script: "await agent('go', { isolation: 'remote' })" }, "ask"],
    ["Workflow", { scriptPath: "flow.js" }, "pass"],
    ["Workflow", { scriptPath: ".env" }, "deny"],
    ["CronCreate", { cron: "* * * * *", prompt: "go" }, "pass"],
    ["EnterWorktree", { name: "a" }, "pass"],
    ["EnterWorktree", { path: "~/elsewhere" }, "ask"],
    ["ExitWorktree", { action: "remove" }, "pass"],
    ["ExitWorktree", { action: "remove", discard_changes: true }, expect.stringMatching(/ask|deny/)],
    ["ReadMcpResourceTool", { server: "a", uri: `file://${world.path(".env")}` }, "deny"],
    ["Skill", { skill: "nowhere" }, "ask"],
  ];
  for (const [tool, input, verdict] of cases) {
    const payload = { ...calls.tool(tool, input), transcript_path: world.path("~/log.jsonl") };
    expect((await hook("claude-code", world, payload)).verdict, JSON.stringify([tool, input])).toEqual(verdict);
  }
});
