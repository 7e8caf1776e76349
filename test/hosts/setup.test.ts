import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, lstatSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Freezer } from "../../src/core/alerts/freeze.ts";
import { Outbox } from "../../src/core/alerts/outbox.ts";
import { latestRecords } from "../../src/core/audit/read.ts";
import { writeStored } from "../../src/core/state/json-file.ts";
import { hookFile } from "../../src/doors/hosts/folders.ts";
import { HOST_NAMES } from "../../src/doors/hosts/host.ts";
import { readJsonc } from "../../src/doors/settings/jsonc.ts";
import { SETUPS } from "../../src/tools/setup/setups.ts";
import { asHostReads, callsOf, hook, runAsHost } from "../support/hooks.ts";
import { describeWith, hasBubblewrap } from "../support/needs.ts";
import { AMBIT, SECRET, testWorld } from "../support/world.ts";

const ALL = HOST_NAMES.flatMap((host) => ["--host", host]);
const THEIR_HOOK = '{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "their-hook" }] }';
const SETTINGS = {
  "~/.claude/settings.json": `{\n\t"model": "x",\n\t"hooks": {\n\t\t"PreToolUse": [\n\t\t\t${THEIR_HOOK}\n\t\t]\n\t}\n}\n`,
  "~/.gemini/settings.json": '\ufeff{\r\n  // Dark, please.\r\n  "ui": { "theme": "dark" } // really\r\n}\r\n',
  "~/.codex/hooks.json": `{"hooks":{"PreToolUse":[${THEIR_HOOK}]}}`,
  "~/.codex/config.toml": '# Mine.\nmodel = "x" # this one\n\n[tui]\nanimations = false',
  "~/.qwen/settings.json": "",
};

/** No client is on this PATH, so none of the machine's own is ever started. */
function setupWorld(files = {}, git = false) {
  const world = testWorld({ files: { ".env": SECRET, ...files }, git });
  world.env.PATH = join(world.root, "programs");
  world.write(`${world.env.PATH}/.keep`, "");
  return world;
}

function treeOf(folder) {
  const names = readdirSync(folder, { recursive: true }).sort();
  return names.map((name) => [name, statSync(join(folder, name)).isFile() && readFileSync(join(folder, name), "utf8")]);
}

describe("ambit init", () => {
  test("says that it found no agent before it asks", async () => {
    const { status, stdout } = await setupWorld().ambit(["init"]);
    expect([status, stdout]).toEqual([2, expect.stringContaining("No coding agent was found")]);
  });

  test("hooks that another Node installed count as guarding until that Node is gone", async () => {
    const world = setupWorld();
    const other = join(world.root, "other node");
    copyFileSync(process.execPath, other);
    execFileSync(other, [AMBIT, "init", ...ALL, "--yes"], { cwd: world.project, env: world.env });
    expect(await world.ambit(["doctor"])).toMatchObject({ status: 0 });
    rmSync(other);
    expect(await world.ambit(["doctor"])).toMatchObject({ status: 1, stdout: expect.stringContaining("ambit init") });
  });

  test("guards all seven hosts, changes nothing the second time, and uninstall puts every byte back", async () => {
    const world = setupWorld(SETTINGS);
    const before = treeOf(world.home);
    expect(await world.ambit(["init", ...ALL, "--yes"])).toMatchObject({ status: 0, stderr: "" });
    expect(world.read("~/.gemini/settings.json")).toMatch(/\/\/ Dark, please\.\r\n.*dark" }, \/\/ really\r\n/);
    expect(world.read("~/.codex/config.toml")).toMatch(
      /^# Mine.*\[tui].*hooks\.json:pre_tool_use:1:0"]\ntrusted_hash/s,
    );
    expect(JSON.parse(world.read("~/.claude/settings.json"))).toMatchObject({
      model: "x",
      hooks: { PreToolUse: [JSON.parse(THEIR_HOOK), {}] },
    });

    for (const host of HOST_NAMES) {
      const answer = async (payload) =>
        asHostReads(
          host,
          (
            await runAsHost(
              SETUPS[host].installedCommand(world.env),
              world,
              { ...payload, cwd: world.project },
              { cwd: "/" },
            )
          ).stdout,
        );
      const calls = callsOf(host, world);
      expect(await answer(calls.read(world.path(".env"))), host).toMatchObject({ verdict: "deny" });
      expect(await answer(calls.write(world.path("a.txt"))), host).toMatchObject({ passes: true });
    }

    const installed = treeOf(world.home);
    expect((await world.ambit(["init", ...ALL, "--yes"])).stdout).toContain("Nothing needs to change.");
    expect(treeOf(world.home)).toEqual(installed);
    expect(await world.ambit(["uninstall", "--yes"])).toMatchObject({ status: 0 });
    expect(treeOf(world.home)).toEqual(before);
  });

  test("uninstall keeps what was changed meanwhile", async () => {
    const world = setupWorld(SETTINGS);
    await world.ambit(["init", ...ALL, "--yes"]);
    const change = (file, from, to) => world.write(file, world.read(file).replace(from, to));
    const edits = [
      ["~/.claude/settings.json", '"x"', '"y"'],
      ["~/.gemini/settings.json", '"dark"', '"light"'],
      ["~/.codex/config.toml", '"x"', '"y"'],
    ];
    for (const edit of [...edits, ["ambit.yaml", "# deny:", "# mine"]]) change(...edit);
    await world.ambit(["uninstall", "--yes"]);
    for (const [file, from, to] of edits)
      expect(world.read(file).trimEnd()).toBe(SETTINGS[file].replace(from, to).trimEnd());
    expect(world.exists("ambit.yaml")).toBe(true);
  });

  test("finds the hosts and the kind of project, and only shows its plan without a yes", async () => {
    const world = setupWorld({ "~/.qwen/settings.json": '{ "apiKey": "not-to-be-shown" }', "Cargo.toml": "" });
    world.write(`${world.env.PATH}/opencode`, "");
    const before = treeOf(world.home);
    const { status, stdout, stderr } = await world.ambit(["init"]);
    expect([status, stderr]).toEqual([2, expect.stringContaining("--yes")]);
    expect(stdout.match(/^(Create|Change) .*/gm)).toEqual([
      `Create ${world.policy}`,
      `Change ${hookFile("qwen", world.env)}`,
      `Create ${hookFile("opencode", world.env)}`,
    ]);
    expect(stdout).toContain("this Rust project");
    expect(treeOf(world.home)).toEqual(before);
  });

  test("does not trust a policy that came with the repository", async () => {
    const world = setupWorld({ "ambit.yaml": "version: 1\nallow: { read: [~/notes] }\n" });
    expect((await world.ambit(["init", "--host", "qwen", "--yes"])).stdout).toContain("ambit trust");
    expect(await world.ambit(["check", "read", "../notes"])).toMatchObject({ status: 1 });
  });

  test("writes through a link and keeps the file's mode", async () => {
    const world = setupWorld({ "~/dotfiles/qwen.json": "{}", "~/.qwen/.keep": "" });
    chmodSync(world.path("~/dotfiles/qwen.json"), 0o600);
    symlinkSync("../dotfiles/qwen.json", world.path("~/.qwen/settings.json"));
    await world.ambit(["init", "--yes"]);
    expect(lstatSync(world.path("~/.qwen/settings.json")).isSymbolicLink()).toBe(true);
    expect(statSync(world.path("~/dotfiles/qwen.json")).mode & 0o777).toBe(0o600);
    expect(readJsonc(world.read("~/dotfiles/qwen.json"), "")).toHaveProperty("hooks.PreToolUse");
  });

  test("fills a link that leads nowhere yet, and uninstall leaves the link", async () => {
    const world = setupWorld({ "~/dotfiles/.keep": "", "~/.qwen/.keep": "" });
    const link = world.path("~/.qwen/settings.json");
    symlinkSync("../dotfiles/qwen.json", link);
    await world.ambit(["init", "--yes"]);
    expect(world.read("~/dotfiles/qwen.json")).toContain("PreToolUse");
    await world.ambit(["uninstall", "--yes"]);
    expect([lstatSync(link).isSymbolicLink(), world.exists("~/dotfiles/qwen.json")]).toEqual([true, false]);
  });

  test("leaves no record of its probe, so it neither alerts nor freezes", async () => {
    const world = setupWorld({ "ambit.yaml": "version: 1\nalerts: [{ freeze: { after: 1 } }]\n" });
    expect(await world.ambit(["init", "--host", "qwen", "--policy", "ambit.yaml", "--yes"])).toMatchObject({
      status: 0,
    });
    expect(JSON.parse((await world.ambit(["doctor", "--json"])).stdout)).toMatchObject({
      frozen: [],
      hosts: [{ obeyed: true }],
    });
    expect(latestRecords(world.state, { result: "denied" }, 9)).toEqual([]);
  });

  test.each([
    ["~/.claude/settings.json", Buffer.from('{ "name": "Ren\xe9" }', "latin1"), "is not UTF-8"],
    ["~/.claude/settings.json", '{\n"a": }', "settings.json:2"],
    ["~/.claude/settings.json", '{ "hooks": [] }', '"hooks" must be an object'],
    ["~/.codex/config.toml", "a = ", "config.toml"],
  ])("changes nothing if %s holds %j", async (file, text, message) => {
    const world = setupWorld({ [file]: text });
    const before = treeOf(world.home);
    expect(await world.ambit(["init", ...ALL, "--yes"])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(message),
    });
    expect(treeOf(world.home)).toEqual(before);
  });

  test("refuses to make the home folder a project", async () => {
    const world = setupWorld();
    expect(await world.ambit(["init", "--yes"], { cwd: world.home })).toMatchObject({ status: 2 });
  });

  test("wraps MCP servers only when told to", async () => {
    const servers = '{ "mcpServers": { "files": { "command": "serve", "args": ["."] } } }';
    const world = setupWorld({ ".mcp.json": servers });
    expect((await world.ambit(["init", "--host", "claude-code", "--yes"])).stdout).toContain("--wrap-mcp");
    expect(world.read(".mcp.json")).toBe(servers);
    await world.ambit(["init", "--host", "claude-code", "--wrap-mcp", "--yes"]);
    expect(JSON.parse(world.read(".mcp.json")).mcpServers.files.args).toContain("mcp");
    await world.ambit(["uninstall", "--yes"]);
    expect(world.read(".mcp.json")).toBe(servers);
  });
});

describeWith("bubblewrap", hasBubblewrap(), "ambit init with settings on a read-only file system", () => {
  test("changes nothing, and names the file", async () => {
    const world = setupWorld({ "~/.qwen/settings.json": "{}" });
    const before = treeOf(world.home);
    const env = { PATH: process.env.PATH, NODE: process.execPath, AMBIT };
    const readOnly = 'bwrap --dev-bind / / --ro-bind "$HOME/.qwen" "$HOME/.qwen"';
    expect(await runAsHost(`${readOnly} "$NODE" "$AMBIT" init --host qwen --yes`, world, "", { env })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("settings.json cannot be written"),
    });
    expect(treeOf(world.home)).toEqual(before);
  });
});

test("ambit doctor says what each host gives, and finds a hook that is turned off or altered", async () => {
  const world = setupWorld({ "~/.cursor/.keep": "" });
  await world.ambit(["init", "--host", "claude-code", "--host", "qwen", "--yes"]);
  const doctor = async () => {
    const { status, stdout } = await world.ambit(["doctor", "--json"]);
    return { status, ...JSON.parse(stdout) };
  };
  expect(await doctor()).toMatchObject({
    status: 0,
    sandbox: { level: "none", remedy: expect.stringContaining("bubblewrap") },
    hosts: [
      { host: "claude-code", installed: true, obeyed: true, gives: "advisory", ifHookDies: "refuses" },
      { host: "cursor", installed: false, obeyed: false },
      { host: "qwen", obeyed: true, ifHookDies: "runs" },
    ],
  });

  world.write(".claude/settings.json", '{ "disableAllHooks": true }');
  world.write(
    "~/.qwen/settings.json",
    world.read("~/.qwen/settings.json").replace('"command": "', '"command": "true || '),
  );
  const { status, hosts } = await doctor();
  expect([status, hosts[0].problems, hosts[2].problems.at(-1)]).toEqual([
    1,
    [expect.stringContaining("disableAllHooks")],
    expect.stringContaining("did not refuse a probe"),
  ]);
});

test("ambit doctor shows a frozen agent, an unsent alert, a changed or broken policy and an unwritable log", async () => {
  const world = setupWorld();
  await world.ambit(["init", "--host", "qwen", "--yes"]);
  const doctor = (cwd = world.project) => world.ambit(["doctor"], { cwd });
  expect((await doctor(world.home)).stdout).toContain("leaves this folder alone");

  new Freezer(world.state).countRefusal("qwen", [{ after: 1 }]);
  world.write("ambit.yaml", "version: 1\nallow: { read: [~/notes] }\n");
  expect((await doctor()).stdout).toMatch(
    /changed since it was trusted.*ambit unfreeze qwen.*installed, not tried: `qwen` is not on the PATH/s,
  );

  const outbox = Outbox.add(world.state, { command: ["true"] }, { event: "denied", time: "", text: "" });
  writeStored(join(world.state, `alerts/outbox/${outbox.name}.json`), 1, {
    ...outbox.backlog(),
    problem: "status 503",
  });
  expect((await doctor()).stdout).toContain("An alert could not be sent: status 503");

  rmSync(join(world.state, "audit"), { recursive: true });
  world.write(join(world.state, "audit"), "a file in the folder's place");
  expect(await doctor()).toMatchObject({ status: 1, stdout: expect.stringContaining("trail cannot be written") });

  world.write("ambit.yaml", "version: 1\nalow: {}\n");
  expect(await doctor()).toMatchObject({
    status: 2,
    stdout: expect.stringMatching(/ambit.yaml:2.*refuses every call/s),
  });
});

test("the variable that marks a probe lets no call through", async () => {
  const world = testWorld({ policy: "version: 1\nallow: { read: [.] }\n" });
  const read = (env) => hook("qwen", world, callsOf("qwen", world).read("a.txt"), { env: { ...world.env, ...env } });
  expect([(await read({})).verdict, (await read({ AMBIT_PROBE: "1" })).verdict]).toEqual(["pass", "deny"]);
});
