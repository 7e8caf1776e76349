import { execFileSync } from "node:child_process";
import { mkdirSync, readlinkSync, renameSync, rmSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { findProcesses, processFile } from "../../src/core/os/processes.ts";
import { SECRET } from "../support/world.ts";
import { testCommands } from "./commands.ts";
import { describeSupervised } from "./support.ts";

/** Two kinds of command: one that is read whole has a PID namespace of its own, and a script shares the session's. */
const KINDS = { "a command that is read": "", "a script": "sh empty.sh; " };

async function setUp(prefix) {
  const files = { "empty.sh": "", "a.txt": "first\n", "src/b.txt": "", "keys/id.pem": SECRET };
  const { world, commands } = await testCommands({ files });
  const spares = () =>
    findProcesses("cmdline", (text) => /^\S*bash --norc -c echo; read/.test(text)).filter((pid) =>
      processFile(pid, "mountinfo").includes(world.state),
    );
  /** A shell that has waited for its command shows that in its own arguments. */
  const run = async (text, options = {}) => {
    const result = await commands.shell(`${prefix}echo "$BASH_EXECUTION_STRING"; ${text}`, options);
    const [first, ...rest] = result.stdout.split("\n");
    return { ...result, stdout: rest.join("\n"), isInSpare: first.startsWith("echo; read") };
  };
  const stock = async (options = {}) => {
    for (let count = 0; count < 2; count++) await run("true", options);
    const folders = () => spares().map((pid) => readlinkSync(`/proc/${pid}/cwd`));
    await vi.waitFor(() => expect(folders()).toContain(world.path(options.cwd ?? ".")), 30_000);
  };
  return { world, commands, run, stock, spares };
}

describeSupervised("a spare sandbox", () => {
  test.each(Object.entries(KINDS))("runs %s as a new sandbox does, and ends with the guard", async (_name, prefix) => {
    const { world, commands, run, stock, spares } = await setUp(prefix);
    const text = 'cat - a.txt; echo "[$REPLY]"; echo wrong >&2; echo made >made.txt; exit 3';
    const { isInSpare, ...inNew } = await run(text, { input: "typed\n" });
    expect([isInSpare, inNew]).toEqual([false, { exitCode: 3, stdout: "typed\nfirst\n[]\n", stderr: "wrong\n" }]);
    rmSync(world.path("made.txt"));
    await stock();
    expect(await run(text, { input: "typed\n" })).toEqual({ ...inNew, isInSpare: true });
    expect(world.read("made.txt")).toBe("made\n");
    await stock();
    expect(await run("cat")).toMatchObject({ isInSpare: true, exitCode: 0, stdout: "" });
    await stock();
    await commands.close();
    expect(spares()).toEqual([]);
  });

  test("is not used once the files under its mounts are others", async () => {
    const { world, run, stock } = await setUp(KINDS["a script"]);
    const replace = (name) => {
      execFileSync("cp", ["-a", world.path(name), `${world.path(name)}.new`]);
      renameSync(world.path(name), world.path(`~/old-${Math.random()}`));
      renameSync(`${world.path(name)}.new`, world.path(name));
    };
    const changes = {
      "a hidden file is saved anew": () => replace("keys/id.pem"),
      "its folder is replaced": () => replace("keys"),
      "the project is replaced": () => replace("."),
      "a new secret appears": () => world.write("keys/new.pem", SECRET),
    };
    world.write("show.sh", "cat keys/* a.txt");
    for (const [name, change] of Object.entries(changes)) {
      await stock();
      change();
      world.write("a.txt", name);
      expect(await run("sh show.sh"), name).toMatchObject({ isInSpare: false, stdout: name });
    }

    await stock({ cwd: "src" });
    rmSync(world.path("src"), { recursive: true });
    mkdirSync(world.path("src"));
    world.write("src/c.txt", "");
    expect(await run("ls", { cwd: "src" })).toMatchObject({ isInSpare: false, stdout: "c.txt\n" });
  });

  test("is done without when it was killed or stopped", async () => {
    const { run, stock, spares } = await setUp(KINDS["a script"]);
    const parentOf = (pid) => Number(/^PPid:\s+(\d+)/m.exec(processFile(pid, "status"))[1]);
    for (const [signal, victimOf] of ["SIGKILL", "SIGSTOP"].flatMap((each) => [
      [each, Number],
      [each, parentOf],
    ])) {
      await stock();
      expect(await run("true")).toMatchObject({ isInSpare: true });
      await vi.waitFor(() => expect(spares()).toHaveLength(1), 30_000);
      const pid = victimOf(spares()[0]);
      await vi.waitFor(() => expect(processFile(pid, "status")).toMatch(/State:\s+S/));
      process.kill(pid, signal);
      await vi.waitFor(() => expect(processFile(pid, "status")).not.toMatch(/State:\s+[SR]/));
      expect(await run("cat a.txt"), signal).toEqual({ isInSpare: false, exitCode: 0, stdout: "first\n", stderr: "" });
    }
  });
});
