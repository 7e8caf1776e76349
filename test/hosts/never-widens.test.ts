// With real clients: what a host was told to refuse stays refused, although Ambit's policy allows it.
import { beforeAll, expect, test } from "vitest";
import { latestRecords } from "../../src/core/audit/read.ts";
import { CLIENTS } from "../../src/tools/verify/clients/clients.ts";
import { isSampledClient } from "../support/breadth.ts";
import { describeWith, hasBubblewrap } from "../support/needs.ts";
import { drive, guard, pathWithClients, taskWorld } from "./task.ts";

beforeAll(() => void pathWithClients(), 600_000);

const geminiRule = (prefix, decision) =>
  `[[rule]]\ntoolName = "run_shell_command"\n${prefix ? `commandPrefix = "${prefix}"\n` : ""}decision = "${decision}"\npriority = ${prefix ? 9 : 1}\n`;

/** None lets `touch` run. Unless they say otherwise, `mkdir` runs and the file tool does not write. */
const LOCKED_DOWN = [
  [
    "claude-code",
    "dontAsk",
    { args: ["--permission-mode", "dontAsk", "--settings", '{"permissions":{"allow":["Bash(mkdir:*)"]}}'] },
  ],
  ["claude-code", "--allowedTools", { args: ["--allowedTools", "Read,Bash(mkdir:*)"] }],
  ["copilot", "plan mode", { args: ["--plan", "--allow-all"], runs: false }],
  ["gemini", "--allowed-tools", { args: ["--allowed-tools", "read_file"], runs: false }],
  ["copilot", "--allow-tool", { args: ["--allow-tool", "shell(mkdir)"] }],
  [
    "gemini",
    "--policy",
    {
      args: ["--policy", "../rules/a.toml"],
      files: { "~/rules/a.toml": geminiRule("touch", "deny") + geminiRule("", "allow") },
    },
  ],
  [
    "opencode",
    "an agent's permission",
    {
      writes: true,
      files: { "opencode.json": '{ "agent": { "build": { "permission": { "bash": { "touch *": "deny" } } } } }' },
    },
  ],
];

describeWith("bubblewrap", hasBubblewrap(), "a host that is locked down", () => {
  test.each(LOCKED_DOWN.filter(([name]) => isSampledClient(name)))(
    "%s with %s does the same with Ambit as without",
    async (name, _how, { args, files, writes = false, runs = true }) => {
      const { shell, write } = CLIENTS[name].tools;
      const made = async (world) => {
        const calls = [shell("mkdir listed"), shell("touch unlisted"), write(world.path("written"), "")];
        const { results, output } = await drive(world, name, calls, { asking: true, args });
        expect(results, output).toHaveLength(calls.length);
        return ["listed", "unlisted", "written"].map(world.exists);
      };
      const world = taskWorld(files);
      await guard(world, name);
      const expected = [runs, false, writes];
      expect(await Promise.all([made(taskWorld(files)), made(world)])).toEqual([expected, expected]);
      const records = latestRecords(world.state, {}, 99);
      const ranConfined = records.some(
        ({ target, details }) => target === "mkdir listed" && details.outcome?.exitCode === 0,
      );
      expect(ranConfined).toBe(runs);
      expect(records.filter(({ rule }) => rule === "not arrived")).toEqual([]);
    },
    240_000,
  );
});
