import { existsSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { callsOf, hook, payloadsOf, runAsHost } from "../../../test/support/hooks.ts";
import { describeWith, hasBubblewrap } from "../../../test/support/needs.ts";
import { SECRET, testWorld } from "../../../test/support/world.ts";
import { ApprovalQueue } from "../../core/approvals/queue.ts";
import { latestRecords } from "../../core/audit/read.ts";
import { originalCommand, rewrittenCommand } from "./rewrite.ts";

const REWRITING = ["claude-code", "codex", "gemini", "copilot", "opencode"];
const SHOW = `console.log(require("fs").readFileSync(".env", "utf8"))`;

function setUp(host, files = {}) {
  const policy = "version: 1\nextends: [coding]\n";
  const world = testWorld({ policy, files: { ".env": SECRET, "show.js": SHOW, "src/a.txt": "one\n", ...files } });
  const calls = callsOf(host, world);
  const shell = (command, more = {}) => hook(host, world, { ...calls.shell(command), ...more });
  const run = async (command) => runAsHost((await shell(command)).input.command, world);
  return { world, calls, shell, run };
}

test("a rewritten command gives back its original, and nothing added to it does", () => {
  const launcher = { node: "/a b/node", stateFolder: "/it's/state" };
  const property = fc.property(fc.string({ unit: fc.constantFrom(..."a '\"\\\n$;`"), minLength: 1 }), (command) => {
    const rewritten = rewrittenCommand(launcher, "id", command);
    expect(originalCommand(launcher, rewritten)).toBe(command);
    expect(originalCommand(launcher, `${rewritten}; rm 'x'`)).toBeUndefined();
  });
  fc.assert(property, { seed: 2 });
});

describeWith("bubblewrap", hasBubblewrap(), "with a sandbox", () => {
  test.each(REWRITING)("%s runs a script confined and unasked, with one record", async (host) => {
    const { world, run } = setUp(host);
    expect((await runAsHost("node show.js", world)).stdout).toContain(SECRET);
    const { stdout, stderr } = await run(`node show.js; echo "it's" '$done' > out.txt`);
    expect(stdout + stderr).not.toContain(SECRET);
    expect(world.read("out.txt")).toBe("it's $done\n");
    const decisions = latestRecords(world.state, { op: "shell" }, 9).filter(({ details }) => !details.outcome);
    expect(decisions).toMatchObject([{ agent: host, result: "allowed", details: { confined: true } }]);
  });

  test.each(["qwen", "cursor"])("%s ignores a rewrite, so a script is asked about", async (host) => {
    expect(await setUp(host).shell("node show.js")).toMatchObject({ passes: false, input: undefined });
  });

  test("a ticket works once, for its own command, with nothing added", async () => {
    const { world, shell } = setUp("claude-code");
    const { command } = (await shell("echo first")).input;
    for (const altered of [command.replace("first", "second"), `${command} --policy other.yaml`]) {
      expect(await runAsHost(altered, world)).toMatchObject({ stdout: "" });
    }
    expect(await runAsHost(command, world)).toMatchObject({ status: 0, stdout: "first\n" });
    expect(await runAsHost(command, world)).toMatchObject({ status: 126, stdout: "" });
  });

  test("a yes at the host's prompt covers the command, and an agent that copies it is asked again", async () => {
    const { world, shell } = setUp("claude-code");
    const { verdict, input } = await shell("rm -r src");
    expect(verdict).toBe("ask");
    expect(await shell(input.command)).toMatchObject({ verdict: "ask" });
    expect(await runAsHost(input.command, world)).toMatchObject({ status: 0 });
    expect(existsSync(world.path("src"))).toBe(false);
    expect(latestRecords(world.state, { result: "confirmed" }, 9)[0]).toMatchObject({ target: "rm -r src" });
  });

  test("an approval from the queue reaches the command that runs", async () => {
    const { world, shell, run } = setUp("codex");
    expect(await shell("rm -r src")).toMatchObject({ verdict: "deny" });
    const queue = new ApprovalQueue(world.state);
    queue.answer(queue.pending()[0], "approved");
    expect(await run("rm -r src")).toMatchObject({ status: 0 });
    expect(existsSync(world.path("src"))).toBe(false);
  });

  test("a command is decided again where it really runs", async () => {
    const { world, shell } = setUp("codex", { "~/.ssh/key": SECRET });
    const { command } = (await shell("cat key")).input;
    expect(await runAsHost(command, world, "", { cwd: world.path("~/.ssh") })).toMatchObject({
      status: 126,
      stdout: "",
    });
  });

  test("a cd carries over where the host's own shell would keep it", async () => {
    for (const [host, folder] of [
      ["claude-code", "src"],
      ["gemini", "."],
    ]) {
      const { world, run } = setUp(host);
      await run("cd src");
      expect((await run("pwd")).stdout).toBe(`${world.path(folder)}\n`);
    }
  });

  test("in plan mode a command can look but not change, and an edit is left to the host", async () => {
    const { world, calls, shell } = setUp("claude-code", { "make.js": 'require("fs").writeFileSync("made", "")' });
    const plan = { permission_mode: "plan" };
    const { stdout } = await runAsHost((await shell("node make.js; cat src/a.txt", plan)).input.command, world);
    expect([stdout, world.exists("made")]).toEqual(["one\n", false]);
    expect(await hook("claude-code", world, { ...calls.write("b.txt"), ...plan })).toMatchObject({ verdict: "pass" });
  });

  describe("a host's own rules", () => {
    const DENYING_TAG = {
      "claude-code": { ".claude/settings.json": '\ufeff{ // mine\r\n"permissions": { "deny": ["Bash(git tag:*)"] } }' },
      codex: {
        "~/.codex/rules/a.rules":
          'prefix_rule(\n  pattern = ["git", ["tag", "gc"]], # (why)\n  decision = "forbidden",\n)',
      },
      gemini: {
        "~/.gemini/policies/a.toml":
          '[[rule]]\ntoolName = "*"\ncommandRegex = "git (tag|gc)"\ndecision = "deny"\npriority = 9',
      },
      cursor: { ".cursor/cli.json": '{ "permissions": { "deny": ["Shell(git:tag)"] } }' },
      opencode: { "opencode.jsonc": '{ "permission": { "bash": { "git *": "deny", "git status": "allow" } } }' },
    };

    test.each(Object.keys(DENYING_TAG))("%s: still deny a command, however it is embedded", async (host) => {
      const { shell } = setUp(host, DENYING_TAG[host]);
      for (const command of ["git tag v1", "git tag", "echo a && git tag v1 | cat", "echo $(A=1 git tag v1)"]) {
        expect(await shell(command), command).toMatchObject({
          verdict: "deny",
          reason: expect.stringContaining("own settings"),
        });
      }
      expect(await shell("git status && ls")).toMatchObject({ passes: true });
    });

    test("still ask, and still cover files and tools", async () => {
      const permissions = {
        ask: ["Bash(make *)", "Bash(cat * | sh)", "Edit(/docs/**)"],
        deny: ["Read(notes.txt)", "WebFetch(domain:registry.npmjs.org)"],
      };
      const { world, calls, shell } = setUp("claude-code", {
        ".claude/settings.local.json": JSON.stringify({ permissions }),
      });
      const verdictOn = async (payload) => (await hook("claude-code", world, payload)).verdict;
      expect(await shell("make all")).toMatchObject({
        verdict: "ask",
        input: { command: expect.stringContaining("ambit-run") },
      });
      expect(await shell("cat src/a.txt | sh")).toMatchObject({ verdict: "ask" });
      expect(await shell("cat src/notes.txt")).toMatchObject({ verdict: "deny" });
      expect(await verdictOn(calls.write("docs/a.md"))).toBe("pass");
      expect(await verdictOn(calls.write("src/docs/a.md"))).toBe("allow");
      expect(await verdictOn(calls.fetch("https://registry.npmjs.org/a"))).toBe("deny");
      expect(await verdictOn(calls.tool("ExitPlanMode", {}))).toBe("pass");
    });

    test("that cannot be read refuse the call and name the line", async () => {
      const { shell } = setUp("claude-code", { "~/.claude/settings.json": '{\n"permissions": {' });
      expect(await shell("echo hi")).toMatchObject({
        verdict: "deny",
        reason: expect.stringContaining("settings.json:2"),
      });
    });
  });

  test("Copilot calling the hook in Claude Code's settings is answered as Copilot, and once", async () => {
    const { world } = setUp("copilot");
    const sample = payloadsOf("copilot", world)["claude-style.PreToolUse.Bash"];
    const reply = async (payload) => JSON.parse((await hook("claude-code", world, payload)).output || "{}");
    const secret = { ...sample, tool_name: "Read", tool_input: { path: world.path(".env") } };
    expect(await reply(sample)).toMatchObject({ modifiedArgs: { command: expect.stringContaining("ambit-run") } });
    world.write("~/.copilot/hooks/ambit.json", '"ambit-hook.bash"');
    expect(await reply(sample)).toEqual({});
    expect(await reply(secret)).toMatchObject({
      permissionDecision: "deny",
      hookSpecificOutput: { permissionDecision: "deny" },
    });
  });
});

test("without a sandbox, a script is asked about and the command stays as it is", async () => {
  const { world, calls } = setUp("claude-code");
  const env = { ...world.env, PATH: "/nowhere" };
  expect(await hook("claude-code", world, calls.shell("node show.js"), { env })).toMatchObject({
    verdict: "ask",
    input: undefined,
  });
});
