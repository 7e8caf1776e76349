import { execFile, spawn } from "node:child_process";
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { hookFile } from "../../src/doors/hosts/folders.ts";
import { SETUPS } from "../../src/tools/setup/setups.ts";
import { asHostReads, callsOf, runAsHost } from "../support/hooks.ts";
import { describeWith } from "../support/needs.ts";
import { REPOSITORY, SECRET, testWorld } from "../support/world.ts";

/** A copy of the built package, in a folder whose name needs quoting, that a test may break or move. */
function ownInstall(world) {
  const folder = join(world.root, "it's installed");
  for (const name of ["bin", "presets", "package.json"])
    cpSync(join(REPOSITORY, name), join(folder, name), { recursive: true });
  cpSync(join(REPOSITORY, "dist"), join(folder, "dist"), {
    recursive: true,
    filter: (path) => !path.endsWith("/types"),
  });
  symlinkSync(join(REPOSITORY, "node_modules"), join(folder, "node_modules"));
  return folder;
}

async function installed(host = "qwen") {
  const world = testWorld({ files: { ".env": SECRET, "a.txt": "" } });
  world.env.AMBIT_HOME = join(world.state, "with space");
  const install = ownInstall(world);
  const ambit = (...args) =>
    promisify(execFile)(process.execPath, [join(install, "bin/ambit.cjs"), ...args], {
      cwd: world.project,
      env: world.env,
    });
  await ambit("init", "--host", host, "--yes");
  onTestFinished(() => world.ambit(["stop"]));
  const command = SETUPS[host].installedCommand(world.env);
  const calls = callsOf(host, world);
  const start = (payload, edited = command, env = {}) => runAsHost(edited, world, payload, { env });
  const answer = async (...args) => asHostReads(host, (await start(...args)).stdout);
  const verdicts = async (...args) => [
    (await answer(calls.read(".env"), ...args)).verdict,
    (await answer(calls.read("a.txt"), ...args)).verdict,
  ];
  const run = join(world.env.AMBIT_HOME, "run");
  expect(existsSync(run)).toBe(false);
  await start(calls.plan());
  const resident = () =>
    vi.waitFor(() => {
      expect(existsSync(join(run, "hook.listener"))).toBe(true);
      return Number(readFileSync(join(run, "resident.pid"), "utf8"));
    }, 30_000);
  const withNode = (node) => command.replace(/(ambit-hook\.bash') \S+/, `$1 ${node}`);
  return { world, install, ambit, command, calls, start, answer, verdicts, resident, withNode };
}

const AS_EXPECTED = ["deny", "pass"];

describeWith("Linux", process.platform === "linux", "the resident process", () => {
  test("answers without a new Node, and gives each of many calls its own answer", async () => {
    const { calls, answer, resident, withNode } = await installed();
    await resident();
    const names = Array.from({ length: 24 }, (_, index) => `${index}é/${index % 2 ? ".env" : "open"}`);
    const answers = await Promise.all(names.map((name) => answer(calls.read(name), withNode("/bin/false"))));
    expect(answers.map(({ reason }) => reason?.match(/\d+é\/\.env/)?.[0])).toEqual(
      names.map((name) => (name.endsWith(".env") ? name : undefined)),
    );
  });

  test("takes a call and an answer that are larger than a pipe", async () => {
    const { calls, answer, resident, withNode } = await installed("gemini");
    await resident();
    const content = "é line\n".repeat(100_000);
    const { input } = await answer(calls.tool("write_file", { file_path: "b.txt", content }), withNode("/bin/false"));
    expect(input.content).toBe(content);
  });

  test("notices a changed policy and an upgrade on the next call", async () => {
    const { world, install, verdicts, resident } = await installed();
    const first = await resident();
    expect(await verdicts()).toEqual(AS_EXPECTED);
    world.write("ambit.yaml", `${world.read("ambit.yaml")}deny: { read: [a.txt] }\n`);
    expect(await verdicts()).toEqual(["deny", "deny"]);
    cpSync(join(REPOSITORY, "dist/resident.cjs"), join(install, "dist/resident.cjs"));
    expect(await verdicts()).toEqual(["deny", "deny"]);
    expect(await resident()).not.toBe(first);
  });

  test("is done without when it is stuck or dead, and comes back", async () => {
    const { verdicts, resident, withNode } = await installed();
    const pid = await resident();
    process.kill(pid, "SIGSTOP");
    expect(await verdicts().finally(() => process.kill(pid, "SIGCONT"))).toEqual(AS_EXPECTED);
    expect(await resident()).toBe(pid);
    expect(await verdicts(withNode("/bin/false"))).toEqual(AS_EXPECTED);
    process.kill(pid, "SIGKILL");
    expect(await verdicts()).toEqual(AS_EXPECTED);
    expect(await resident()).not.toBe(pid);
  });
});

describe("the installed hook", () => {
  const REFUSED = { status: 2, stdout: "", stderr: expect.stringContaining("ambit") };

  test("refuses when Node is missing, dies, talks nonsense or hangs", async () => {
    const { world, install, ambit, calls, start, resident, withNode } = await installed();
    if (process.platform === "linux") await resident();
    await ambit("stop");
    const script = join(install, "bin/ambit-hook.bash");
    writeFileSync(script, readFileSync(script, "utf8").replace("$((20 - SECONDS))", "1"));
    const faults = { dies: "kill -9 $$", talks: "echo hello", silent: "exit 0", hangs: "exec /bin/sleep 600" };
    for (const [name, code] of Object.entries(faults))
      writeFileSync(join(world.root, name), `#!/bin/sh\n${code}\n`, { mode: 0o755 });
    for (const name of ["missing", ...Object.keys(faults)]) {
      const node = join(world.root, name);
      expect(await start(calls.read("a.txt"), withNode(node), { PATH: "/nowhere" }), name).toMatchObject(REFUSED);
    }
  });

  test("works after an upgrade has moved Node or Ambit, and refuses if Ambit is gone", async () => {
    const { world, install, ambit, command, calls, start, verdicts, resident, withNode } = await installed();
    if (process.platform === "linux") await resident();
    await ambit("stop");
    const programs = join(world.root, "programs");
    mkdirSync(programs);
    symlinkSync(process.execPath, join(programs, "node"));
    expect(await verdicts(withNode("/gone/node"), { PATH: programs, AMBIT_HOME: undefined })).toEqual(AS_EXPECTED);

    renameSync(install, `${install} anew`);
    expect(await start(calls.read("a.txt"), undefined, { PATH: programs })).toMatchObject(REFUSED);
    symlinkSync(`${install} anew/bin/ambit.cjs`, join(programs, "ambit"));
    chmodSync(join(programs, "ambit"), 0o755);
    // A host need not have the variable that named the state folder.
    const env = { PATH: programs, AMBIT_HOME: undefined };
    expect(await verdicts(undefined, env)).toEqual(AS_EXPECTED);
    const elsewhere = { ...calls.read("a.txt"), cwd: world.home, session_id: "elsewhere" };
    expect(await runAsHost(command, world, elsewhere, { cwd: world.home, env })).toMatchObject({
      status: 0,
      stdout: "",
    });
  });

  test("leaves other projects alone, but not a session that has left its own or lost its policy", async () => {
    const { world, calls, command } = await installed();
    world.write("~/other/.keep", "");
    async function from(folder, session_id) {
      const cwd = world.path(folder);
      const payload = { ...calls.read(world.path("~/.ssh/key")), cwd, session_id };
      return asHostReads("qwen", (await runAsHost(command, world, payload, { cwd })).stdout);
    }
    expect(await from("~/other", "outside")).toMatchObject({ verdict: "pass" });
    expect(await from(".", "outside")).toMatchObject({ verdict: "deny" });
    expect(await from("~/other", "outside")).toMatchObject({ verdict: "deny" });
    rmSync(world.policy);
    expect(await from(".", "new")).toMatchObject({ verdict: "deny" });
  });

  test("refuses a call whose input never ends: warm, cold and as plain `ambit hook`", async () => {
    const { world, install, command, resident } = await installed();
    if (process.platform === "linux") await resident();
    async function withOpenInput(line) {
      const env = { ...world.env, NODE: process.execPath, INSTALL: install };
      const child = spawn("/bin/sh", ["-c", line], { cwd: world.project, env });
      child.stdin.write("{");
      const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr)]);
      child.stdin.destroy();
      return stdout + stderr;
    }
    const [script] = command.split(" || ");
    const cold = script.replace("with space", "no resident");
    const plain = '"$NODE" "$INSTALL/bin/ambit.cjs" hook qwen';
    expect(await Promise.all([script, `AMBIT_PROBE=1 ${cold}`, plain].map(withOpenInput))).toEqual([
      expect.stringMatching(/input did not end.*(refused|Close it)/),
      expect.stringMatching(/"deny".*input did not end/),
      expect.stringMatching(/"deny".*input did not end/),
    ]);
  });

  test("as OpenCode's plugin, throws to refuse and returns to allow", async () => {
    const { world } = await installed("opencode");
    const copy = join(world.root, "plugin.mjs");
    cpSync(hookFile("opencode", world.env), copy);
    const plugin = await (await import(copy)).Ambit({ directory: world.project });
    const read = (filePath) => plugin["tool.execute.before"]({ tool: "read", sessionID: "s" }, { args: { filePath } });
    await expect(read(".env")).rejects.toThrow("Cannot read");
    await expect(read("a.txt")).resolves.toBeUndefined();
  });
});

describe("the code cache", () => {
  function cached() {
    const world = testWorld({ policy: "version: 1\nallow: { read: [.] }" });
    const install = ownInstall(world);
    const input = JSON.stringify(callsOf("cursor", world).read("a.txt"));
    const start = () =>
      runAsHost(`"$NODE" "$INSTALL/bin/ambit.cjs" hook cursor --policy ambit.yaml`, world, input, {
        env: { NODE: process.execPath, INSTALL: install },
      });
    const file = () =>
      join(
        world.state,
        "cache",
        readdirSync(join(world.state, "cache")).find((name) => name.startsWith("code-hook")),
      );
    return { install, start, file, world };
  }
  const ALLOWED = { status: 0, stdout: '{"permission":"allow"}\n' };

  test("is built on, unless it is damaged or others could write it", async () => {
    const { start, file, world } = cached();
    // The first call parses the policy, and so teaches the cache nothing.
    expect(await start()).toMatchObject(ALLOWED);
    expect(readdirSync(join(world.state, "cache")).filter((name) => name.startsWith("code-hook"))).toEqual([]);
    expect(await start()).toMatchObject(ALLOWED);
    expect(await start()).toMatchObject(ALLOWED);
    const whole = readFileSync(file());
    const rewrites = () => readFileSync(file()).at(-1);
    expect(rewrites()).toBe(1);

    const flipped = Buffer.from(whole).fill(0xff, 5000, 9000);
    for (const [bytes, mode] of [
      [flipped, 0o600],
      [whole.subarray(0, 999), 0o600],
      [Buffer.alloc(0), 0o600],
      [whole, 0o666],
    ]) {
      writeFileSync(file(), bytes);
      chmodSync(file(), mode);
      expect(await start()).toMatchObject(ALLOWED);
      expect(rewrites()).toBe(0);
    }
  });

  test("is not used for other code of the same length, and a broken install refuses", async () => {
    const { install, start, file } = cached();
    await start();
    await start();
    expect(readFileSync(file()).at(-1)).toBe(0);
    const bundle = join(install, "dist/hook.cjs");
    writeFileSync(bundle, readFileSync(bundle, "utf8").replace('permission:"allow"', 'permission:"newer"'));
    expect((await start()).stdout).toContain("newer");
    rmSync(bundle);
    expect(await start()).toMatchObject({ status: 2 });
  });
});
