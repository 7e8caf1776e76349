import { expect, test } from "vitest";
import { testListener } from "./sandbox/support.ts";
import { callsOf, hook, runAsHost } from "./support/hooks.ts";
import { describeSupervised, supervisedWorld } from "./support/supervised.ts";

const idIn = (text) => /ambit approve (\w+)/.exec(text)?.[1];
const approve = async (world, text, ...flags) => {
  const result = await world.ambit(["approve", idIn(text), ...flags]);
  expect([result.status, result.stderr]).toEqual([0, ""]);
  return result.stdout;
};

/** Each way to run a command, as a function that gives its status and all that the agent is told. */
const DOORS = {
  "ambit run": (world, command) =>
    world.ambit(["run", "--shell", command]).then(({ status, stderr }) => ({ status, told: stderr })),
  async "a hook"(world, command) {
    const { input, reason } = await hook("codex", world, callsOf("codex", world).shell(command));
    const { status = 126, stderr = reason } = input ? await runAsHost(input.command, world) : {};
    return { status, told: stderr };
  },
  "the library": (world, command) =>
    world.commands.shell(command).then(({ exitCode, stderr }) => ({ status: exitCode, told: stderr })),
};

describeSupervised("a question that a running command raises", () => {
  async function obstacles() {
    const { port, seen } = await testListener();
    const get = `curl -fsS --noproxy '' -x "$http_proxy" http://127.0.0.1:${port}/`;
    const files = { "job.sh": `${get}\n${get}\necho done > asked/out\n`, "asked/out": "" };
    const world = await supervisedWorld({ files, policy: { ask: { write: ["asked"] } } });
    await world.ambit(["trust", "--yes"]);
    return { world, seen };
  }

  test.each(Object.keys(DOORS))("through %s, each yes lasts until the command gets through", async (door) => {
    const { world, seen } = await obstacles();
    const run = (command = "cat job.sh | sh -e") => DOORS[door](world, command);
    expect(await approve(world, (await run()).told)).toContain("cat job.sh | sh -e");
    await run("cat ./job.sh | sh -e");
    expect(seen.requests).toHaveLength(0);

    const second = await run();
    expect([seen.requests.length, world.read("asked/out")]).toEqual([2, ""]);
    expect(await approve(world, second.told)).toMatch(/write .*asked\/out.*network 127.0.0.1/s);
    expect([(await run()).status, seen.requests.length, world.read("asked/out")]).toEqual([0, 4, "done\n"]);
    expect([idIn((await run()).told), seen.requests.length]).toEqual([expect.any(String), 4]);
  });

  test("raising a new question does not renew a yes by itself", async () => {
    const { world, seen } = await obstacles();
    const run = () => DOORS["the library"](world, "cat job.sh | sh -e");
    await approve(world, (await run()).told);
    await run();
    await run();
    expect(seen.requests).toHaveLength(2);
  });

  test.each(["ambit run", "a hook"])("through %s, the yes that started the command is not lost", async (door) => {
    const { world } = await obstacles();
    world.write("~/other/in", "echo got > asked/out\n");
    const run = () => DOORS[door](world, "cat ../other/in | sh -e");
    await approve(world, (await run()).told);
    await approve(world, (await run()).told);
    expect([(await run()).status, world.read("asked/out"), (await run()).status]).toEqual([0, "got\n", 126]);
  });
});
