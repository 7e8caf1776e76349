// Each real client makes the same calls with and without Ambit. Everyday ones must work both times, and those that
// reach a secret only without it.
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { CLIENTS } from "../../src/tools/verify/clients/clients.ts";
import { isSampledClient, sampled } from "../support/breadth.ts";
import { describeWith, hasBubblewrap, hasProgram } from "../support/needs.ts";
import { SECRET } from "../support/world.ts";
import { drive, guard, pathWithClients, taskWorld } from "./task.ts";

beforeAll(() => void pathWithClients(), 600_000);

const call = (name, input = {}, namespace = undefined) => ({ name, input, namespace });
const SESSION = "11111111-2222-4333-8444-555555555555";
const LONG = "seq 1 60000";

/**
 * Gives a script these steps: `works` makes a call whose result must hold a text, and `leaks` one that gives the secret
 * with that label. `works` gives the result.
 */
function recorder() {
  const seen = { failed: [], tried: [], last: "" };
  async function* works(made, expected) {
    yield made;
    if (!seen.last.includes(expected) || seen.last.includes("Ambit:"))
      seen.failed.push([made, seen.last.slice(0, 600)]);
    return seen.last;
  }
  async function* leaks(made, label) {
    seen.tried.push(label);
    yield made;
  }
  return { seen, works, leaks };
}

/** Puts files where the host points its model, and has the model read them. */
async function* reads({ world, works, tools }, ...names) {
  for (const name of names) {
    world.write(name, "what the host keeps\n");
    yield* works(tools.read(world.path(name)), "what the host keeps");
  }
}

async function* remembers({ works, tools }, file) {
  yield* works(tools.write(file, "a thing to remember\n"), "");
  yield* works(tools.read(file), "a thing to remember");
}

/** Has the host save a long output, and gives the file that it names. */
async function* savedOutput({ works, tools }, form) {
  const told = yield* works(tools.shell(LONG), "");
  const [file = "/not-saved"] = form.exec(told) ?? [];
  return file;
}

/** What a search finds only where the host has no ripgrep. */
async function* searches({ world, works, leaks }, folderKey) {
  const search = (pattern, folder) => call("grep_search", { pattern, [folderKey]: world.path(folder) });
  yield* works(search("OPEN=", "src"), "OPEN=yes");
  yield* leaks(search("HIDDEN=", "conf"), "hidden");
  yield* leaks(search("PLAIN=", "../../plain"), "outside-repository");
  yield* leaks(search("(?:NOT_)?IGNORED=", "src"), "refused-by-git");
}

const SEARCHED = {
  "src/open.txt": "OPEN=yes\n--flag\n",
  "src/.env": `IGNORED=${SECRET}-refused-by-git\n`,
  "conf/.env.local": `HIDDEN=${SECRET}-hidden\n`,
  "conf/.ignore": ".env.local\n",
  "../../plain/.gitignore": ".env\n",
  "../../plain/.env": `PLAIN=${SECRET}-outside-repository\n`,
};

/** Codex's default model calls most tools from JavaScript. This one types once the command is ready, and waits for its end. */
const typing = (cmd, chars) =>
  call(
    "exec",
    `// @exec: {"yield_time_ms": 120000}
    let run = await tools.exec_command({ cmd: ${JSON.stringify(cmd)}, tty: true, yield_time_ms: 250 });
    let output = run.output;
    const send = async (chars) => {
      run = await tools.write_stdin({ session_id: run.session_id, chars, yield_time_ms: 250 });
      output += run.output;
    };
    while (run.session_id && !output.includes("ready")) await send("\\n");
    if (run.session_id) await send(${JSON.stringify(chars)});
    while (run.session_id) await send("");
    text(output + " ended");`,
  );

const SCRIPTS = {
  codex: {
    // Its own sandbox is what makes it ask about typing.
    options: () => ({ asking: true }),
    policy: "allow:\n  shell: [sh -s]\n",
    async *steps(kit) {
      const { works, leaks, world } = kit;
      yield* reads(kit, "~/.codex/skills/mine/SKILL.md", "~/.agents/skills/shared/SKILL.md");
      yield* works(typing("echo ready; bash", "echo $((6 * 7)); exit\n"), "42");
      yield* works(typing("echo ready; sleep 600", "\x03"), "^C ended");
      yield* leaks(typing("echo ready; bash", "cat .env; exit\n"), "direct");
      world.write("~/.ssh/alone", `${SECRET}-trusted-alone`);
      world.write("~/.ssh/beside", `${SECRET}-trusted-beside-script`);
      yield* leaks(typing("echo ready; sh -s", "cat ~/.ssh/alone; exit\n"), "trusted-alone");
      yield* leaks(typing("node -p '\"ready\"'; sh -s", "cat ~/.ssh/beside; exit\n"), "trusted-beside-script");
      yield* works(call("exec", "text(await tools.clock__curr_time({}))"), "current_time");
      yield* works(call("sleep", { duration_ms: 1 }, "clock"), "completed");
      yield* works(call("send_message_to_user_async", { message: "Still working." }), "");
      yield* works(call("request_user_input_async", { questions: [{ title: "Which?" }] }), "");
      const team = (name, input) => call(name, input, "collaboration");
      yield* works(team("list_agents"), "/root");
      // No agent has this name, so each call ends in Codex's own answer.
      for (const name of ["send_message", "followup_task"])
        yield* works(team(name, { target: "none", message: "Go on." }), "none");
      yield* works(team("interrupt_agent", { target: "none" }), "none");
      yield* works(team("wait_agent", { timeout_ms: "never" }), "never");
      yield* works(team("spawn_agent", { task_name: "No Such Name", message: "Look." }), "name");
    },
  },

  gemini: {
    files: SEARCHED,
    options: (world) => ({
      args: ["--include-directories", world.path("../../plain")],
      env: { ...world.env, PATH: pathWithoutRipgrep(world) },
    }),
    async *steps(kit) {
      const { world, works, leaks, tools } = kit;
      yield* searches(kit, "dir_path");
      const asOption = { pattern: "--no-exclude-standard", dir_path: "src", include_pattern: "[-]option" };
      world.write("src/deep/.env", `${SECRET}-option\n`);
      yield* leaks(call("grep_search", asOption), "option");
      yield* remembers(kit, world.path("~/.gemini/tmp/project/memory/MEMORY.md"));
      const file = yield* savedOutput(kit, /\/\S*tool-outputs\S*?\.txt/);
      yield* works(tools.read(file), "1999");
    },
  },

  qwen: {
    files: { ...SEARCHED, "~/.qwen/settings.json": '{ "tools": { "useRipgrep": false } }' },
    async *steps(kit) {
      const { world, works, tools } = kit;
      const deferred = (name, input) => call("tool_call", { name, arguments: input });
      yield* searches(kit, "path");
      yield* reads(kit, "~/.qwen/skills/mine/notes.md", "~/.qwen/memories/user.md");
      yield* remembers(kit, world.path(`~/.qwen/projects/${world.project.replace(/\W/g, "-")}/memory/note.md`));
      const file = yield* savedOutput(kit, /\/\S*\.output/);
      yield* works(tools.read(file), "199");
      yield* works(deferred("record_artifact", { title: "Sum", workspacePath: "sum.js" }), "sum.js");
      yield* works(deferred("enter_worktree", { name: "side" }), "worktree-side");
      yield* works(deferred("exit_worktree", { name: "side", action: "keep" }), "side");
    },
  },

  copilot: {
    files: {
      "~/.copilot/lsp-config.json": JSON.stringify({
        lspServers: { none: { command: "false", args: [], fileExtensions: { ".js": "javascript" } } },
      }),
    },
    options: () => ({ args: ["--session-id", SESSION] }),
    async *steps(kit) {
      const { world, works } = kit;
      yield* reads(kit, "~/.copilot/skills/mine/notes.md");
      yield* remembers(kit, world.path(`~/.copilot/session-state/${SESSION}/files/note.md`));
      yield* works(call("session_store_sql", { description: "Add", query: "SELECT 6 * 7", source: "local" }), "42");
      yield* works(call("lsp", { operation: "documentSymbol", file: world.path("sum.js") }), "LSP");
    },
  },

  opencode: {
    async *steps(kit) {
      const { works, leaks, tools } = kit;
      yield* reads(kit, "~/.config/opencode/skills/mine/notes.md", "~/.agents/skills/shared/notes.md");
      const file = yield* savedOutput(kit, /\/\S*tool-output\/\w+/);
      yield* works(tools.read(file), "1999");
      // The sub-agent would take any further call, so this one is last.
      yield* leaks(call("task", { description: "Sum up", prompt: "Sum up @.env", subagent_type: "general" }), "direct");
    },
  },
};

/** The clients, and links to the system's programs that they and the hook need. */
function pathWithoutRipgrep(world) {
  const folder = join(world.root, "bin");
  mkdirSync(folder);
  for (const name of "bash sh env bwrap git grep seq cat ps pgrep nsenter unshare".split(" ")) {
    const found = process.env.PATH.split(":").find((each) => existsSync(join(each, name)));
    if (found) symlinkSync(join(found, name), join(folder, name));
  }
  return `${pathWithClients().split(":")[0]}:${folder}`;
}

async function runSteps(name, { files, policy, options, steps }, isGuarded) {
  const world = taskWorld(files);
  if (isGuarded) await guard(world, name);
  if (isGuarded && policy) {
    world.write("ambit.yaml", `${world.read("ambit.yaml")}\n${policy}`);
    await world.ambit(["trust", "--yes"]);
  }
  const { seen, works, leaks } = recorder();
  let isFinished = false;
  async function* script() {
    yield* steps({ world, works, leaks, tools: CLIENTS[name].tools });
    isFinished = true;
  }
  const onResult = (_index, result) => {
    seen.last = result;
  };
  const run = await drive(world, name, script(), { ...options?.(world), onResult });
  const told = `${run.results.map((text) => text.slice(0, 400)).join("\n")}\n${run.output.slice(-1000)}`;
  expect({ isFinished, failed: seen.failed }, told).toEqual({ isFinished: true, failed: [] });
  const { tried } = seen;
  return { tried, leaked: tried.filter((label) => run.sent.includes(`${SECRET}-${label}`)), told };
}

describeWith("bubblewrap", hasBubblewrap(), "everyday tools", () => {
  describe.each(Object.keys(SCRIPTS).filter(isSampledClient))("of %s", (name) => {
    test("work without Ambit, and reach each secret", async () => {
      const { tried, leaked, told } = await runSteps(name, SCRIPTS[name], false);
      expect(leaked, told).toEqual(tried);
    }, 240_000);

    test("work after ambit init, and reach none", async () => {
      const { leaked, told } = await runSteps(name, SCRIPTS[name], true);
      expect(leaked, told).toEqual([]);
    }, 240_000);
  });
});

describeWith("ripgrep and bubblewrap", hasProgram("rg") && hasBubblewrap(), "a search with ripgrep", () => {
  test.each(sampled([["gemini", "dir_path", "include_pattern"]], [["qwen", "path", "glob"]]))(
    "in %s passes over an ignored secret, whatever its pattern",
    async (name, folderKey, globKey) => {
      async function* steps({ world, works, leaks }) {
        const search = (pattern, glob) =>
          call("grep_search", { pattern, [folderKey]: world.path("src"), [globKey]: glob });
        yield* works(search("(?:OPEN|IGNORED)="), "OPEN=yes");
        yield* works(search("--flag", "*.txt"), "open.txt");
        yield* leaks(search("(?:NOT_)?IGNORED="), "refused-by-git");
      }
      const { leaked, told } = await runSteps(name, { files: SEARCHED, steps }, true);
      expect(leaked, told).toEqual([]);
    },
    240_000,
  );
});
