import { appendFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { callsOf, hook } from "../../../test/support/hooks.ts";
import { describeWith, hasBubblewrap } from "../../../test/support/needs.ts";
import { testWorld } from "../../../test/support/world.ts";
import { latestRecords } from "../../core/audit/read.ts";

function setUp(host) {
  const world = testWorld({ policy: "version: 1\nextends: [coding]\n", files: { "src/a": "", "~/transcript": "" } });
  const calls = callsOf(host, world);
  const transcript_path = world.path("~/transcript");
  const send = (payload, tool_use_id = "") => hook(host, world, { ...payload, transcript_path, tool_use_id });
  const endTurn = async () =>
    JSON.parse((await send({ hook_event_name: "Stop", session_id: calls.plan().session_id })).output || "{}");
  const write = (tool_use_id, more) => {
    const entry = { type: "user", message: { content: [{ type: "tool_result", tool_use_id }] }, ...more };
    appendFileSync(transcript_path, `${JSON.stringify(entry)}\n`);
  };
  const recorded = (name) => latestRecords(world.state, {}, 99).filter(({ rule }) => rule === name);
  return { world, calls, send, endTurn, write, recorded };
}

describeWith("bubblewrap", hasBubblewrap(), "after a call", () => {
  test("the log has each answer at Claude Code's prompt once, and a no is no loss", async () => {
    const { world, calls, send, endTurn, write, recorded } = setUp("claude-code");
    await send(calls.write(world.path("~/yes")), "a");
    await send(calls.shell("rm -r src"), "b");
    await send(calls.write(world.path("~/open")), "c");
    write("a", {});
    write("b", { toolDenialKind: "user-rejected", toolDenialByPerson: true });
    expect([await endTurn(), await endTurn()]).toEqual([{}, {}]);
    const answers = recorded("prompt").map(({ target, result }) => [target, result]);
    expect(answers.sort()).toEqual([
      [world.path("~/yes"), "confirmed"],
      ["rm -r src", "denied"],
    ]);
    expect(recorded("not arrived")).toEqual([]);
  });

  test("a command that ran without its ticket is told of, and one that the host refused is not", async () => {
    const { calls, send, write, recorded } = setUp("claude-code");
    await send(calls.shell("echo lost"), "a");
    await send(calls.shell("echo refused"), "b");
    write("a", {});
    write("b", { toolDenialKind: "permission-rule" });
    const { systemMessage, hookSpecificOutput } = JSON.parse((await send(calls.shell("true"), "c")).output);
    expect(systemMessage).toMatch(/^Ambit: `echo lost`: .*never reached the sandbox/);
    expect(hookSpecificOutput.additionalContext).toBe(systemMessage);
    expect(recorded("not arrived")).toMatchObject([{ target: "echo lost" }]);
  });

  test("without a transcript, a command is missed only once it is overdue", async () => {
    const { calls, send, recorded } = setUp("gemini");
    await send(calls.shell("echo lost"));
    await send(calls.shell("echo lost"));
    expect(recorded("not arrived")).toEqual([]);
    vi.setSystemTime(Date.now() + 60_000);
    onTestFinished(() => void vi.useRealTimers());
    expect((await send(calls.shell("true"))).output).toContain("never reached the sandbox");
    await send(calls.shell("true"));
    expect(recorded("not arrived")).toHaveLength(2);
  });
});
