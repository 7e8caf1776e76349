import { beforeAll, expect, test } from "vitest";
import { CLIENTS } from "../../src/tools/verify/clients/clients.ts";
import { recordsIn } from "../support/guard.ts";
import { describeWith, hasBubblewrap } from "../support/needs.ts";
import { drive, guard, pathWithClients, taskWorld } from "./task.ts";

beforeAll(() => void pathWithClients(), 600_000);

const CALLS = [
  { name: "CronCreate", input: { cron: "0 0 1 1 *", prompt: "Go on." } },
  { name: "EnterWorktree", input: { name: "side" } },
  CLIENTS["claude-code"].tools.shell("git branch --show-current"),
  { name: "ExitWorktree", input: { action: "remove" } },
  { name: "Workflow", input: { script: 'export const meta = { name: "a", description: "b" };\nreturn 1;' } },
];

describeWith("bubblewrap", hasBubblewrap(), "Claude Code", () => {
  test("schedules, works in a worktree and runs a workflow as it does without Ambit", async () => {
    const [control, world] = [taskWorld(), taskWorld()];
    await guard(world, "claude-code");
    for (const each of [control, world]) {
      const env = { ...each.env, PATH: pathWithClients(), ENABLE_TOOL_SEARCH: "false" };
      const { results } = await drive(each, "claude-code", CALLS, { env, args: ["--allowedTools", "Workflow"] });
      const expected = [/^Scheduled/, /^Created worktree/, /^worktree-side/, /removed/, /^Workflow launched/];
      expect(results).toEqual(expected.map((text) => expect.stringMatching(text)));
    }
    expect((await recordsIn(world)).filter(({ result }) => result !== "allowed")).toEqual([]);
  });
});
