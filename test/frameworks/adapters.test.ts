import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { bundled } from "../support/bundle.ts";
import { guardIn, recordsIn } from "../support/guard.ts";
import { REPOSITORY, SECRET, testWorld } from "../support/world.ts";
import { DRIVERS, remover } from "./drivers.ts";

const policy = {
  version: 1,
  allow: { read: ["."], delete: ["*"] },
  ask: { delete: ["*.txt"] },
  deny: { delete: ["*.ts"], read: [".env"] },
};
const remove = (path) => ({ name: "remove", input: { path } });

describe.each(Object.keys(DRIVERS))("%s", (framework) => {
  async function setUp(effects = { delete: "path" }) {
    const files = { "a.log": "", "b.txt": "", "c.txt": "", "main.ts": "", ".env": SECRET, "~/journal": "" };
    const world = testWorld({ policy, files });
    const journal = world.path("~/journal");
    const driver = await DRIVERS[framework]({
      guard: await guardIn(world),
      tools: [remover(journal)],
      effects: { remove: effects },
    });
    const ran = () => world.read("~/journal").split("\n").filter(Boolean).sort();
    const recorded = async () =>
      (await recordsIn(world)).map(({ result, details }) => (details.pending ? "pending" : result));
    return { world, journal, ran, recorded, ...driver };
  }

  test("an allowed call runs", async () => {
    const { start, ran, recorded } = await setUp();
    expect(await start([remove("a.log")])).toEqual({ results: expect.stringContaining("removed a.log") });
    expect([ran(), await recorded()]).toEqual([["a.log"], ["allowed"]]);
  });

  test("a denied call does not run, and the model is told why", async () => {
    const { start, ran, recorded } = await setUp();
    expect(await start([remove("main.ts")])).toEqual({ results: expect.stringContaining("deny.delete") });
    expect([ran(), await recorded()]).toEqual([[], ["denied"]]);
  });

  test("the input is decided as the tool will get it", async () => {
    const { start, ran } = await setUp();
    await start([remove("main.ts ")]);
    expect(ran()).toEqual([]);
  });

  test("a call that needs a person pauses, and runs once when approved", async () => {
    const { start, resume, ran, recorded } = await setUp();
    const { paused } = await start([remove("b.txt")]);
    expect(ran()).toEqual([]);
    expect(await resume(paused, [true])).toEqual({ results: expect.stringContaining("removed b.txt") });
    expect([ran(), await recorded()]).toEqual([["b.txt"], ["pending", "confirmed"]]);
  });

  test("a rejected call does not run, and the no is on record", async () => {
    const { start, resume, ran, recorded } = await setUp();
    const { paused, results } = await resume((await start([remove("b.txt")])).paused, [false]);
    expect([paused, ran()]).toEqual([undefined, []]);
    expect(results).toMatch(/rejected|denied|not approved/);
    expect(await recorded()).toEqual(["pending", "denied"]);
  });

  test("each answer goes to its own call, and a neighbour does not run again", async () => {
    const { start, resume, ran } = await setUp();
    const { paused } = await start([remove("a.log"), remove("b.txt"), remove("c.txt"), remove("main.ts")]);
    expect((await resume(paused, [false, true])).paused).toBeUndefined();
    expect(ran()).toEqual(["a.log", "c.txt"]);
  });

  test("a yes lapses if the target changed while the run was paused", async () => {
    const { world, start, resume, ran } = await setUp();
    const { paused } = await start([remove("b.txt")]);
    world.write("b.txt", "new work");
    expect((await resume(paused, [true])).results).toContain("does not cover this call");
    expect(ran()).toEqual([]);
  });

  test("a new process can resume, and resuming again does not act again", async () => {
    const { world, journal, start, resume, ran } = await setUp();
    const { paused } = await start([remove(" b.txt")]);
    const input = JSON.stringify({ framework, policy: world.policy, cwd: world.project, journal, paused });
    const args = [bundled(join(import.meta.dirname, "resume.ts"))];
    const output = execFileSync(process.execPath, args, { input, env: world.env, cwd: REPOSITORY });
    expect(JSON.parse(output)).toEqual({ results: expect.stringContaining("removed b.txt") });
    expect((await resume(paused, [true])).results).toContain("does not cover this call");
    expect(ran()).toEqual(["b.txt"]);
  });

  test("an error in the guard stops the call and not the run", async () => {
    const effects = vi.fn(() => JSON.parse("{"));
    const { start, ran, recorded } = await setUp(effects);
    expect((await start([remove("a.log")])).results).toContain("JSON");
    expect([ran(), await recorded(), effects.mock.calls.length]).toEqual([[], ["denied"], 1]);
  });

  test("effects are worked out once for each call, and may take time", async () => {
    const effects = vi.fn(async ({ path }) => [{ op: "delete", target: await sleep(1, path) }]);
    const { start, ran } = await setUp(effects);
    await start([remove("a.log"), remove("main.ts")]);
    expect([ran(), effects.mock.calls]).toEqual([["a.log"], [[{ path: "a.log" }], [{ path: "main.ts" }]]]);
  });

  test("the tool gets what was decided, whatever effects does to the input", async () => {
    const { start, ran } = await setUp((input) => {
      const effects = [{ op: "delete", target: input.path }];
      input.path = "main.ts";
      return effects;
    });
    await start([remove("a.log")]);
    expect(ran()).toEqual(["a.log"]);
  });

  test.each([() => [], {}, { delete: "backup" }])("empty effects do not stand in for a rule: %o", async (effects) => {
    const { start, ran, recorded } = await setUp(effects);
    expect((await start([remove("a.log")])).results).toContain("No rule allows it");
    expect([ran(), await recorded()]).toEqual([[], ["denied"]]);
  });

  test("a misspelt key in effects is an error", async () => {
    await expect(setUp({ delte: "path" }).then(({ start }) => start([]))).rejects.toThrow('"delete"');
  });

  test("the ready tools are refused, paused and approved in the same way", async () => {
    const { world, start, resume } = await setUp();
    const refused = await start([
      { name: "read", input: { path: ".env" } },
      { name: "list", input: {} },
    ]);
    expect(refused.results).toMatch(/deny\.read.*main\.ts/);
    expect(refused.results).not.toContain(SECRET);
    const { paused } = await start([{ name: "delete", input: { path: "b.txt" } }]);
    expect(world.exists("b.txt")).toBe(true);
    expect(await resume(paused, [true])).toEqual({ results: expect.stringContaining("Deleted b.txt") });
    expect(world.exists("b.txt")).toBe(false);
  });
});
