import { describe, expect, test } from "vitest";
import { testCommands } from "../../../test/sandbox/commands.ts";
import { CODING, describeSupervised, isRunning, uniqueSleep } from "../../../test/sandbox/support.ts";
import { SECRET } from "../../../test/support/world.ts";
import { AmbitDenied, UsageError } from "../model/errors.ts";

/** What must hold of a command however it runs. */
function behavesLikeAProcess(options) {
  test("passes input, both outputs and the exit status", async () => {
    const { script } = await testCommands(options);
    const result = await script("cat; echo wrong >&2; exit 7", { input: "héllo" });
    expect(result).toEqual({ exitCode: 7, stdout: "héllo", stderr: "wrong\n" });
    expect((await script("kill -TERM $$")).exitCode).toBe(143);
  });

  test("passes words, a folder and variables as they are", async () => {
    const { commands } = await testCommands({
      ...options,
      files: { "a b/show.sh": 'printf "[%s]" "$@" "$NOTE" "${PWD##*/}"' },
    });
    const { stdout } = await commands.spawn("bash", ["show.sh", "$(id)", "it's", "", "a\nb"], {
      cwd: "a b",
      env: { NOTE: "x'\ny" },
    });
    expect(stdout).toBe("[$(id)][it's][][a\nb][x'\ny][a b]");
  });

  test("gives all of a long output, and caps it on request while the command runs on", async () => {
    const { script } = await testCommands(options);
    expect((await script("head -c 3000000 /dev/zero")).stdout).toHaveLength(3_000_000);
    const capped = await script("seq 100000; exit 3", { maxOutput: 4 });
    expect(capped).toMatchObject({ exitCode: 3, stdout: "1\n2\n", truncated: true });
  });

  test("leaves no child behind once the guard closes, not even one in a session of its own", async () => {
    const { script, commands } = await testCommands(options);
    const sleep = uniqueSleep();
    expect((await script(`setsid ${sleep} & ${sleep} & sleep 0.1`)).exitCode).toBe(0);
    await commands.close();
    expect(isRunning(sleep)).toBe(false);
  });

  test("ends a command that ignores SIGTERM when its time is up", async () => {
    const { script } = await testCommands(options);
    const sleep = uniqueSleep();
    expect(await script(`trap '' TERM; ${sleep}`, { timeout: 200 })).toMatchObject({ exitCode: 124, timedOut: true });
    expect(isRunning(sleep)).toBe(false);
  });

  test("on abort lets the command tidy up, and rejects with the reason", async () => {
    const { script, world } = await testCommands(options);
    const [sleep, abort] = [uniqueSleep(), new AbortController()];
    const running = script(`trap 'echo done > tidied' TERM; ${sleep}`, { signal: abort.signal });
    await expect.poll(() => isRunning(sleep), { timeout: 20_000 }).toBe(true);
    abort.abort(new Error("enough"));
    await expect(running).rejects.toThrow("enough");
    expect(world.read("tidied")).toBe("done\n");
  });

  test("keeps a background process until the guard closes", async () => {
    const { script, commands } = await testCommands(options);
    const sleep = uniqueSleep();
    expect((await script(`${sleep} & echo started`, { background: true })).stdout).toBe("started\n");
    await script("true");
    await expect.poll(() => isRunning(sleep), { timeout: 20_000 }).toBe(true);
    await commands.close();
    expect(isRunning(sleep)).toBe(false);
    await expect(script("true")).rejects.toThrow("closed");
  });

  test("gives 127 for a program that is not there", async () => {
    const { commands } = await testCommands(options);
    expect(await commands.spawn("no-such-program")).toMatchObject({
      exitCode: 127,
      stderr: expect.stringContaining("not found"),
    });
  });
}

describe("a trusted command", () => behavesLikeAProcess({ policy: { ...CODING, allow: { shell: ["*"] } } }));
describeSupervised("a confined command", () => behavesLikeAProcess({}));

describe("before anything runs", () => {
  test("without a sandbox, code that cannot be read needs a yes", async () => {
    const { script, world } = await testCommands({ sandbox: false });
    await expect(script("touch ran")).rejects.toThrow(AmbitDenied);
    expect(world.exists("ran")).toBe(false);
  });

  test("a sandbox that fails to start is no unconfined run", async () => {
    const env = (world) => ({ PATH: `${world.path("~/broken")}:${world.env.PATH}` });
    const { script, world } = await testCommands({ sandbox: true, env, files: { "~/broken/bwrap": "" } });
    await expect(script("touch ran")).rejects.toThrow("The sandbox did not start");
    expect(world.exists("ran")).toBe(false);
  });

  test.each([{ timeout: 0 }, { timeout: Number.NaN }, { maxOutput: -1 }, { input: 5 }, { cwd: "nowhere" }])(
    "%o is a wrong call",
    async (wrong) => {
      const { commands } = await testCommands();
      await expect(commands.shell("true", wrong)).rejects.toThrow(UsageError);
    },
  );
});

describeSupervised("a session", () => {
  test("ends a late command's children although it shares its processes with a server", async () => {
    const { script, commands } = await testCommands();
    const [server, child] = [uniqueSleep(), uniqueSleep()];
    await commands.shell(`${server} &`);
    await script(`setsid ${child} & sleep 300`, { timeout: 500 });
    expect([isRunning(server), isRunning(child)]).toEqual([true, false]);
  });

  test("gives a command no way into a server's mounts", async () => {
    const { script, commands, world } = await testCommands({ files: { "src/a.js": "a" } });
    const { stdout } = await commands.shell(`${uniqueSleep()} & echo $!`);
    const pid = stdout.trim();
    expect(
      (await script(`kill -0 ${pid} && echo seen; rm /proc/${pid}/cwd/src/a.js /proc/1/root$PWD/src/a.js`)).stdout,
    ).toBe("seen\n");
    expect(world.exists("src/a.js")).toBe(true);
  });

  test("asks the guard's person about a delete, and holds it after a no", async () => {
    const answers = [false, true];
    const { script, world } = await testCommands({ files: { "src/a.js": "a" }, confirm: () => answers.shift() });
    expect(await script("rm -r src")).toMatchObject({ exitCode: 125, held: { id: expect.any(String) } });
    expect(world.exists("src/a.js")).toBe(true);
    expect((await script("rm -r src")).exitCode).toBe(0);
    expect(world.exists("src")).toBe(false);
  });

  test("serves a long-lived process with piped streams", async () => {
    const { commands, world } = await testCommands({
      files: { ".env": SECRET, "~/server/main.sh": "read name; cat .env; echo hello $name" },
    });
    const { launched, ended } = await commands.serve("bash", [world.path("~/server/main.sh")], {
      readable: [world.path("~/server")],
    });
    launched.pipes[0].write("you\n");
    expect((await launched.pipes[1].toArray()).join("")).toBe("hello you\n");
    await ended;
  });
});
