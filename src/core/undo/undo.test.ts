import { execFileSync } from "node:child_process";
import { appendFileSync, chmodSync, readdirSync, renameSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { guardIn } from "../../../test/support/guard.ts";
import { FILES, letTimePass, undoWorld } from "../../../test/support/undo.ts";
import { testWorld } from "../../../test/support/world.ts";
import { readyTools } from "../../doors/frameworks/tools.ts";
import { openPipeline } from "../gate/pipeline.ts";
import { Objects } from "./objects.ts";
import { TreeSnapshot } from "./snapshot.ts";

describe("restoring", () => {
  test("brings back a tree with its modes, times, links and empty folders, and can itself be undone", async () => {
    const world = await undoWorld();
    execFileSync(
      "bash",
      ["-ec", "mkdir -m 710 src/empty; chmod 751 src/a; touch -d 2001-01-01 src/a; ln -s ../nowhere src/link"],
      { cwd: world.project },
    );
    const before = world.tree();
    await world.delete("src");
    const { id } = await world.undoLatest();
    expect(world.tree()).toEqual(before);
    expect(statSync(world.path("src/a")).mtime.getFullYear()).toBe(2001);
    await world.undoing.undo(id);
    expect(world.exists("src")).toBe(false);
    await world.undoLatest();
    expect(world.tree()).toEqual(before);
  });

  test.each(["call", "session"])("an undo that was cut short is finished by the next undo of the %s", async (scope) => {
    const world = await undoWorld();
    const before = world.tree();
    await world.delete("src");
    const [{ session, project }] = world.undoing.list({ count: 1 });
    const undo = () => (scope === "call" ? world.undoLatest() : world.undoing.undo({ session, project }));
    const { chunksOf } = Objects.prototype;
    const reading = vi.spyOn(Objects.prototype, "chunksOf").mockImplementation(function (version) {
      if (world.exists("src/a")) throw new Error("cut short");
      return chunksOf.call(this, version);
    });
    await expect(undo()).rejects.toThrow("cut short");
    reading.mockRestore();
    expect(world.tree()).not.toEqual(before);
    await undo();
    expect(world.tree()).toEqual(before);
    expect(await world.undoing.latest(world.project)).toBeUndefined();
  });

  test("each undo goes one call back, past calls that destroyed nothing", async () => {
    const world = await undoWorld();
    for (const text of ["second", "third"]) await world.overwrite("notes", text);
    await world.overwrite("created", "new");
    await world.undoLatest();
    expect(world.read("notes")).toBe("second");
    await world.undoLatest();
    expect([world.read("notes"), world.read("created")]).toEqual(["mine", "new"]);
    expect(await world.undoing.latest(world.project)).toBeUndefined();
  });

  test("another project's calls are not the latest of this one", async () => {
    const world = await undoWorld();
    await world.delete("notes");
    world.write("~/other/file", "");
    expect(await world.undoing.latest(world.path("~/other"))).toBeUndefined();
    expect(await world.undoing.latest(world.path("src/deep"))).toBeDefined();
  });

  test("leaves git's own state alone, unless the whole repository was deleted", async () => {
    const world = await undoWorld({ git: true });
    const permit = await world.admit("write", "src");
    world.write("src/a", "changed");
    permit.done();
    world.git("commit", "-am", "second");
    await world.undoLatest();
    expect([world.read("src/a"), world.git("log", "-1", "--format=%s")]).toEqual(["alpha", "second\n"]);

    world.git("clone", ".", "copy");
    await world.delete("copy");
    await world.undoLatest();
    expect(world.git("-C", "copy", "status", "--porcelain")).toBe("");
  });

  test("does not write through a folder that has become a link", async () => {
    const world = await undoWorld();
    await world.delete("src/a");
    renameSync(world.path("src"), world.path("~/elsewhere"));
    symlinkSync(world.path("~/elsewhere"), world.path("src"));
    expect((await world.undoLatest()).lost).toEqual([world.path("src/a")]);
    expect(world.exists("~/elsewhere/a")).toBe(false);
  });

  test("a line torn by a crash costs no other call", async () => {
    const world = await undoWorld();
    const first = await world.delete("notes");
    const calls = `${world.pipeline.undo.folder}/calls`;
    for (const name of readdirSync(calls)) appendFileSync(`${calls}/${name}`, '\n{"version":1,"ca');
    const second = await world.delete("src/a");
    expect(world.undoing.list({ count: 9 }).map(({ id }) => id)).toEqual([second, first]);
  });
});

describe("newer work", () => {
  test("stops the whole undo, unless it is kept or knowingly overwritten", async () => {
    const world = await undoWorld();
    const id = await world.delete("src");
    world.write("src/a", "newer");
    await expect(world.undoing.undo(id)).rejects.toThrow(/newer work in .*src\/a/);
    expect(world.exists("src/deep")).toBe(false);

    await world.undoing.undo(id, { newer: "keep" });
    expect([world.read("src/a"), world.exists("src/deep/b")]).toEqual(["newer", true]);
    const forced = await world.force(id);
    expect(world.read("src/a")).toBe("alpha");
    await world.undoing.undo(forced.id);
    expect(world.read("src/a")).toBe("newer");
  });

  test("is recognised straight after a write", async () => {
    const world = await undoWorld();
    await world.overwrite("notes", "agent");
    world.write("notes", "a person");
    await expect(world.undoLatest()).rejects.toThrow("newer work");
  });

  test("after a hook, is whatever differs from the text that the call gave", async () => {
    const world = await undoWorld();
    await world.admit("write", "notes", { content: "agent" });
    world.write("notes", "human");
    await expect(world.undoLatest()).rejects.toThrow("newer work");
    world.write("notes", "agent");
    await world.undoLatest();
    expect(world.read("notes")).toBe("mine");
  });

  test("after a hook that gave no text, is whatever came late or from a later call", async () => {
    const world = await undoWorld();
    const { id } = await world.admit("write", "notes");
    world.write("notes", "first");
    await world.admit("write", "notes");
    world.write("notes", "second");
    await expect(world.undoing.undo(id)).rejects.toThrow("newer work");
    await world.undoLatest();
    utimesSync(world.path("notes"), new Date(), new Date(Date.now() + 60_000));
    await expect(world.undoLatest()).rejects.toThrow("newer work");
  });

  test("a call that never acted is passed over", async () => {
    const world = await undoWorld();
    const id = await world.delete("src/a");
    await world.admit("delete", "notes");
    expect(await world.undoing.latest(world.project)).toBe(id);
  });
});

describe("storage", () => {
  const large = (seed) => String(seed).padEnd(100_000, "x");

  test("the same content is stored once", async () => {
    const world = await undoWorld({ files: { file: large(0) } });
    for (let turn = 1; turn <= 30; turn++) await world.overwrite("file", large(turn % 2));
    expect(world.storedBytes()).toBeLessThan(300_000);
  });

  test("files that look alike are told apart, and each is still stored once", async () => {
    const alike = (mark) => `${"x".repeat(3_000_000)}${mark}`;
    const world = await undoWorld({ files: { file: alike(0) } });
    for (const mark of [1, 2, 1, 2, 0, 1]) await world.overwrite("file", alike(mark));
    expect(world.storedBytes()).toBeLessThan(9_200_000);
    for (const mark of ["0", "2", "1", "2", "1", "0"]) {
      await world.undoLatest();
      expect(world.read("file").at(-1)).toBe(mark);
    }
  });

  test.each([
    ["large", 100_000, 40],
    ["small", 10_000, 300],
  ])("stays under its cap with %s files, and keeps the newest", async (_name, size, turns) => {
    const world = await undoWorld({ undo: { maxMegabytes: 1 }, files: { file: "" } });
    for (let turn = 1; turn <= turns; turn++) await world.overwrite("file", large(turn).slice(0, size));
    expect(world.storedBytes()).toBeLessThan(1_150_000);
    await world.undoLatest();
    expect(world.read("file")).toBe(large(turns - 1).slice(0, size));
  });

  test("many projects together stay under the cap of the whole store, and the oldest versions go", async () => {
    const world = await undoWorld();
    const policy = { version: 1, allow: { write: ["."] }, undo: { maxMegabytes: 1 } };
    for (let project = 0; project < 12; project++) {
      const file = world.path(`~/${project}/file`);
      world.write(file, "");
      const pipeline = await openPipeline({ policy, cwd: world.path(`~/${project}`), env: world.env });
      for (let turn = 0; turn < 9; turn++) {
        world.write(file, large(turn));
        await pipeline.admit({ op: "write", target: file });
      }
      await pipeline.close();
    }
    expect(world.storedBytes()).toBeLessThan(5_500_000);
    const lost = async (project) => {
      const [latest] = world.undoing.list({ folder: world.path(`~/${project}`), count: 1 });
      world.write(`~/${project}/file`, "changed");
      return (await world.undoing.preview(latest.id)).lost.length;
    };
    expect([await lost(0), await lost(11)]).toEqual([1, 0]);
  });

  test("a large file that is old and read-only is stored as new and private", async () => {
    const world = await undoWorld({ files: { middling: "m".repeat(500_000), large: "l".repeat(3_000_000) } });
    execFileSync("bash", ["-ec", "chmod 555 middling large; touch -d 2001-01-01 middling large"], {
      cwd: world.project,
    });
    const before = world.tree();
    for (const name of ["middling", "large"]) await world.delete(name);
    const odd = [`${world.pipeline.undo.folder}/objects`, ..."-type f ( -mtime +1 -o ! -perm 600 )".split(" ")];
    expect(execFileSync("find", odd, { encoding: "utf8" })).toBe("");
    await world.undoLatest();
    await world.undoLatest();
    expect(world.tree()).toEqual(before);
  });

  test("a call that is refused stores nothing", async () => {
    const world = testWorld({
      policy: { version: 1, ask: { delete: ["."] } },
      files: { large: "x".repeat(3_000_000) },
    });
    await expect((await guardIn(world)).fs.rm("large")).rejects.toThrow("nobody to ask");
    expect(world.exists(`${world.state}/undo`)).toBe(false);
  });

  test("a yes to a tool's delete is no yes to losing it for good", async () => {
    const policy = { version: 1, ask: { delete: ["."] }, undo: { maxCallMegabytes: 0.01 } };
    const world = testWorld({ policy, files: FILES });
    const guard = await guardIn(world, { confirm: ({ effects }) => effects.every(({ rule }) => rule !== "undo") });
    const remove = (path) => readyTools(guard).delete.execute({ path, recursive: true });
    await remove("notes");
    await expect(remove("src")).rejects.toThrow("could not be undone");
    expect([world.exists("notes"), world.exists("src")]).toEqual([false, true]);
  });

  test("drops what is older than its age", async () => {
    const world = await undoWorld();
    await world.delete("src");
    letTimePass(15 * 86_400_000);
    const id = await world.delete("notes");
    expect(world.undoing.list({ count: 9 }).map((call) => call.id)).toEqual([id]);
    expect(readdirSync(`${world.pipeline.undo.folder}/objects`)).toEqual([]);
  });

  test("what is too large is asked about first", async () => {
    const world = await undoWorld({ undo: { maxCallMegabytes: 0.01 } });
    await expect(world.delete("src")).rejects.toThrow("could not be undone");
    expect(await world.delete("notes")).toBeDefined();
  });

  test("what git tracks is kept even in a skipped folder", async () => {
    const world = await undoWorld({ undo: { skip: ["out"] }, files: { "out/deep/tracked": "old" }, git: true });
    for (const name of ["out/deep/tracked", "out/built"]) world.write(name, "edited");
    await world.delete("out");
    await world.undoLatest();
    expect([world.read("out/deep/tracked"), world.exists("out/built")]).toEqual(["edited", false]);
  });

  test("regenerable folders are not kept, and a project in a skipped folder is", async () => {
    const world = await undoWorld({
      undo: { skip: ["$TEMP", "out"] },
      files: { "out/a": "", "node_modules/b": "", c: "" },
    });
    for (const name of ["out", "node_modules", "c"]) await world.delete(name);
    expect(world.undoing.list({ count: 9 }).map(({ paths }) => paths)).toEqual([[world.path("c")]]);
  });
});

describe("the snapshot of a run that writes directly", () => {
  const start = ({ pipeline: { undo }, state, project }) => {
    const label = { id: "run", agent: "agent", session: "one", summary: "./run" };
    return new TreeSnapshot(state, undo, label, undo.survey([{ op: "write", path: project }]));
  };

  test("undoes the deletes and overwrites of a run that ended", async () => {
    const world = await undoWorld();
    const before = world.tree();
    const snapshot = start(world);
    rmSync(world.path("src"), { recursive: true });
    world.write("notes", "spoilt");
    chmodSync(world.path("notes"), 0o600);
    snapshot.finish(false);
    expect(world.undoing.list({ count: 9 }).map(({ files }) => files)).toEqual([3]);
    await world.undoLatest();
    expect(world.tree()).toEqual(before);
  });

  test.each([0, 60_000])("removes what a run made, but only by force after a long one (%i ms)", async (duration) => {
    const world = await undoWorld({ files: { ...FILES, "~/thesis": "mine" } });
    await new Promise((resume) => setTimeout(resume, 20));
    const snapshot = start(world);
    world.write("pkg/made", "x");
    renameSync(world.path("~/thesis"), world.path("pkg/thesis"));
    const clock = vi.spyOn(Date, "now").mockReturnValue(snapshot.time + duration);
    snapshot.finish(false);
    clock.mockRestore();
    await world.undoing.undo("run", { newer: "keep" });
    expect(world.exists("pkg/made")).toBe(duration > 0);
    await world.force("run");
    expect([world.exists("pkg/made"), world.read("pkg/thesis")]).toEqual([false, "mine"]);
  });

  test.each([true, false])("takes back what was overwritten beside a job only by force (ended: %s)", async (ended) => {
    const world = await undoWorld();
    const snapshot = start(world);
    rmSync(world.path("src/deep"), { recursive: true });
    world.write("notes", "edited");
    if (ended) snapshot.finish(true);
    await expect(world.undoLatest()).rejects.toThrow(`newer work in ${world.path("notes")}`);
    await world.undoLatest({ newer: "keep" });
    expect([world.read("src/deep/b"), world.read("notes")]).toEqual([FILES["src/deep/b"], "edited"]);
    await world.force("run");
    expect(world.read("notes")).toBe("mine");
  });

  test.each(["nothing", "a rename", "another call"])("leaves no call behind for a job beside %s", async (what) => {
    const world = await undoWorld();
    const snapshot = start(world);
    if (what === "a rename") renameSync(world.path("notes"), world.path("renamed"));
    if (what === "another call") await world.overwrite("notes", "edited");
    expect(snapshot.finish(true)).toEqual([]);
    expect(world.undoing.list({ count: 9 }).map(({ id }) => id)).not.toContain("run");
  });
});
