import { expect, test, vi } from "vitest";
import { guardIn, recordsIn } from "../../../test/support/guard.ts";
import { testWorld } from "../../../test/support/world.ts";
import { AmbitDenied, UsageError } from "../../core/model/errors.ts";

const policy = {
  version: 1,
  allow: { read: ["."], delete: ["*.log"], tool: ["weather"] },
  ask: { delete: ["*.txt"] },
  deny: { tool: ["banned"] },
};
const planted = () => testWorld({ policy, files: { "a.log": "", "b.txt": "", "c.txt": "", "main.ts": "" } });

test.each(["execute", "func", "handler", "run", "invoke"])(
  "a function under %s runs only when allowed",
  async (key) => {
    const run = vi.fn(() => "done");
    const tool = (await guardIn(planted())).tool(
      { name: "remove", description: "kept", [key]: run },
      { delete: "path" },
    );
    expect([tool.description, await tool[key]({ path: "a.log" }, "context")]).toEqual(["kept", "done"]);
    for (const input of [{ path: "main.ts" }, { path: ["a.log", "main.ts"] }, { path: 1 }, {}, undefined]) {
      await expect(tool[key](input)).rejects.toThrow(AmbitDenied);
    }
    expect(run.mock.calls).toEqual([[{ path: "a.log" }, "context"]]);
  },
);

test("without effects a tool needs a rule, and with them a deny rule still holds", async () => {
  const guard = await guardIn(planted());
  const [weather, other, banned] = Object.values({ weather: () => 1, other: () => 2, banned: () => 3 });
  expect(await guard.tool(weather)()).toBe(1);
  await expect(guard.tool(other)()).rejects.toThrow(AmbitDenied);
  expect(await guard.tool(other, (target) => [{ op: "read", target }])("main.ts")).toBe(2);
  await expect(guard.tool(banned, () => [])()).rejects.toThrow(AmbitDenied);
  expect(() => guard.tool({ name: "nothing" })).toThrow(UsageError);
});

test("a generator stays one", async () => {
  async function* weather() {
    yield* ["rain", "sun"];
  }
  const parts = [];
  for await (const part of (await guardIn(planted())).tool(weather)()) parts.push(part);
  expect(parts).toEqual(["rain", "sun"]);
});

test("a yes covers the tool's own use of the guard, and nothing else or later", async () => {
  const world = planted();
  const confirm = vi.fn().mockReturnValueOnce(true).mockReturnValue(false);
  const guard = await guardIn(world, { confirm });
  async function remove({ path }) {
    await guard.fs.unlink(path);
    await expect(guard.fs.unlink("c.txt")).rejects.toThrow(AmbitDenied);
  }
  await guard.tool(remove, { delete: "path" })({ path: "b.txt" });
  expect([world.exists("b.txt"), world.exists("c.txt"), confirm.mock.calls.length]).toEqual([false, true, 2]);
  world.write("b.txt", "");
  await expect(guard.fs.unlink("b.txt")).rejects.toThrow(AmbitDenied);
  expect((await recordsIn(world))[0]).toMatchObject({ op: "tool", target: "remove", result: "confirmed" });
});
