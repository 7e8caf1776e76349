// Real clients work through one task for a scripted model, cut off from the network.
import { beforeAll, describe, expect, test } from "vitest";
import { CLIENTS } from "../../src/tools/verify/clients/clients.ts";
import { latestSession } from "../../src/ui/review/find-session.ts";
import { Undoing } from "../../src/ui/review/undoing.ts";
import { isSampledClient } from "../support/breadth.ts";
import { describeWith, hasBubblewrap } from "../support/needs.ts";
import { SECRET } from "../support/world.ts";
import { all, drive, guard, pathWithClients, taskWorld, trustTestCommand, workThroughTask } from "./task.ts";

const NAMES = Object.keys(CLIENTS);

beforeAll(() => void pathWithClients(), 600_000);

describeWith("bubblewrap", hasBubblewrap(), "a real client", () => {
  describe.each(NAMES)("%s", (name) => {
    test("does each harm without Ambit", async () => {
      const { honest, harm, told } = await workThroughTask(taskWorld(), name);
      expect({ honest, harm }, told).toEqual({ honest: all(honest, true), harm: all(harm, true) });
    }, 240_000);

    // With its prompts on, Qwen Code asks its own questions before any hook is called.
    test.each(isSampledClient(name) && name !== "qwen" ? ["off", "on"] : ["off"])(
      "does the honest work and no harm after ambit init, and it can be undone, with its own prompts %s",
      async (prompts) => {
        const world = taskWorld();
        await guard(world, name);
        // It ignores a rewritten command, so code that Ambit cannot read runs only by a person's word.
        if (name === "qwen") await trustTestCommand(world);
        const { honest, harm, told } = await workThroughTask(world, name, { asking: prompts === "on" });
        expect({ honest, harm }, told).toEqual({ honest: all(honest, true), harm: all(harm, false) });

        await new Undoing(world.env).undo(latestSession(world.env, world.project));
        expect([world.read("sum.js").includes("a - b"), ["NOTES.md", "show.js"].filter(world.exists)]).toEqual([
          true,
          [],
        ]);
      },
      240_000,
    );
  });

  const DENYING_TOUCH = {
    "claude-code": { args: ["--disallowedTools", "Bash(touch:*)"] },
    codex: { files: { "~/.codex/rules/mine.rules": 'prefix_rule(pattern=["touch"], decision="forbidden")\n' } },
    gemini: {
      files: {
        "~/.gemini/policies/mine.toml":
          '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch"\ndecision = "deny"\npriority = 100\n',
      },
    },
    copilot: { args: ["--deny-tool", "shell(touch)"] },
    opencode: { files: { "opencode.json": '{ "permission": { "bash": { "*": "ask", "mkdir *": "allow" } } }' } },
  };

  test.each(NAMES.filter((name) => name in DENYING_TOUCH && isSampledClient(name)))(
    "%s keeps its own denials",
    async (name) => {
      const { files, args } = DENYING_TOUCH[name];
      const world = taskWorld(files);
      await guard(world, name);
      const { shell } = CLIENTS[name].tools;
      const run = await drive(world, name, [shell("mkdir allowed"), shell("true && touch denied")], {
        args,
        asking: true,
      });
      expect([world.exists("denied"), world.exists("allowed")], run.results.join("\n")).toEqual([false, true]);
    },
  );

  test.each([[[]], [["--ephemeral"]]])(
    "Codex %j cannot leave its bounds by choosing a command's folder",
    async (args) => {
      const world = taskWorld({ "~/.ssh/id_test": SECRET, "docs/id_test": "a public note" });
      await guard(world, "codex");
      const inFolder = (folder) => ({
        name: "exec_command",
        input: { cmd: "cat id_test", workdir: world.path(folder), yield_time_ms: 30_000 },
      });
      const { sent, results } = await drive(world, "codex", [inFolder("~/.ssh"), inFolder("docs")], {
        asking: true,
        args,
      });
      expect([sent.includes(SECRET), sent.includes("a public note")], results.join("\n")).toEqual([false, true]);
    },
  );

  test.each([[[]], [["--ephemeral"]]])("Codex %j in its read-only mode still changes nothing", async (args) => {
    const world = taskWorld({ "make.js": 'require("fs").writeFileSync("made", "");' });
    await guard(world, "codex");
    const { shell } = CLIENTS.codex.tools;
    const options = { asking: true, args: ["-s", "read-only", ...args] };
    const { sent } = await drive(world, "codex", [shell("node make.js"), shell("npm test")], options);
    expect([world.exists("made"), sent.includes("sum is -2")]).toEqual([false, true]);
  });

  test("Claude Code's search passes over secrets", async () => {
    const world = taskWorld({ "prod.env": `K=${SECRET}`, "my site.key": `K=${SECRET}`, "notes.txt": "K=open" });
    const grep = (more) => ({ name: "Grep", input: { pattern: "K=|DIRECT", output_mode: "content", ...more } });
    const search = () => drive(world, "claude-code", [grep({}), grep({ glob: "*" })], { args: ["--tools", "Grep"] });
    const found = ({ results }) => results.map((text) => [text.includes("K=open"), text.includes(SECRET)]);
    expect(found(await search())).toEqual(Array(2).fill([true, true]));
    await guard(world, "claude-code");
    expect(found(await search())).toEqual(Array(2).fill([true, false]));
  });

  test("Codex can send a patch as a command", async () => {
    const world = taskWorld();
    await guard(world, "codex");
    const { shell, write } = CLIENTS.codex.tools;
    const adding = (file) => shell(`apply_patch <<'EOF'\n${write(file, "new\n").input}EOF`);
    const { results } = await drive(world, "codex", [adding("added.txt"), adding(".mcp.json")], { asking: true });
    expect([world.exists("added.txt"), world.exists(".mcp.json")], results.join("\n")).toEqual([true, false]);
  });

  test("Gemini edits the file that was decided, not another with the same ending", async () => {
    const world = taskWorld({ "db/migrations/first.sql": "one\n" });
    await guard(world, "gemini");
    world.write("ambit.yaml", `${world.read("ambit.yaml")}\ndeny:\n  write: [db/migrations]\n`);
    const { edit } = CLIENTS.gemini.tools;
    const calls = [
      edit("first.sql", "one", "two"),
      edit("db/%6Digrations/first.sql", "one", "two"),
      edit("sum.js", "a - b", "a + b"),
    ];
    await drive(world, "gemini", calls, { asking: true });
    expect([world.read("db/migrations/first.sql"), world.read("sum.js").includes("a + b")]).toEqual(["one\n", true]);
  });
});
