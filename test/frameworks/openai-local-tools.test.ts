import { exec } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { Agent, Runner, RunState, shellTool } from "@openai/agents";
import { assistantMessage, ScriptedModel } from "@openai/agents/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { sandboxLevel } from "../../src/core/sandbox/level.ts";
import { localTools, readyTools } from "../../src/doors/frameworks/openai-agents.ts";
import { guardIn, recordsIn } from "../support/guard.ts";
import { describeWith } from "../support/needs.ts";
import { SECRET, testWorld } from "../support/world.ts";

const policy = {
  version: 1,
  allow: { read: ["."], write: ["."], delete: ["*.log", "*.md"], spawn: ["*"], tool: ["computer/*"] },
  ask: { delete: ["*.txt"], tool: ["computer/type"] },
  deny: { read: [".env"], write: ["locked"], tool: ["computer/keypress"] },
};
const files = { ".env": SECRET, "a.log": "", "b.txt": "", "c.txt": "", "d.md": "one\ntwo\n", locked: "one\n" };

const shell = (commands, limits = {}) => ({ type: "shell_call", action: { commands, ...limits } });
const patch = (type, path, more = {}) => ({ type: "apply_patch_call", operation: { type, path, ...more } });
const computer = (...actions) => ({ type: "computer_call", actions });

/** Each turn has new tools and a new agent, as another process would. */
function driver(toolsFor) {
  async function turn(script, inputFor) {
    const model = new ScriptedModel([...script, [assistantMessage("done")]]);
    const agent = new Agent({ name: "test", model, tools: toolsFor() });
    const result = await new Runner({ tracingDisabled: true }).run(agent, await inputFor(agent));
    const { input = [], tools = [] } = model.lastCall?.request ?? {};
    return {
      told: [input].flat().filter(({ type }) => /_(output|result)$/.test(type)),
      offered: tools.map(({ type }) => type),
      paused: result.interruptions.length > 0 ? result.state.toString() : undefined,
    };
  }
  return {
    start: (...calls) =>
      turn([calls.map((call, index) => ({ ...call, callId: `call-${index}`, status: "completed" }))], () => "go"),
    resume: (paused, answer, options = undefined, next = []) =>
      turn(next, async (agent) => {
        const state = await RunState.fromString(agent, paused);
        for (const item of state.getInterruptions()) state[answer](item, options);
        return state;
      }),
  };
}

async function setUp(options, rules = policy) {
  const world = testWorld({ policy: rules, files });
  const guard = await guardIn(world);
  const recorded = async () =>
    (await recordsIn(world)).map(({ result, details }) => (details.pending ? "pending" : result));
  return { world, guard, recorded, ...driver(() => localTools(guard, options)) };
}

describeWith("the supervisor", sandboxLevel(process.env) === "supervised", "the shell tool", () => {
  const PEEK = "echo 'cat .env' > peek.sh; sh peek.sh";

  test("of the SDK itself reads a secret, and is warned of once beside guarded tools", async () => {
    const { world, guard } = await setUp({});
    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const run = async ({ commands }) => {
      const streams = await promisify(exec)(commands[0], { cwd: world.project, env: world.env });
      return { output: [{ ...streams, outcome: { type: "exit", exitCode: 0 } }] };
    };
    const { told } = await driver(() => [shellTool({ shell: { run } }), ...readyTools(guard, ["read"])]).start(
      shell([PEEK]),
    );
    expect(told[0].output[0].stdout).toBe(SECRET);
    expect(warn.mock.calls).toEqual([[expect.stringMatching(/"shell".*unguarded/), "AmbitWarning"]]);
  });

  test("runs commands confined and within their limits, and none after a refused one", async () => {
    const { world, start } = await setUp({ shell: true });
    const { told, offered } = await start(
      shell([PEEK, "echo out; echo err >&2; exit 3", "cat .env", "rm a.log"]),
      shell(["seq 1000"], { maxOutputLength: 40 }),
      shell(["sleep 60"], { timeoutMs: 100 }),
    );
    expect([offered, world.exists("peek.sh"), world.exists("a.log")]).toEqual([["shell"], true, true]);
    expect(JSON.stringify(told)).not.toContain(SECRET);
    expect(told[0].output.slice(1)).toMatchObject([
      { stdout: "out\n", stderr: "err\n", outcome: { type: "exit", exitCode: 3 } },
      { stderr: expect.stringMatching(/^Refused by Ambit.*deny\.read/s) },
      { stderr: expect.stringMatching(/^Not run/) },
    ]);
    expect(told[1]).toMatchObject({
      maxOutputLength: 40,
      output: [{ stdout: expect.stringMatching(/^1\n.{20,33}1000\n$/s) }],
    });
    expect(told[2].output[0].outcome).toEqual({ type: "timeout" });
  });

  test("pauses once for all commands, and a yes works once", async () => {
    const { world, start, resume } = await setUp({ shell: true });
    const names = ["a.log", "b.txt", "c.txt"];
    const { paused } = await start(shell(names.map((name) => `rm ${name}`)));
    expect(names.filter(world.exists)).toEqual(names);
    await resume(paused, "approve");
    expect(names.filter(world.exists)).toEqual([]);
    for (const name of names) world.write(name, "");
    expect((await resume(paused, "approve")).told[0].output[1].stderr).toContain("does not cover this call");
    expect(world.exists("b.txt")).toBe(true);
  });

  test("records a no, and takes alwaysApprove for no later call", async () => {
    const { world, start, resume, recorded } = await setUp({ shell: true });
    await resume((await start(shell(["rm b.txt"]))).paused, "reject");
    expect([world.exists("b.txt"), await recorded()]).toEqual([true, ["pending", "denied"]]);
    const later = [[{ ...shell(["rm b.txt"]), callId: "later", status: "completed" }]];
    await resume((await start(shell(["rm c.txt"]))).paused, "approve", { alwaysApprove: true }, later);
    expect(["b.txt", "c.txt"].map(world.exists)).toEqual([true, false]);
  });
});

describe("the patch tool", () => {
  const diff = "@@\n-one\n+uno\n";

  test("has each file decided by itself, and can be undone", async () => {
    const { world, start } = await setUp({ applyPatch: true });
    const latin1 = Buffer.from("one\n\xe9\n", "latin1");
    writeFileSync(world.path("old"), latin1);
    const { told } = await start(
      patch("create_file", "new/file", { diff: "+hello\n" }),
      patch("update_file", "locked", { diff }),
      patch("update_file", ".env", { diff, moveTo: "open" }),
      patch("update_file", "d.md", { diff, moveTo: "locked" }),
      patch("update_file", "d.md", { diff: "@@\n-absent\n+x\n", moveTo: "never.md" }),
      patch("update_file", "old", { diff }),
      patch("update_file", "d.md", { diff, moveTo: "docs/e.md" }),
      patch("delete_file", "a.log"),
    );
    expect(told.map(({ status, output }) => `${status} ${output.split(/[:.]/)[0]}`)).toEqual([
      "completed Wrote new/file",
      ...Array(3).fill("failed Refused by Ambit"),
      ...Array(2).fill("failed The call failed"),
      "completed Wrote docs/e",
      "completed Deleted a",
    ]);
    expect(["new/file", "locked", "docs/e.md"].map(world.read)).toEqual(["hello", "one\n", "uno\ntwo\n"]);
    expect(["open", "never.md", "d.md", "a.log"].filter(world.exists)).toEqual([]);
    expect(readFileSync(world.path("old"))).toEqual(latin1);
    await world.ambit(["undo", "--yes"]);
    expect(world.exists("a.log")).toBe(true);
  });

  test("pauses for a person, whose yes lapses if the file changes", async () => {
    const { world, start, resume } = await setUp({ applyPatch: true });
    const { paused } = await start(patch("delete_file", "b.txt"), patch("delete_file", "c.txt"));
    world.write("c.txt", "new work");
    await resume(paused, "approve");
    expect(["b.txt", "c.txt"].map(world.exists)).toEqual([false, true]);
  });

  test("takes one yes for a move into a new folder that needs it", async () => {
    const { world, start, resume } = await setUp({ applyPatch: true }, { ...policy, ask: { write: ["far"] } });
    await resume((await start(patch("update_file", "d.md", { diff, moveTo: "far/e.md" }))).paused, "approve");
    expect([world.exists("d.md"), world.read("far/e.md")]).toEqual([false, "uno\ntwo\n"]);
  });

  test("keeps the application's own questions and answers", async () => {
    const onApproval = async (_context, { rawItem }) => ({ approve: rawItem.operation.path === "b.txt" });
    const { world, start } = await setUp({ applyPatch: { needsApproval: true, onApproval } });
    await start(patch("delete_file", "a.log"), patch("delete_file", "b.txt"));
    expect(["a.log", "b.txt"].map(world.exists)).toEqual([true, false]);
  });
});

describe("the computer tool", () => {
  class Screen {
    done = [];
    screenshot = () => "c2NyZWVu";
    click(x, y) {
      this.done.push(`click ${x} ${y}`);
    }
    type(text) {
      this.done.push(text);
    }
    keypress(keys) {
      this.done.push(keys.join());
    }
  }
  const click = { type: "click", x: 1, y: 2, button: "left" };
  const type = { type: "type", text: "hi" };

  test("has each action decided, and does none after a refused one", async () => {
    const screen = new Screen();
    const { start, recorded } = await setUp({ computer: { computer: screen } });
    const { told } = await start(computer(click, { type: "keypress", keys: ["ENTER"] }, { ...click }));
    expect([screen.done, await recorded()]).toEqual([["click 1 2"], ["allowed", "denied", "allowed"]]);
    expect(told[0].output.data).toBe("data:image/png;base64,c2NyZWVu");
  });

  test("pauses for a person, also with a computer that is made for each run", async () => {
    const [screen, dispose] = [new Screen(), vi.fn()];
    const { start, resume } = await setUp({ computer: { computer: { create: () => screen, dispose } } });
    const { paused } = await start(computer({ type: "screenshot" }, click, type, { ...type }));
    expect(screen.done).toEqual([]);
    await resume(paused, "approve");
    expect(screen.done).toEqual(["click 1 2", "hi", "hi"]);
    expect(dispose.mock.lastCall[0].computer).toBe(screen);
  });

  test("passes on every kind of action", async () => {
    const at = { x: 1, y: 2 };
    const actions = {
      click,
      type,
      doubleClick: { type: "double_click", ...at },
      drag: { type: "drag", path: [at] },
      keypress: { type: "keypress", keys: ["A"] },
      move: { type: "move", ...at },
      scroll: { type: "scroll", ...at, scroll_x: 3, scroll_y: 4 },
      wait: { type: "wait" },
    };
    const done = [];
    const methods = [...Object.keys(actions), "screenshot"];
    const screen = Object.fromEntries(methods.map((method) => [method, () => String(done.push(method))]));
    const { start } = await setUp(
      { computer: { name: "vm", computer: screen } },
      { version: 1, allow: { tool: ["vm/*"] } },
    );
    await start(computer(...Object.values(actions)));
    expect(done).toEqual(methods);
  });

  test("shows no screen without a rule", async () => {
    const { start } = await setUp({ computer: { computer: () => new Screen() } }, { version: 1 });
    expect((await start(computer({ type: "screenshot" }))).told[0].output.data).toMatch(
      /^data:image\/png;base64,iVBOR/,
    );
  });
});
