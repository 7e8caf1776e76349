import { expect, test, vi } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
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

test("a mapped argument that the schema lacks is an error at set-up", async () => {
  const guard = await guardIn(testWorld({ policy: { ...policy, tools: { mapped: { read: "form" } } } }));
  const setUp = (inputSchema, read, name = "copy") => guard.tool({ name, inputSchema, execute() {} }, { read });
  const nested = z.object({
    from: z.string().transform(String),
    all: z.array(z.object({ path: z.string() })).nullish(),
  });
  for (const schema of [nested, z3.object({ from: z3.string() }), { properties: { from: {} } }]) {
    expect(() => setUp(schema, "form")).toThrow(/"form", which copy does not have. Did you mean "from"/);
    expect(() => setUp(schema, "from", "mapped")).toThrow(/policy's `tools`/);
    setUp(schema, "from");
  }
  expect(() => setUp(nested, "all.pth")).toThrow(UsageError);
  setUp(nested, "all.path");
  for (const open of [nested.loose(), nested.transform(({ from }) => ({ source: from }))]) setUp(open, "source");
});

test("without a schema, a near miss needs a person and an omitted argument does not", async () => {
  const tools = { mapped: { read: ["form", "other"] } };
  const guard = await guardIn(testWorld({ policy: { ...policy, tools } }));
  const call = (name, read, input) =>
    guard
      .tool({ name, execute: () => "done" }, { read: [read, "other"].flat() })
      .execute({ ...input, other: "main.ts" });
  await expect(call("copy", "form", { from: "/etc/passwd" })).rejects.toThrow(/gives "from"/);
  await expect(call("mapped", [], { from: "/etc/passwd" })).rejects.toThrow(/gives "from"/);
  await expect(call("copy", "a.file_path", { a: [{ filePath: "/etc/passwd" }] })).rejects.toThrow(AmbitDenied);
  expect(await call("copy", "path", { pattern: "x", paths: 3 })).toBe("done");
  expect(await call("copy", ["path", "paths"], { paths: ["a.log"] })).toBe("done");
});
