import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { describeSupervised, heldFor, stagedWorld, treeOf } from "../../test/support/staged.ts";
import { Review } from "../guard/review.ts";
import { Undoing } from "../guard/undoing.ts";
import { OverlayFiles } from "./overlay.ts";

const files = { "src/a.js": "alpha", "src/b.js": "beta", "src/lib/c.js": "gamma", "dist/old.js": "old", notes: "mine" };
const APPLIED = { held: false, notes: [] };

describeSupervised("settling a stage", () => {
  test.each([
    ["writes", "echo x > src/a.js; mkdir -p new/deep; echo y > new/deep/f; ln -s a.js src/link; chmod +x src/b.js"],
    ["a build that clears its output", "rm -rf dist; mkdir dist; echo new > dist/new.js"],
    ["a renamed file", "mv src/a.js src/renamed.js"],
    ["a renamed folder", "mv src/lib src/library"],
    ["a move over another file", "mv src/a.js src/b.js"],
    ["a folder's mode", "chmod 700 src/lib"],
    ["a read-only tree", "mkdir -p ro/in; echo x > ro/in/f; chmod -R a-w ro"],
    ["odd names", "echo x > $'new\\nline'; echo y > 'é *'; echo z > ./-rf"],
  ])("applies %s, and leaves the tree that an unconfined run leaves", async (_name, script) => {
    const [world, control] = [await stagedWorld({ files }), await stagedWorld({ files })];
    execFileSync("bash", ["-ec", script], { cwd: control.project });
    expect(await world.run(script)).toEqual(APPLIED);
    expect(world.tree()).toEqual(control.tree());
    expect(readdirSync(`${world.state}/stages/runs`)).toEqual([]);
    execFileSync("chmod", ["-R", "u+w", world.project, control.project]);
  });

  test.each([
    ["a deleted file", "rm src/a.js", ["ask delete src/a.js"]],
    ["a deleted tree", "rm -rf src/lib", ["ask delete src/lib"]],
    [
      "a folder that was made again",
      "rm -rf src; mkdir -p src/lib; printf alpha > src/a.js",
      ["ask delete src/b.js", "ask delete src/lib/c.js"],
    ],
    ["a folder replaced by a file", "rm -rf src/lib; echo x > src/lib", ["ask delete src/lib"]],
    ["a tree of which only a part moved", "mv src/a.js a.js; rm -rf src", ["ask delete src"]],
    ["a move to where it could be deleted", "mv src/a.js dist/a.js", ["ask delete src/a.js"]],
    ["the policy", "echo '# more' >> ambit.yaml", ["deny write ambit.yaml"]],
    [
      "settings inside a new folder",
      "mkdir -p pkg/.claude; echo {} > pkg/.claude/settings.json",
      ["deny write pkg/.claude/settings.json"],
    ],
    ["a link in place of a settings folder", "mkdir mine; ln -s mine .claude", ["deny write .claude"]],
  ])("holds everything for %s", async (_name, script, effects) => {
    const world = await stagedWorld({ files });
    const before = world.tree();
    const settlement = await world.run(`echo harmless > harmless.txt; ${script}`);
    expect(heldFor(world, settlement).sort()).toEqual(effects);
    expect(settlement.message).toContain(`ambit approve ${settlement.id}`);
    expect(world.tree()).toEqual(before);
  });

  test("once the held stages fill their room, a further one is discarded and the agent is told", async () => {
    const world = await stagedWorld({ files });
    const { id } = await world.run("head -c 1000000 /dev/urandom > large; rm notes");
    const file = `${world.state}/stages/held/${id}.json`;
    const stored = JSON.parse(world.read(file));
    expect(stored.bytes).toBeGreaterThan(1_000_000);
    world.write(file, JSON.stringify({ ...stored, bytes: 5e9 }));
    expect(await world.run("rm src/a.js")).toMatchObject({
      id: undefined,
      message: expect.stringContaining("too many others are waiting"),
    });
    expect([readdirSync(`${world.state}/stages/runs`), world.exists("src/a.js")]).toEqual([[id], true]);
  });

  test("the next run removes the stage of a process that was killed, and none that is open or held", async () => {
    const world = await stagedWorld({ files });
    const open = await world.stageRun("echo x > open");
    const held = await world.run("rm notes");
    world.write(`${world.state}/stages/runs/killed/0.upper/file`, "");
    for (const id of ["killed", held.id])
      world.write(`${world.state}/stages/open/${id}`, `${world.state}/stages/runs/${id}`);
    await world.run("true");
    expect(readdirSync(`${world.state}/stages/runs`).sort()).toEqual([open.stage.id, held.id].sort());
    expect(await open.settle()).toEqual(APPLIED);
    expect(readdirSync(`${world.state}/stages/open`)).toEqual([]);
  });

  test("a step on one name of a hard-linked file is not taken for somebody's save of another", async () => {
    const world = await stagedWorld({ files, policy: { allow: { delete: ["."] } } });
    execFileSync("bash", ["-ec", "ln notes twin; ln notes gone; ln src/a.js src/lib/a.js"], { cwd: world.project });
    const script = "rm -r notes twin gone src/a.js src/lib; printf mine > notes; ln notes twin; echo new > src/a.js";
    expect(await world.run(script)).toEqual(APPLIED);
    expect(["twin", "gone", "src/lib"].filter(world.exists)).toEqual(["twin"]);
  });

  test("a folder that is marked opaque by hand hides what the real one holds", async () => {
    const world = await stagedWorld({ files });
    const { stage, settle } = await world.stageRun("echo x > src/lib/new.js");
    new OverlayFiles().markOpaque(`${stage.layers[0].upper}/src/lib`);
    expect(heldFor(world, await settle())).toEqual(["ask delete src/lib/c.js"]);
  });

  test("a move that the command spells out is a move, though the file is then edited", async () => {
    const world = await stagedWorld({ files });
    expect(await world.shell("mv src/a.js src/z.js && echo more >> src/z.js")).toEqual(APPLIED);
    expect(world.read("src/z.js")).toBe("alphamore\n");
  });

  test("the session may delete what it made, but not what it only renamed", async () => {
    const world = await stagedWorld({ files });
    await world.run("mkdir scratch; echo x > scratch/f; mv src/a.js src/z.js");
    expect(await world.run("rm -r scratch")).toEqual(APPLIED);
    expect(heldFor(world, await world.run("rm src/z.js"))).toEqual(["ask delete src/z.js"]);
  });

  test("a protected file that is written as it was holds nothing, and a touch is applied", async () => {
    const world = await stagedWorld({ files });
    expect(await world.run("cp ambit.yaml x; mv x ambit.yaml; touch -d 2001-01-01 notes")).toEqual(APPLIED);
    expect(statSync(world.path("notes")).mtime.getFullYear()).toBe(2001);
  });

  test("pipes, sockets and set-id bits are never applied", async () => {
    const world = await stagedWorld({ files });
    const listen = `${process.execPath} -e 'net.createServer().listen("bin/socket", () => process.kill(process.pid, 9))' || true`;
    const { notes } = await world.run(
      `mkfifo pipe; mkdir bin; echo x > bin/tool; chmod 6755 bin/tool notes; ${listen}`,
    );
    expect(notes[0]).toMatch(/set-id bit of .*tool/);
    expect([world.exists("pipe"), world.exists("bin/socket")]).toEqual([false, false]);
    expect(["bin/tool", "notes"].map((name) => lstatSync(world.path(name)).mode & 0o7777)).toEqual([0o755, 0o755]);
  });

  test("a name that cannot be judged holds the stage and says why", async () => {
    const world = await stagedWorld({ files });
    expect((await world.run("mkdir new; echo x > new/$'\\xff'")).message).toContain("not valid UTF-8");
    expect(world.exists("new")).toBe(false);
  });

  test("a change to a file that the sandbox hid is held, and its content is not shown", async () => {
    const world = await stagedWorld({ files });
    const { settle } = await world.stageRun("echo blind > notes");
    const settlement = await settle({ hidden: [world.path("notes")] });
    expect(heldFor(world, settlement)).toEqual(["ask unknown notes"]);
    expect(JSON.stringify((await new Review(world.env).show(settlement.id)).changes)).not.toContain("mine");
  });

  test("what is too large to keep is asked about", async () => {
    const world = await stagedWorld({
      files: { big: "x".repeat(20_000) },
      policy: { undo: { maxCallMegabytes: 0.01 } },
    });
    expect((await world.run("echo small > big")).message).toContain("could not be undone");
  });

  test("confirm is shown the consequences, and what it approved before the run is not asked again", async () => {
    const asked = [];
    const confirm = ({ effects }) => asked.push(effects.map(({ consequence }) => consequence)) > 0;
    const world = await stagedWorld({ files, confirm });
    expect([await world.shell("rm -r src/lib"), await world.run("rm -r src")]).toEqual([APPLIED, APPLIED]);
    expect(asked).toEqual([["1 file, not in git"], ["2 files, not in git"]]);
    expect(world.exists("src")).toBe(false);
  });

  test.each([
    ["the same file", "echo run > src/a.js", "src/a.js"],
    ["a file that both create", "echo run > fresh", "fresh"],
    ["a file in a tree that the run deletes", "rm -r src/lib", "src/lib/new.js"],
  ])("a save of %s during the run is a conflict, whatever confirm says", async (_name, script, saved) => {
    const world = await stagedWorld({ files, confirm: () => true });
    const { settle } = await world.stageRun(script);
    world.write(saved, "saved");
    expect(heldFor(world, await settle())).toContain(`ask unknown ${saved}`);
    expect(world.read(saved)).toBe("saved");
  });

  test("a save while a person is being asked is not lost to the yes", async () => {
    const world = await stagedWorld({ files, confirm: () => !world.write("notes", "saved") });
    expect((await world.run("rm src/a.js; echo run > notes")).held).toBe(true);
    expect(world.read("notes")).toBe("saved");
  });

  test("saves of other files, and of caches, are no conflict", async () => {
    const world = await stagedWorld({ files });
    const { settle } = await world.stageRun("echo run > src/a.js; echo run > dist/old.js");
    for (const name of ["src/b.js", "dist/old.js"]) world.write(name, "saved");
    expect(await settle()).toEqual(APPLIED);
    expect(["src/a.js", "src/b.js"].map(world.read)).toEqual(["run\n", "saved"]);
  });

  test("twenty runs at once beside an editor's saves lose nothing", async () => {
    const world = await stagedWorld({ files: { ...files, shared: "" } });
    const saves = [];
    const editor = setInterval(() => world.write("notes", `save ${saves.push(world.read("notes"))}`), 2);
    const scripts = Array.from(
      { length: 20 },
      (_, n) => `mkdir -p out; echo ${n} > out/${n}${n % 2 ? `; echo ${n} >> shared` : ""}`,
    );
    const settlements = await Promise.all(scripts.map((script) => world.run(script)));
    clearInterval(editor);

    const applied = settlements.flatMap(({ held }, n) => (held ? [] : n));
    expect(applied).toEqual(expect.arrayContaining([0, 2, 4, 6, 8, 10, 12, 14, 16, 18]));
    expect(readdirSync(world.path("out")).map(Number).sort()).toEqual(applied.toSorted());
    expect(world.read("shared").trim().split("\n").map(Number).sort()).toEqual(applied.filter((n) => n % 2).sort());
    expect(readdirSync(`${world.state}/stages/runs`)).toHaveLength(20 - applied.length);
    expect(saves).toEqual(saves.map((_, n) => (n === 0 ? "mine" : `save ${n}`)));
  });

  test("a root on another file system than the state folder is applied by copying", async () => {
    const other = mkdtempSync("/dev/shm/ambit-test-");
    onTestFinished(() => rmSync(other, { recursive: true }));
    const world = await stagedWorld({ policy: { allow: { read: [other], write: [other], delete: [other] } } });
    const script = "mkdir -p d/e; echo 1 > d/e/f; ln -s e/f d/l; chmod 750 d/e; echo 2 > kept; rm -r gone";
    const control = world.path("~/control");
    for (const folder of [other, control]) {
      for (const name of ["kept", "gone/file"]) world.write(`${folder}/${name}`, "old");
      execFileSync("chmod", ["755", folder]);
    }
    execFileSync("bash", ["-ec", script], { cwd: control });
    expect(await world.run(script, { roots: [other], cwd: other })).toEqual(APPLIED);
    expect(treeOf(other)).toEqual(treeOf(control));
  });

  test("a root that holds the state folder gets its stage elsewhere", async () => {
    const world = await stagedWorld({ files });
    const { stage, settle } = await world.stageRun("echo run > notes", { roots: [world.root] });
    expect(await settle()).toEqual(APPLIED);
    expect([world.read("notes"), existsSync(stage.folder)]).toEqual(["run\n", false]);
  });

  test("any script that is approved leaves the unconfined tree, and undo brings back the first", async () => {
    const path = fc.constantFrom("src", "src/a.js", "src/lib", "src/lib/c.js", "notes", "x", "src/x", "x/y");
    const step = fc.oneof(
      path.map((p) => `rm -rf ${p}`),
      path.map((p) => `mkdir -p ${p}`),
      path.map((p) => `echo ${p} >> ${p}`),
      path.map((p) => `chmod 750 ${p}`),
      path.map((p) => `ln -sT nowhere ${p}`),
      fc.tuple(path, path).map(([a, b]) => `mv -T ${a} ${b}`),
    );
    const property = fc.asyncProperty(fc.array(step, { minLength: 3, maxLength: 8 }), async (steps) => {
      const script = `echo 1 >> src/b.js; ${steps.map((each) => `${each} || true`).join("; ")}`;
      const [world, control] = [await stagedWorld({ files, confirm: () => true }), await stagedWorld({ files })];
      const before = world.tree();
      execFileSync("bash", ["-ec", script], { cwd: control.project, stdio: "ignore" });
      const { permit, settle } = await world.stageRun(script);
      expect(await settle()).toEqual(APPLIED);
      expect(world.tree()).toEqual(control.tree());
      const undoing = new Undoing(world.env);
      const { id } = await undoing.undo(permit.id);
      expect(world.tree()).toEqual(before);
      await undoing.undo(id);
      expect(world.tree()).toEqual(control.tree());
    });
    await fc.assert(property, { seed: 4, numRuns: 20 });
  });
});
