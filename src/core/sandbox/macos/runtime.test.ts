import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { testCommands } from "../../../../test/sandbox/commands.ts";
import { CODING, isRunning, testListener, uniqueSleep } from "../../../../test/sandbox/support.ts";
import { describeWith, hasProgram, needPrograms } from "../../../../test/support/needs.ts";
import { SECRET, testWorld } from "../../../../test/support/world.ts";
import { loadPolicy } from "../../config/policy-loader.ts";
import { bashFor } from "../../os/programs.ts";
import { variablesFor } from "../environment.ts";
import { Launched } from "../launch.ts";
import { Session } from "../session.ts";
import { onMac, runtimeScript } from "../trial.ts";
import { Unconfined } from "../unconfined.ts";
import { RuntimeSandbox } from "./runtime.ts";
import { runtimeSettings, underRuntime } from "./runtime-settings.ts";

const isThere = runtimeScript() && (process.platform === "darwin" || ["bwrap", "socat", "rg"].every(hasProgram));
const session = (stateFolder) => new Session(stateFolder, { open: RuntimeSandbox.open });

describeWith("sandbox-runtime, with socat and ripgrep", isThere, "the adapter for macOS", () => {
  test("bounds reads and writes, passes streams, and tells of what is deleted", async () => {
    const files = { ".env": SECRET, "[id]/.env": SECRET, "~/diary": SECRET, "src/a": "a", "src/b": "b" };
    const { script, world } = await testCommands({ session, files, env: { API_TOKEN: SECRET } });
    const sleep = uniqueSleep();
    const text = `cat - src/a .env ?id?/.env ~/diary; echo -n $API_TOKEN; echo x > made; echo x > ~/out; echo >> ambit.yaml; rm src/b; ${sleep} & exit 3`;
    const result = await script(text, { input: "in " });
    expect(result).toMatchObject({ exitCode: 3, stdout: "in a" });
    expect([world.exists("made"), world.exists("~/out"), isRunning(sleep)]).toEqual([true, false, false]);
    expect(world.read("ambit.yaml")).toBe(JSON.stringify(CODING));
    expect(world.exists("src/b")).toBe(false);
    expect(result.stderr).toContain(`No rule allows deleting ${world.path("src/b")}`);
  });

  test("sends connections through Ambit's proxy", async () => {
    needPrograms("curl");
    const [open, closed] = [await testListener(), await testListener()];
    const { script } = await testCommands({
      session,
      policy: { ...CODING, allow: { network: [`127.0.0.1:${open.port}`] } },
    });
    const { stdout, stderr } = await script(
      `curl -sS 127.0.0.1:${open.port}; curl -sf 127.0.0.1:${closed.port}; curl -s --noproxy '*' 127.0.0.1:${closed.port}`,
    );
    expect([stdout, closed.seen.connections], stderr).toEqual(["reached", 0]);
    expect(stderr).toContain("was refused");
  });

  test("passes on the signal that ended a command", async () => {
    const { commands, script } = await testCommands({ session });
    expect((await script("kill -TERM $$")).exitCode).toBe(143);
    const stopped = await commands.shell(uniqueSleep(), { timeout: 1500 });
    expect(stopped.timedOut).toBe(true);
    expect(stopped.exitCode).not.toBe(0);
  });

  test("starts in the trial", () => {
    expect(onMac(testWorld().env).level).toBe("snapshot");
  });
});

/** A stand-in for the library, which turns each command into `wrapped`. */
function fakeLibrary(world, wrapped = "command") {
  const manager = `{ initialize() {}, cleanupAfterCommand() {}, wrapWithSandbox: (command) => ${wrapped} }`;
  world.write(
    "library.cjs",
    `exports.SandboxManager = ${manager}; exports.SandboxRuntimeConfigSchema = { parse() {} };`,
  );
  return world.path("library.cjs");
}

test.each([
  ["kill -INT $$", 130],
  ["kill -TERM $$", 143],
  ["kill -KILL $$", 137],
  ["exit 3", 3],
])("the runtime's own child, after `%s`, gives status %i", (command, status) => {
  const world = testWorld({ files: { "settings.json": "{}" } });
  const [node, ...args] = underRuntime(fakeLibrary(world), world.path("settings.json"), "bash", command);
  expect(spawnSync(node, args, { encoding: "utf8" })).toMatchObject({ status, stderr: "" });
});

test.each([
  ["does not start", '"echo sandbox_apply failed >&2; exit 71"', "sandbox_apply failed"],
  ["confines nothing", "command", "it hides no file"],
  ["throws", "missing()", "missing is not defined"],
])("the trial reports a sandbox that %s", (_name, wrapped, problem) => {
  const world = testWorld();
  expect(onMac(world.env, fakeLibrary(world, wrapped))).toMatchObject({
    level: "none",
    problem: expect.stringContaining(problem),
  });
});

function pretendMac() {
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("darwin");
  onTestFinished(() => platform.mockRestore());
}

describeWith("sandbox-runtime", runtimeScript(), "the Seatbelt profile", () => {
  async function profileOf(view) {
    const { SandboxManager, SandboxRuntimeConfigSchema } = await import("@anthropic-ai/sandbox-runtime");
    pretendMac();
    const bare = { trees: [], links: [], own: [], sockets: "/sockets", proxyPort: 1, hasNetwork: false };
    await SandboxManager.initialize(SandboxRuntimeConfigSchema.parse(runtimeSettings({ ...bare, ...view })));
    const profile = await SandboxManager.wrapWithSandbox("true");
    await SandboxManager.reset();
    return profile;
  }

  test("lets each link on the way to a tree be followed, and opens nothing else behind it", async () => {
    const world = testWorld({ files: { "private/var/v1/tool": "", "private/var/diary": SECRET } });
    symlinkSync("private/var", world.path("var"));
    symlinkSync("v1", world.path("private/var/current"));
    const trees = [{ root: world.path("private/var/v1"), writable: false, hidden: [], frozen: [] }];
    const profile = await profileOf({ trees, links: [world.path("var/current/tool")] });
    const [readable] = /\(allow file-read\*\n.*?with message/s.exec(profile);
    const paths = [...readable.matchAll(/subpath "(.*)"/g)].map(([, path]) => path);
    expect(paths.filter((path) => path.startsWith(world.root))).toEqual(
      ["private/var/v1", "var", "private/var/current"].map(world.path),
    );
  });

  test("has no pseudo-terminals, since allowing them would open the user's other terminals", async () => {
    expect(await profileOf({})).not.toMatch(/pseudo-tty|\/dev\/ttys/);
  });

  test("has Unix sockets in the command's own folders alone", async () => {
    const profile = await profileOf({ own: ["/own/temp"] });
    expect(profile.match(/network-\w+ \(\w+ unix-socket .*?\)/g)).toEqual([
      'network-bind (local unix-socket (subpath "/own/temp")',
      'network-outbound (remote unix-socket (subpath "/own/temp")',
    ]);
  });

  test.each([true, false])("has trustd only with a network (%s)", async (hasNetwork) => {
    expect((await profileOf({ hasNetwork })).includes("com.apple.trustd.agent")).toBe(hasNetwork);
  });
});

describe("on macOS", () => {
  test("Xcode's folder is passed on", () => {
    const env = { DEVELOPER_DIR: "/Xcode", TOKEN: SECRET };
    expect(variablesFor({ env, policy: { settings: { sandbox: {}, secrets: {} } } }).passed).toEqual({
      DEVELOPER_DIR: "/Xcode",
    });
  });

  test.each([
    ["a package manager's", ["."], "~/brew"],
    ["not one that may be written", ["~/brew/bin/bash"], "~/ports"],
    ["not one whose libraries may be written", ["~/brew/lib/*.dylib"], "~/ports"],
    ["Apple's, if all others may be written", ["~"], undefined],
  ])("bash is %s", async (_name, write, prefix) => {
    const world = testWorld({ files: { "~/brew/bin/bash": "", "~/ports/bin/bash": "", bash: "" } });
    mkdirSync(world.path("~/linked/bin"), { recursive: true });
    symlinkSync(world.path("bash"), world.path("~/linked/bin/bash"));
    const policy = await loadPolicy({ policy: { version: 1, allow: { write } }, cwd: world.project, env: world.env });
    pretendMac();
    const prefixes = ["~/missing", "~/linked", "~/brew", "~/ports"].map(world.path);
    expect(bashFor(policy, world.env, prefixes)).toBe(`${prefix ? world.path(prefix) : ""}/bin/bash`);
  });

  test("a job that has left its command's process group is swept, and another command's is not", async () => {
    const { project, env } = testWorld();
    const leave = async (sleep) => {
      const code = `require("child_process").spawn("sh", ["-c", "exec ${sleep}"], { detached: true, stdio: "ignore" }).unref()`;
      const command = new Unconfined([process.execPath, "-e", code], project, env, false);
      onTestFinished(() => command.sweep());
      await new Launched(command.launch, ["ignore", "ignore", "ignore"]).exited;
      await vi.waitUntil(() => isRunning(sleep), 10_000);
      return command;
    };
    const sleeps = [uniqueSleep(), uniqueSleep()];
    const [command] = await Promise.all(sleeps.map(leave));
    pretendMac();
    await command.sweep();
    expect(sleeps.map((sleep) => isRunning(sleep))).toEqual([false, true]);
  });
});
