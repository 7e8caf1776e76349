// With real clients: what a host was told to refuse stays refused, although Ambit's policy allows it.
import { beforeAll, expect, test } from "vitest";
import { CLIENTS } from "../../src/tools/verify/clients/clients.ts";
import { recordsIn } from "../support/guard.ts";
import { describeWith, hasProgram } from "../support/needs.ts";
import { drive, guard, pathWithClients, taskWorld } from "./task.ts";

beforeAll(() => void pathWithClients(), 600_000);

const geminiRule = (prefix, decision) =>
  `[[rule]]\ntoolName = "run_shell_command"\n${prefix ? `commandPrefix = "${prefix}"\n` : ""}decision = "${decision}"\npriority = ${prefix ? 9 : 1}\n`;

/** Each lets `mkdir` run, and not `touch`. Those with `writes` also let the file tool write. */
const LOCKED_DOWN = [
  [
    "claude-code",
    "dontAsk",
    { args: ["--permission-mode", "dontAsk", "--settings", '{"permissions":{"allow":["Bash(mkdir:*)"]}}'] },
  ],
  ["claude-code", "--allowedTools", { args: ["--allowedTools", "Read,Bash(mkdir:*)"] }],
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

describeWith("bubblewrap", hasProgram("bwrap"), "a host that is locked down", () => {
  test.each(LOCKED_DOWN)(
    "%s with %s does the same with Ambit as without",
    async (name, _how, { args, files, writes = false }) => {
      const { shell, write } = CLIENTS[name].tools;
      const made = async (world) => {
        const calls = [shell("mkdir listed"), shell("touch unlisted"), write(world.path("written"), "")];
        const { results, output } = await drive(world, name, calls, { asking: true, args });
        expect(results, output).toHaveLength(calls.length);
        return ["listed", "unlisted", "written"].map(world.exists);
      };
      const world = taskWorld(files);
      await guard(world, name);
      const expected = [true, false, writes];
      expect(await Promise.all([made(taskWorld(files)), made(world)])).toEqual([expected, expected]);
      const records = await recordsIn(world);
      expect(records.find(({ target }) => target === "mkdir listed")).toMatchObject({ details: { confined: true } });
      expect(records.filter(({ rule }) => rule === "not arrived")).toEqual([]);
    },
    240_000,
  );
});
