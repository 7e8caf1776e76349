import { execFileSync } from "node:child_process";
import { chmodSync, lstatSync, mkdirSync, rmSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { describeWith, hasProgram } from "../../../test/support/needs.ts";
import { undoWorld } from "../../../test/support/undo.ts";
import { REPOSITORY, testWorld } from "../../../test/support/world.ts";
import { openPipeline } from "../gate/pipeline.ts";

const large = (seed) => String(seed).padEnd(450_000, "x");

describe("under the presets", () => {
  test.each(["dist", "target", "coverage", "venv", "src/.cache", "tools/.venv", "../../scratch"])(
    "a hand-made file in %s comes back",
    async (folder) => {
      const world = await undoWorld({ preset: "coding", files: { [`${folder}/page`]: "by hand" } });
      await world.overwrite(`${folder}/page`, "built");
      await world.delete(folder);
      await world.undoLatest();
      await world.undoLatest();
      expect(world.read(`${folder}/page`)).toBe("by hand");
    },
  );

  test("a repository in a virtual environment comes back, and its packages do not", async () => {
    const unkept = [".venv/lib/site-packages/a.py", ".venv/b.pyc", ".venv/c.o"];
    const files = Object.fromEntries([...unkept, ".venv/v1.o/text"].map((name) => [name, "x"]));
    const world = await undoWorld({ preset: "coding", git: true, files: {} });
    for (const [name, text] of Object.entries(files)) world.write(name, text);
    world.git("clone", ".", ".venv/src/lib");
    await world.delete(".venv");
    await world.undoLatest();
    expect(world.git("-C", ".venv/src/lib", "log", "--format=%s")).toBe("first\n");
    expect(Object.keys(files).filter(world.exists)).toEqual([".venv/v1.o/text"]);
  });

  test("what is in a temp folder may be deleted, and the folder itself may not", async () => {
    const world = testWorld({ policy: "extends: [coding]" });
    const TMPDIR = `${world.root}/temp`;
    mkdirSync(TMPDIR);
    await world.ambit(["trust", "--yes"]);
    const verdicts = [];
    for (const path of ["/tmp", "/tmp/", TMPDIR, `${TMPDIR}/a`]) {
      const { stdout } = await world.ambit(["check", "--json", "shell", `rm -rf ${path}`], { env: { TMPDIR } });
      verdicts.push(JSON.parse(stdout).verdict === "allow");
    }
    expect(verdicts).toEqual([false, false, false, true]);
  });
});

describe("past the limit of a call", () => {
  const options = (files) => ({ preset: "coding", undo: { maxCallMegabytes: 0.4 }, files });

  test("a marked cache goes without a question, and its small files are kept", async () => {
    const world = await undoWorld(options({ "target/CACHEDIR.TAG": "", "target/d/app": large(1), "target/key": "k" }));
    await world.delete("target");
    await world.undoLatest();
    expect([world.read("target/key"), world.exists("target/d/app")]).toEqual(["k", false]);
  });

  test.each([
    ["unmarked output", { "dist/d/big": large(1), "dist/small": "" }, "dist/d/big"],
    ["a mark outside output", { "data/CACHEDIR.TAG": "", "data/big": large(1) }, "data/big"],
    [
      "a repository in a cache",
      { "venv/pyvenv.cfg": "", "venv/r/.git/HEAD": "", "venv/r/big": large(1) },
      "venv/r/big",
    ],
    ["many files", Object.fromEntries(Array.from({ length: 120 }, (_, i) => [`dist/many/${i}`, "x"])), "dist/many"],
  ])("%s is asked about, by its largest part and with the remedies", async (_name, files, largest) => {
    const world = await undoWorld(options(files));
    await expect(world.delete(largest.split("/")[0])).rejects.toThrow(
      new RegExp(`largest part is ${world.path(largest)}\\. .*undo.skip.*undo.maxCallMegabytes`),
    );
  });

  test("a mark still speaks once it is deleted, but not for a folder made anew", async () => {
    const world = await undoWorld(options({ "target/CACHEDIR.TAG": "", "target/app": large(1) }));
    const [{ scope }, app] = [world.pipeline.undo, world.path("target/app")];
    scope.isRegenerable(world.path("target/CACHEDIR.TAG"));
    rmSync(world.path("target/CACHEDIR.TAG"));
    expect(scope.isDispensable(app, lstatSync(app))).toBe(true);
    execFileSync("mv", ["target", "old"], { cwd: world.project });
    world.write(app, large(2));
    expect(scope.isDispensable(app, lstatSync(app))).toBe(false);
  });
});

describe("past the cap", () => {
  test.each(["build/app.img", "images/app.img"])("rewriting %s pushes out no small file", async (image) => {
    const files = { notes: "precious", "dist/page": "by hand", paper: "p".repeat(20_000) };
    const world = await undoWorld({ preset: "coding", undo: { maxMegabytes: 2 }, files });
    const ids = [];
    for (const name of Object.keys(files)) ids.push(await world.overwrite(name, "oops"));
    for (let turn = 0; turn < 12; turn++) await world.overwrite(image, large(turn));
    expect(world.storedBytes()).toBeLessThan(2_100_000);
    await world.undoLatest();
    for (const id of ids) await world.undoing.undo(id);
    expect([...Object.keys(files), image].map(world.read)).toEqual([...Object.values(files), large(10)]);
  });

  test("nor do many small files of output, or the records of them", async () => {
    const world = await undoWorld({ preset: "coding", undo: { maxMegabytes: 1 } });
    const id = await world.overwrite("notes", "oops");
    for (let turn = 0; turn < 150; turn++) await world.overwrite("dist/a", String(turn).padEnd(10_000));
    expect(world.storedBytes()).toBeLessThan(1_100_000);
    await world.undoing.undo(id);
    expect(world.read("notes")).toBe("mine");
  });

  test("nor do other projects that fill the whole store", async () => {
    const world = await undoWorld({ undo: { maxMegabytes: 2 } });
    const id = await world.overwrite("notes", "oops");
    for (let project = 0; project < 12; project++) {
      const [cwd, policy] = [world.path(`~/${project}`), { allow: { write: ["."] }, undo: { maxMegabytes: 2 } }];
      mkdirSync(cwd);
      const pipeline = await openPipeline({ policy, cwd, env: world.env });
      for (let turn = 0; turn < 4; turn++) {
        world.write(`${cwd}/image`, large(turn));
        await pipeline.admit({ op: "write", target: `${cwd}/image` });
      }
      await pipeline.close();
    }
    expect(world.storedBytes()).toBeLessThan(10_500_000);
    await world.undoing.undo(id);
    expect(world.read("notes")).toBe("mine");
  });
});

const isRoot = process.getuid() === 0;

describeWith("setpriv", !isRoot || hasProgram("setpriv"), "a folder that cannot be read", () => {
  test("is named in the question, and after a yes the rest is kept", async () => {
    const world = await undoWorld({ files: { "data/closed/a": "", "data/open": "old" } });
    chmodSync(world.path("data/closed"), 0);
    onTestFinished(() => chmodSync(world.path("data/closed"), 0o700));
    const script = `
      import { openPipeline } from "./src/core/gate/pipeline.ts";
      const [cwd, policy] = process.argv.slice(1);
      const pipeline = await openPipeline({ cwd, policy, confirm: ({ reason }) => !console.log(reason) });
      await pipeline.admit({ op: "write", target: "data", effects: [{ op: "write", target: "data", reach: "tree" }] });
      await pipeline.close();`;
    const node = [process.execPath, "--import=tsx", "--input-type=module", "-e", script, world.project, world.policy];
    const [program, ...args] = isRoot ? ["setpriv", "--bounding-set=-dac_override,-dac_read_search", ...node] : node;
    const question = execFileSync(program, args, { cwd: REPOSITORY, env: world.env, encoding: "utf8" });
    expect(question).toContain(`cannot read ${world.path("data/closed")}`);
    world.write("data/open", "new");
    await world.undoLatest();
    expect(world.read("data/open")).toBe("old");
  });
});
