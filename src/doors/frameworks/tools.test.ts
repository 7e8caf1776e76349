import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { guardIn, recordsIn, testListener } from "../../../test/support/guard.ts";
import { SECRET, testWorld } from "../../../test/support/world.ts";
import { AmbitDenied } from "../../core/model/errors.ts";
import { readyTools } from "./tools.ts";

async function setUp({ allow, deny, ...rest } = {}, options = {}) {
  const policy = {
    version: 1,
    allow: { read: ["."], write: ["."], delete: ["out"], ...allow },
    deny: { read: ["**/.env"], ...deny },
    ...rest,
  };
  const files = {
    "src/a.ts": "one\r\nTwo $1\r\nthree\r\n",
    "src/.env": `two ${SECRET}`,
    "out/x": "two",
    "~/notes/n": "two",
  };
  const world = testWorld({ policy, files });
  return { world, tools: readyTools(await guardIn(world, options)) };
}

test("files are written, edited, read, listed and deleted, each change with one record", async () => {
  const { world, tools } = await setUp();
  await tools.write.execute({ path: "out/y", content: "a b" });
  await tools.edit.execute({ path: "out/y", old: "b", new: "$& é" });
  expect(await tools.read.execute({ path: "out/y" })).toBe("a $& é");
  expect(await tools.read.execute({ path: "src/a.ts", from: 2, lines: 1 })).toBe("Two $1\r\n");
  await tools.delete.execute({ path: "out", recursive: true });
  expect(await tools.list.execute({})).toBe("ambit.yaml\nsrc/");
  expect((await recordsIn(world)).map(({ op }) => op).filter((op) => op !== "read")).toEqual([
    "write",
    "write",
    "delete",
  ]);
  await tools.write.execute({ path: "new/deep/z", content: "z" });
  expect(world.read("new/deep/z")).toBe("z");
});

test("a long file is read in parts", async () => {
  const { world, tools } = await setUp();
  world.write("long", Array.from({ length: 50_000 }, (_, index) => `line é ${index + 1}\n`).join(""));
  expect(await tools.read.execute({ path: "long" })).toMatch(/^line é 1\n.{99000,100000}\n\[Cut short[^\n]*$/s);
  expect(await tools.read.execute({ path: "long", from: 49_999 })).toBe("line é 49999\nline é 50000\n");
});

test("an edit leaves the other bytes alone, and changes nothing unless its text occurs once", async () => {
  const { world, tools } = await setUp();
  world.write("latin", Buffer.from("caf\xe9 aaa b", "latin1"));
  for (const old of ["aa", "absent", ""]) {
    await expect(tools.edit.execute({ path: "latin", old, new: "x" })).rejects.toThrow(/more than once|does not hold/);
  }
  await tools.edit.execute({ path: "latin", old: "b", new: "c" });
  expect(readFileSync(world.path("latin"), "latin1")).toBe("caf\xe9 aaa c");
});

test("a search passes over what is protected, and says so", async () => {
  const { tools } = await setUp();
  expect(await tools.search.execute({ text: "two", ignoreCase: true })).toBe(
    "out/x:1: two\nsrc/a.ts:2: Two $1\n[Not searched: 1 entry protected, unreadable or too large.]",
  );
  expect(await tools.search.execute({ text: "two", glob: "*.ts" })).toBe("No matches.");
});

test.each([
  ["*.ts", "a.ts src/b.ts src/deep/.c.ts"],
  ["src/*.ts", "src/b.ts"],
  ["./src/**", "src/b.ts src/d.js src/deep/.c.ts"],
  ["**/deep/*", "src/deep/.c.ts"],
  ["[bd].{js,ts}", "src/b.ts src/d.js"],
  ["!*.ts", "e.ts/f src/d.js"],
  ["src", ""],
])("a search for the glob %s looks in %j", async (glob, expected) => {
  const { world, tools } = await setUp();
  for (const name of ["a.ts", "e.ts/f", "src/b.ts", "src/d.js", "src/deep/.c.ts"]) world.write(name, "needle");
  const found = (await tools.search.execute({ text: "needle", glob })).match(/^\S+(?=:1:)/gm) ?? [];
  expect(found.sort().join(" ")).toBe(expected);
});

test("work outside the bounds is asked about once for each call", async () => {
  const confirm = vi.fn(() => true);
  const { world, tools } = await setUp({ otherwise: "ask" }, { confirm });
  expect(await tools.search.execute({ text: "two", path: "../notes" })).toBe("../notes/n:1: two");
  await tools.edit.execute({ path: "../notes/n", old: "two", new: "2" });
  await tools.write.execute({ path: "../more/deep/n", content: "3" });
  expect([world.read("~/notes/n"), world.read("~/more/deep/n"), confirm.mock.calls.length]).toEqual(["2", "3", 3]);
});

test("fetch and shell work within the bounds", async () => {
  const server = await testListener();
  const { tools } = await setUp({ allow: { network: [server.host], spawn: ["cat"] } }, { sandbox: false });
  expect(await tools.fetch.execute({ url: server.url })).toBe("HTTP 200\n\nhello");
  expect(await tools.shell.execute({ command: "cat out/x" })).toBe("Exit status 0\ntwo");
});

test.each([
  ["read", { path: "src/.env" }],
  ["write", { path: "../notes/n", content: "" }],
  ["edit", { path: "src/.env", old: "two", new: "" }],
  ["list", { path: ".." }],
  ["search", { text: "two", path: "../notes" }],
  ["delete", { path: "src", recursive: true }],
  ["fetch", { url: "http://refused.test/" }],
  ["shell", { command: "cat src/.env" }],
])("%s is refused outside them", async (name, input) => {
  const { tools } = await setUp({ allow: { spawn: ["cat"] } });
  await expect(tools[name].execute(input)).rejects.toThrow(AmbitDenied);
});

test("a rule can ban a ready tool by its name", async () => {
  const { tools } = await setUp({ allow: { spawn: ["cat"] }, deny: { tool: ["shell", "list"] } });
  await expect(tools.shell.execute({ command: "cat out/x" })).rejects.toThrow(/deny\.tool/);
  await expect(tools.list.execute({})).rejects.toThrow(/deny\.tool/);
});

test("wrong input and wrong names get a message that names them", async () => {
  const { world, tools } = await setUp();
  await expect(tools.read.execute({ file: "a" })).rejects.toThrow(/path/);
  const guard = await guardIn(world);
  expect(() => readyTools(guard, ["raed"])).toThrow('Did you mean "read"?');
});
