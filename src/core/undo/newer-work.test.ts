import {
  chmodSync,
  closeSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
} from "node:fs";
import { describe, expect, test } from "vitest";
import { describeWith } from "../../../test/support/needs.ts";
import { undoWorld } from "../../../test/support/undo.ts";
import { filesOpenForWriting } from "../os/open-files.ts";
import { isDatabaseSideFile } from "./database.ts";

describe.each([
  ["that was seen to end", true],
  ["after a hook", false],
])("a move %s", (_name, isSealed) => {
  async function moved(from, to) {
    const world = await undoWorld();
    const rename = (a, b) => renameSync(world.path(a), world.path(b));
    const effects = [{ op: "move", from: world.path(from), target: world.path(to) }];
    const before = world.tree();
    const permit = await world.pipeline.admit({ op: "write", target: to, effects });
    rename(from, to);
    if (isSealed) permit.done();
    return { ...world, rename, before };
  }

  test("is taken back whole if nobody has touched it", async () => {
    const world = await moved("src", "lib");
    await world.undoLatest();
    expect(world.tree()).toEqual(world.before);
  });

  test("leaves what was added to its folder or moved there, however old", async () => {
    const world = await moved("src", "lib");
    utimesSync(world.path("notes"), 1, 1);
    world.rename("notes", "lib/deep/notes");
    world.write("lib/added", "new");
    mkdirSync(world.path("lib/empty"));
    await world.undoLatest();
    expect(readdirSync(world.path("lib"), { recursive: true }).sort()).toEqual([
      "added",
      "deep",
      "deep/notes",
      "empty",
    ]);
    expect(world.read("src/a")).toBe("alpha");
  });

  test("leaves a folder whose mode was changed", async () => {
    const world = await moved("src", "lib");
    chmodSync(world.path("lib"), 0o711);
    await world.undoLatest();
    expect(statSync(world.path("lib")).mode & 0o777).toBe(0o711);
  });

  test.each([
    ["notes", "b", "b"],
    ["src", "lib", "lib"],
    ["src", "lib", "lib/a"],
  ])("of %s to %s does not bring back the old name once %s has moved on", async (from, to, movedOn) => {
    const world = await moved(from, to);
    world.rename(movedOn, "final");
    await expect(world.undoLatest()).rejects.toThrow("newer work");
    await world.undoLatest({ newer: "keep" });
    expect([world.exists(movedOn.replace(to, from)), world.exists("final")]).toEqual([false, true]);
  });

  test.each(["b", "src/a"])("keeps the file at %s while its old name is taken", async (to) => {
    const world = await moved("notes", to);
    world.write("notes", "a person's");
    await world.undoLatest({ newer: "keep" });
    expect([world.read("notes"), world.read(to)]).toEqual(["a person's", "mine"]);
  });
});

test("a folder's newer mode stays, and what is in it comes back", async () => {
  const world = await undoWorld();
  await world.act("write", "src", () => world.write("src/a", "changed"));
  chmodSync(world.path("src"), 0o711);
  await expect(world.undoLatest()).rejects.toThrow("newer work");
  await world.undoLatest({ newer: "keep" });
  expect([statSync(world.path("src")).mode & 0o777, world.read("src/a")]).toEqual([0o711, "alpha"]);
});

test("files that a call on their folder did not touch stay as a person has left them, even by force", async () => {
  const world = await undoWorld({ files: { "src/a": "alpha", "src/edited": "old", "src/deleted": "old" } });
  await world.act("write", "src", () => world.write("src/a", "changed"));
  world.write("src/edited", "a person's");
  rmSync(world.path("src/deleted"));
  await world.force(await world.undoing.latest(world.project));
  expect([world.read("src/a"), world.read("src/edited"), world.exists("src/deleted")]).toEqual([
    "alpha",
    "a person's",
    false,
  ]);
});

test("a folder that took a file's place is not replaced once it holds a person's file", async () => {
  const world = await undoWorld();
  await world.act("write", "notes", () => {
    rmSync(world.path("notes"));
    world.write("notes/made", "");
  });
  renameSync(world.path("src/a"), world.path("notes/a"));
  await expect(world.undoLatest()).rejects.toThrow("newer work");
  rmSync(world.path("notes/a"));
  await world.undoLatest();
  expect(world.read("notes")).toBe("mine");
});

test("of a record that lists new entries one by one, only those are removed", async () => {
  const world = await undoWorld();
  for (const name of ["new/made", "new/inner/made", "new/saved-meanwhile"]) world.write(name, name);
  const made = ["new/made", "new", "new/inner", "new/inner/made"];
  const changes = made.map((name) => ({ op: "write", path: world.path(name), before: [] }));
  world.pipeline.undo.record({ id: "call", agent: "", session: "", summary: "" }, changes);
  world.pipeline.undo.seal("call");
  await world.undoing.undo("call");
  expect(readdirSync(world.path("new"))).toEqual(["saved-meanwhile"]);
});

describeWith("Linux", process.platform === "linux", "a file that is open", () => {
  test.each([
    ["a", true],
    ["r+", true],
    ["r", false],
  ])("with the flags %s is newer work: %s", async (flags, isNewer) => {
    const world = await undoWorld();
    const id = await world.overwrite("notes", "agent");
    const descriptor = openSync(world.path("notes"), flags);
    const whileOpen = await world.undoing.preview(id);
    closeSync(descriptor);
    expect(whileOpen.steps.map((step) => step.isNewer === true)).toEqual([isNewer]);
    await world.undoing.undo(id);
    expect(world.read("notes")).toBe("mine");
  });

  test("is not found where the processes are gone", async () => {
    const world = await undoWorld({ files: { "proc/7/status": "" } });
    expect(["proc", "missing"].map((name) => filesOpenForWriting(world.path(name)).size)).toEqual([0, 0]);
  });
});

describe("a SQLite database", () => {
  const database = (rows) => `SQLite format 3\0${rows}`.padEnd(512);
  const log = (rows) => `\0\0\0\0\0\0\0\0${rows}`;

  test.each([
    ["-wal", "now"],
    ["-wal", "then"],
    ["-journal", "now"],
    ["-journal", "then"],
  ])("with a %s file %s is newer work", async (ending, when) => {
    const world = await undoWorld({ files: { db: database(1), [`db${ending}`]: when === "then" ? "rows" : "" } });
    await world.overwrite("db", database(2));
    world.write(`db${ending}`, when === "now" ? "rows" : "");
    await expect(world.undoLatest()).rejects.toThrow("newer work");
  });

  test("has side files that are not kept alone, and come back with it", async () => {
    const world = await undoWorld({
      files: { "d/db": database(1), "d/db-wal": log("rows"), "d/db-shm": "i".repeat(32_768) },
    });
    await world.delete("d/db-shm");
    await world.act("write", "d", () => world.write("d/db-wal", log("more rows")));
    expect(await world.undoing.latest(world.project)).toBeUndefined();
    await world.delete("d");
    await world.undoLatest({ newer: "keep" });
    expect(readdirSync(world.path("d"))).toEqual([]);
    await world.force(world.undoing.list({ count: 2 })[1].id);
    expect([world.read("d/db"), world.read("d/db-wal")]).toEqual([database(1), log("more rows")]);
  });

  test("is not supposed behind every name that ends like a side file", async () => {
    const files = { "x-journal": "a", trip: "text", "trip-journal": "b", db: database(1) };
    const world = await undoWorld({ files });
    const sideFiles = ["x-journal", "trip-journal", "db-wal"].filter((name) => isDatabaseSideFile(world.path(name)));
    expect(sideFiles).toEqual(["db-wal"]);
    const before = world.tree();
    for (const name of ["x-journal", "trip", "trip-journal"]) await world.delete(name);
    for (let turn = 0; turn < 3; turn++) await world.undoLatest();
    expect(world.tree()).toEqual(before);
  });
});
