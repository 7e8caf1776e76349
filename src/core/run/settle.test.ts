import { execFileSync } from "node:child_process";
import { lstatSync, readdirSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { RUNS_ALL } from "../../../test/support/breadth.ts";
import { describeSupervised, PASSED, supervisedWorld } from "../../../test/support/supervised.ts";
import { Review } from "../../ui/review/review.ts";
import { Undoing } from "../../ui/review/undoing.ts";
import { latestRecords } from "../audit/read.ts";

const files = { "src/a.js": "alpha", "src/b.js": "beta", "src/lib/c.js": "gamma", "dist/old.js": "old", notes: "mine" };

describeSupervised("a supervised call", () => {
  test.each([
    ["writes", "echo x > src/a.js; mkdir -p new/deep; echo y > new/deep/f; ln -s a.js src/link; chmod +x src/b.js"],
    ["a build that clears its output", "rm -rf dist; mkdir dist; echo new > dist/new.js"],
    ["a renamed file", "mv src/a.js src/renamed.js"],
    ["a renamed folder", "mv src/lib src/library"],
    ["a move over another file", "mv src/a.js src/b.js"],
    ["a hard link through a symlink", "ln -s src/a.js l; ln -s src/b.js m; ln -L l m src"],
    ["a folder's mode", "chmod 700 src/lib"],
    ["a read-only tree", "mkdir -p ro/in; echo x > ro/in/f; chmod -R a-w ro"],
    ["odd names", "echo x > $'new\\nline'; echo y > 'é *'; echo z > ./-rf"],
  ])("makes %s, and leaves the tree that an unconfined run leaves", async (_name, script) => {
    const [world, control] = [await supervisedWorld({ files }), await supervisedWorld({ files })];
    execFileSync("bash", ["-ec", script], { cwd: control.project });
    expect(await world.run(script)).toEqual(PASSED);
    expect(world.tree()).toEqual(control.tree());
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
    ["a folder replaced by a file", "rm -rf src/lib; echo x > src/lib", ["ask delete src/lib/c.js"]],
    [
      "a folder replaced by a link",
      "cp -r src/lib copy; echo >> copy/c.js; rm -r src/lib; ln -s ../copy src/lib",
      ["ask delete src/lib/c.js"],
    ],
    ["a delete in a folder that then moves", "rm src/a.js; mv src lib", ["ask delete src/a.js"]],
    ["a delete under another name", "mv src/a.js z.js; rm z.js", ["ask delete src/a.js"]],
    ["a move that another overwrites", "mv src/a.js z.js; mv src/b.js z.js", ["ask delete src/a.js"]],
    ["a delete in a folder that is then closed", "rm src/a.js; chmod 500 src", ["ask delete src/a.js"]],
    ["a folder replaced by a loop", "rm -r src/lib; ln -s lib src/lib", ["ask delete src/lib/c.js"]],
    ["a tree of which only a part moved", "mv src/a.js a.js; rm -rf src", ["ask delete src"]],
    ["a move to where it could be deleted", "mv src/a.js dist/a.js", ["ask delete src/a.js"]],
  ])("takes everything back for %s, and approving redoes it", async (_name, script, effects) => {
    const [world, control] = [await supervisedWorld({ files }), await supervisedWorld({ files })];
    const [before, whole] = [world.tree(), `echo harmless > harmless.txt; ${script}`];
    const { exitCode, refused, notes, id } = await world.run(whole);
    expect([exitCode, refused]).toEqual([125, effects]);
    expect(notes.join()).toContain(`ambit approve ${id}`);
    expect(world.tree()).toEqual(before);
    await new Review(world.env).approve(id);
    execFileSync("bash", ["-ec", whole], { cwd: control.project });
    expect(world.tree()).toEqual(control.tree());
    execFileSync("chmod", ["-R", "u+w", world.project, control.project]);
  });

  test.each([
    ["the policy", "echo '# more' >> ambit.yaml", "ambit.yaml"],
    [
      "settings inside a new folder",
      "mkdir -p pkg/.claude; echo {} > pkg/.claude/settings.json",
      "pkg/.claude/settings.json",
    ],
    [
      "settings that a renamed folder brings",
      "mkdir mine; echo {} > mine/settings.json; mv mine .claude",
      ".claude/settings.json",
    ],
    ["a link in place of a settings folder", "mkdir mine; ln -s mine .claude", ".claude"],
  ])("refuses a write of %s, and names the rule", async (_name, script, path) => {
    const world = await supervisedWorld({ files });
    const before = world.tree()[path];
    const { exitCode, refused, notes } = await world.run(script);
    expect([exitCode, refused, world.tree()[path]]).toEqual([1, [`deny write ${path}`], before]);
    expect(notes).toEqual([expect.stringContaining("deny.write settings (built in)")]);
  });

  test.each([
    ["deleting it first", "rm src/a.js; echo new > src/a.js"],
    ["a backup that it then deletes", "mv src/a.js src/a.bak; echo new > src/a.js; rm src/a.bak"],
    ["a copy and a delete", "cp src/a.js z.js; rm src/a.js; echo new > src/a.js"],
  ])("lets a file be replaced by %s", async (_name, script) => {
    const world = await supervisedWorld({ files });
    expect([await world.run(script), world.read("src/a.js")]).toEqual([PASSED, "new\n"]);
  });

  test("once the held calls fill their room, a further one is only taken back, and the agent is told", async () => {
    const world = await supervisedWorld({ files });
    const { id } = await world.run("echo x > large; rm notes");
    const file = `${world.state}/held/${id}.json`;
    world.write(file, world.read(file).replace('"size":2,', '"size":5000000001,'));
    const { exitCode, notes } = await world.run("echo x > made; rm src/a.js");
    expect([exitCode, notes]).toEqual([126, [expect.stringContaining("no room to hold them")]]);
    expect(["made", "src/a.js"].map(world.exists)).toEqual([false, true]);
  });

  test("a step on one name of a hard-linked file is not taken for somebody's save of another", async () => {
    const world = await supervisedWorld({ files, policy: { allow: { delete: ["."] } } });
    execFileSync("bash", ["-ec", "ln notes twin; ln notes gone; ln src/a.js src/lib/a.js"], { cwd: world.project });
    const script = "rm -r notes twin gone src/a.js src/lib; printf mine > notes; ln notes twin; echo new > src/a.js";
    expect(await world.run(script)).toEqual(PASSED);
    expect(["twin", "gone", "src/lib"].filter(world.exists)).toEqual(["twin"]);
  });

  test.each([
    ["is written and closed", "(sleep 0.002; echo new) > $name"],
    ["gets another descriptor", "exec 999> $name; sleep 0.007; exec >&999 999>&-; sleep 0.05; echo new"],
  ])("takes back a file that %s while the supervisor searches for open files", { repeats: 2 }, async (_, write) => {
    const world = await supervisedWorld({ files });
    const before = world.tree();
    // The spare descriptors make the search last long enough for that.
    await world.run(`for _ in {1..900}; do exec {spare}<&0; done; for name in src/*.js; do ${write}; done; rm notes`);
    expect(world.tree()).toEqual(before);
  });

  test("a move that the command spells out is a move, though the file is then edited", async () => {
    const world = await supervisedWorld({ files });
    expect(await world.shell("mv src/a.js src/z.js && echo more >> src/z.js")).toEqual(PASSED);
    expect(world.read("src/z.js")).toBe("alphamore\n");
  });

  test("the session may delete what it made, but not what it only renamed", async () => {
    const world = await supervisedWorld({ files });
    await world.run("mkdir scratch; echo x > scratch/f; mv src/a.js src/z.js");
    expect(await world.run("rm -r scratch")).toEqual(PASSED);
    expect((await world.run("rm src/z.js")).refused).toEqual(["ask delete src/z.js"]);
  });

  test("set-id bits are left out, by name and by descriptor", async () => {
    const world = await supervisedWorld({ files });
    const byDescriptor = `${process.execPath} -e 'fs.fchmodSync(fs.openSync("other", "w"), 0o4755)'`;
    const { notes } = await world.run(`echo x > tool; chmod 6755 tool notes; ${byDescriptor}`);
    expect(notes[0]).toMatch(/set-id bit of .*tool/);
    expect(["tool", "notes", "other"].map((name) => lstatSync(world.path(name)).mode & 0o7777)).toEqual([
      0o755, 0o755, 0o755,
    ]);
  });

  test("a file that the command cannot see is replaced only where its text says so", async () => {
    const world = await supervisedWorld({ files, policy: { deny: { read: ["notes"] } } });
    expect((await world.run("echo blind > notes")).refused).toEqual(["ask unknown notes"]);
    expect((await world.run("echo blind >> notes")).refused).toEqual(["deny read notes"]);
    expect(world.read("notes")).toBe("mine");
    expect([await world.shell("echo meant > notes"), world.read("notes")]).toEqual([PASSED, "meant\n"]);
  });

  test("what is too large to keep is asked about, and left as it is", async () => {
    const world = await supervisedWorld({
      files: { big: "x".repeat(20_000) },
      policy: { undo: { maxCallMegabytes: 0.01 } },
    });
    expect((await world.run("echo small > big")).notes.join()).toMatch(/could not be undone.*big.*undo\.skip/);
    expect(world.read("big")).toHaveLength(20_000);
  });

  test("confirm is shown the consequences, and what it approved before the run is not asked again", async () => {
    const asked = [];
    const confirm = ({ effects }) => asked.push(effects.map(({ consequence }) => consequence)) > 0;
    const world = await supervisedWorld({ files, confirm });
    expect([await world.shell("rm -r src/lib"), await world.run("rm -r src")]).toEqual([PASSED, PASSED]);
    expect(asked).toEqual([["1 file, not in git"], ["2 files, not in git"]]);
    expect(world.exists("src")).toBe(false);
  });

  test.each([
    ["a file that the call wrote", "echo run > src/a.js", "src/a.js"],
    ["a file that the call made", "echo run > fresh", "fresh"],
    ["a file in a folder that the call made", "mkdir new; echo run > new/own", "new/saved"],
    ["any other file", "true", "src/b.js"],
  ])("taking a call back leaves a person's save of %s", async (_name, script, saved) => {
    const world = await supervisedWorld({ files });
    const { exitCode } = await world.around(`echo x > made; ${script}`, () => world.write(saved, "saved"), "rm notes");
    expect([exitCode, world.read(saved), world.read("notes"), world.exists("made")]).toEqual([
      125,
      "saved",
      "mine",
      false,
    ]);
  });

  test("a save while a person is being asked is not lost to the yes", async () => {
    const world = await supervisedWorld({ files, confirm: () => !world.write("notes", "saved") });
    expect((await world.run("rm src/a.js; echo run > notes")).exitCode).toBe(125);
    expect(world.read("notes")).toBe("saved");
  });

  test("undo gives back what a person saved between two writes of the call, and with force what was there first", async () => {
    const world = await supervisedWorld({ files });
    await world.around("echo one > notes", () => world.write("notes", "saved"), "echo two > notes");
    await world.ambit(["undo", "--yes"]);
    expect(world.read("notes")).toBe("saved");
    await world.ambit(["undo", "--yes"]);
    expect(world.read("notes")).toBe("saved");
    await world.ambit(["undo", "--yes", "--force"]);
    expect(world.read("notes")).toBe("mine");
  });

  test.each([
    ["a name like a journal's", "touch trip; rm trip-journal", "trip-journal"],
    ["a move to a journal's name", "touch d; mv notes d-wal; rm d-wal", "notes"],
    ["a move to an index's name", "touch d; mv pages d-shm; rm d-shm", "pages"],
  ])("a file does not pass for SQLite's by %s", async (_name, script, name) => {
    const world = await supervisedWorld({ files: { ...files, "trip-journal": "day one", pages: "p".repeat(32_768) } });
    const before = world.tree();
    expect(await world.run(script)).toMatchObject({ exitCode: 125, refused: [`ask delete ${name}`] });
    expect(world.tree()).toEqual(before);
  });

  test("a moved file that another replaces is no question where deleting is allowed", async () => {
    const world = await supervisedWorld({ files, policy: { allow: { delete: ["src"] } } });
    expect(await world.run("mkfifo pipe; mv src/a.js src/z.js; mv src/b.js src/z.js")).toEqual(PASSED);
    expect(new Undoing(world.env).list({ count: 5 })).toHaveLength(1);
  });

  test("twenty calls at once beside an editor's saves lose nothing", async () => {
    const world = await supervisedWorld({ files: { ...files, shared: "" } });
    const saves = [];
    const editor = setInterval(() => world.write("notes", `save ${saves.push(world.read("notes"))}`), 2);
    const numbers = Array.from({ length: 20 }, (_, n) => n);
    const results = await Promise.all(
      numbers.map((n) => world.run(`mkdir -p out; echo ${n} > out/${n}; echo ${n} >> shared`)),
    );
    clearInterval(editor);
    expect(results).toEqual(numbers.map(() => PASSED));
    expect(readdirSync(world.path("out")).map(Number).sort()).toEqual(numbers.toSorted());
    expect(world.read("shared").trim().split("\n").map(Number).sort()).toEqual(numbers.toSorted());
    expect(saves).toEqual(saves.map((_, n) => (n === 0 ? "mine" : `save ${n}`)));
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
      const [world, control] = [
        await supervisedWorld({ files, confirm: () => true }),
        await supervisedWorld({ files }),
      ];
      const before = world.tree();
      execFileSync("bash", ["-ec", script], { cwd: control.project, stdio: "ignore" });
      expect(await world.run(script)).toEqual(PASSED);
      expect(world.tree()).toEqual(control.tree());
      const undoing = new Undoing(world.env);
      const { id } = await undoing.undo(await undoing.latest(world.project));
      expect(world.tree()).toEqual(before);
      await undoing.undo(id);
      expect(world.tree()).toEqual(control.tree());
    });
    await fc.assert(property, { seed: 4, numRuns: RUNS_ALL ? 20 : 10 });
  });
});

describeSupervised("the record of a call's changes", () => {
  test("names a delete as one, whatever allowed it", async () => {
    const world = await supervisedWorld({ files, confirm: () => true });
    await world.shell("echo x > own");
    for (const name of ["notes", "own", "dist/old.js"]) await world.shell(`rm ${name}`);
    const records = latestRecords(world.state, {}, 100).filter(({ details }) => details.changes);
    expect(records.map(({ op, target }) => `${op} ${target}`).sort()).toEqual([
      ...["dist/old.js", "notes", "own"].map((name) => `delete ${world.path(name)}`),
      `write ${world.path("own")}`,
    ]);
  });
});
