import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, lstatSync, mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { tryLock } from "../src/core/os/lock.ts";
import { cFunction, checked } from "../src/core/os/native.ts";
import { fileKey } from "../src/core/state/file-key.ts";
import { writeStored } from "../src/core/state/json-file.ts";
import { Review } from "../src/ui/review/review.ts";
import { AMBIT, testWorld } from "./support/world.ts";

const ID = "dr6az55njaqc";
const FILES = Object.fromEntries(
  ["src/a", "src/b", "lib/x", "lib/deep/y", "redone/old", "redone/same", "notes"].map((name) => [name, `${name}\n`]),
);
const setxattr = cFunction("int setxattr(const char *, const char *, const char *, size_t, int)");
const sh = (cwd, script) =>
  execFileSync("sh", ["-ec", `umask 22; whiteout() { mknod "$1" c 0 0; }; ${script}`], { cwd, encoding: "utf8" });
const treeOf = (folder) =>
  sh(folder, "find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cat {} \\; | sort");

/** A stage in format 1. `script` fills its upper layer. */
async function oldStage(script, { opaque = [], run = {}, effects = () => [], outside = false, ...options } = {}) {
  const world = testWorld({ policy: { version: 1, extends: ["coding"] }, files: FILES, ...options });
  const { project, state, root } = world;
  const folder = outside ? join(root, "ambit-stage-x") : join(state, "stages/runs", ID);
  const upper = join(folder, "0.upper");
  mkdirSync(upper, { recursive: true });
  const started = statSync(folder).ctimeMs;
  sh(upper, `P=${project}; ${script}`);
  for (const name of opaque) checked(setxattr(join(upper, name), "user.overlay.opaque", "y", 1, 0));
  const time = Date.now();
  const question = { id: ID, time, expires: time + 600_000, agent: "agent", session: "s", project, cwd: project };
  const facts = Object.entries(run).map(([key, names]) => [key, names.map(world.path)]);
  const record = {
    ...question,
    effects: effects(world),
    reason: "Approval is needed.",
    stage: { id: ID, project, folder, layers: [{ root: project, upper }], started, git: { writes: false } },
    run: {
      callId: "call",
      summary: "sh s.sh",
      grants: [],
      transfers: [],
      hidden: [],
      ignore: [],
      ...Object.fromEntries(facts),
    },
    origin: { policy: world.policy, cwd: project, agent: "agent", session: "s" },
  };
  const file = join(state, "stages/held", `${ID}.json`);
  const store = () => writeStored(file, 1, record);
  store();
  // File times move in ticks, and what follows must count as later.
  await pause(20);
  const review = new Review(world.env);
  const approve = async (more = {}) =>
    (await review.approve(ID, { ...more, shown: more.force && (await review.show(ID)).shown })).leftOut
      .map((path) => path.slice(project.length + 1))
      .sort();
  return { ...world, folder, upper, question, record, file, store, review, approve };
}

describe.runIf(process.platform === "linux")("a stage that was held in format 1", () => {
  test("keeps its id, times and question, and its old files go", async () => {
    const effects = ({ path }) => [{ op: "delete", target: path("notes"), verdict: "ask", rule: "otherwise" }];
    const { review, question, record, state, folder } = await oldStage("whiteout notes", { effects, outside: true });
    const { effects: asked, reason } = record;
    expect(await review.waiting()).toEqual([
      { ...question, effects: asked, reason, kind: "stage", op: "shell", target: "sh s.sh" },
    ]);
    expect([join(state, "stages"), folder].map(existsSync)).toEqual([false, false]);
  });

  test("gives the tree that its command would have, and can be undone", async () => {
    const common = `echo new > src/a; echo f > lib; mkdir notes; echo i > notes/i; echo redone/same > redone/same
      ln -s src link; chmod 700 src; mkdir -p new/shut; echo q > new/shut/q; echo t > tool; echo b > "$(printf 'n\\377')"`;
    const world = await oldStage(
      `mkdir src redone; whiteout src/b; ${common}; chmod 4755 tool; chmod 0 new/shut; mkfifo pipe; whiteout absent; echo x > own`,
      { opaque: ["redone"], run: { ignore: ["own"] } },
    );
    const control = join(world.root, "control");
    cpSync(world.project, control, { recursive: true });
    sh(control, `rm -r src/b lib notes redone/*; ${common}; chmod 755 tool; chmod 500 new/shut`);
    const { undoId } = await world.review.approve(ID);
    expect(treeOf(world.project)).toBe(treeOf(control));
    await world.ambit(["undo", undoId, "--yes"]);
    expect(["src/a", "src/b", "lib/deep/y", "redone/old", "notes"].map((name) => world.read(name).trim())).toEqual([
      "src/a",
      "src/b",
      "lib/deep/y",
      "redone/old",
      "notes",
    ]);
    sh(world.root, "chmod -R u+w .");
  });

  test("has each of its layers applied", async () => {
    const world = await oldStage("whiteout notes; mkdir ../1.upper; echo 2 > ../1.upper/two", {
      policy: { version: 1, extends: ["coding"], allow: { write: ["~/other/**"] } },
      files: { ...FILES, "~/other/one": "" },
    });
    world.record.stage.layers.push({ root: world.path("~/other"), upper: join(world.folder, "1.upper") });
    world.store();
    await world.approve();
    expect([world.exists("notes"), world.read("~/other/two")]).toEqual([false, "2\n"]);
  });

  test.each([
    ["before", "src/a"],
    ["before", "lib/deep/mine"],
    ["after", "src/a"],
  ])("conflicts with a save %s the migration to %s", async (when, name) => {
    const world = await oldStage("mkdir src; echo new > src/a; whiteout lib");
    if (when === "after") await world.review.waiting();
    world.write(name, "saved");
    await expect(world.approve()).rejects.toThrow(/changed after the command began/);
    expect(world.read(name)).toBe("saved");
    await world.approve({ force: true });
    expect([world.read("src/a"), world.exists("lib")]).toEqual(["new\n", false]);
  });

  test.each([
    ["status", true],
    ["rm --cached notes", false],
  ])("after git %s, approving its index works: %s", async (command, works) => {
    const script = "mkdir .git; cp $P/.git/index .git; cp .git/index ../index-before; echo m > .git/COMMIT_EDITMSG";
    const world = await oldStage(`${script}; GIT_INDEX_FILE=$PWD/.git/index git -C $P rm --cached src/a`, {
      git: true,
    });
    sh(world.project, "touch -d yesterday src/b");
    world.git(...command.split(" "));
    expect(await world.approve().catch(({ message }) => message)).toEqual(
      works ? [] : expect.stringMatching(/could lose commits/),
    );
  });

  test("leaves out what is denied, with the deletes that stood or fell with it", async () => {
    const world = await oldStage(
      `mkdir -p src pkg/.claude .git/hooks; echo x > pkg/index.js; echo x > .git/hooks/pre-commit
      whiteout src/a; echo edited > pkg/.claude/settings.local.json; whiteout src/b; cp $P/src/b pkg/.claude/settings.json
      whiteout notes; cp $P/.git/config .git; git config -f .git/config core.pager evil; ln -s config .git/alias`,
      { git: true },
    );
    world.record.run.transfers = [{ from: world.path("src/a"), target: world.path("pkg/.claude/settings.local.json") }];
    world.store();
    const settings = ["pkg/.claude/settings.json", "pkg/.claude/settings.local.json"];
    expect(await world.approve()).toEqual([
      ".git/alias",
      ".git/config",
      ".git/hooks/pre-commit",
      ...settings,
      "src/a",
      "src/b",
    ]);
    expect(["src/a", "src/b", "pkg/index.js", "notes"].map(world.exists)).toEqual([true, true, true, false]);
  });

  test("applies harmless git config, and the settings that git checked out", async () => {
    const reason = "Git would change settings that bound agents.";
    const effects = ({ path }) => [{ op: "unknown", target: path(".mcp.json"), verdict: "ask", rule: "", reason }];
    const script = "echo {} > .mcp.json; mkdir .git; cp $P/.git/config .git; git config -f .git/config user.name Other";
    const world = await oldStage(script, { git: true, effects });
    expect([await world.approve(), world.git("config", "user.name"), world.read(".mcp.json")]).toEqual([
      [],
      "Other\n",
      "{}\n",
    ]);
  });

  test("shows no diff of what was hidden", async () => {
    const { review } = await oldStage("echo new > notes", { run: { hidden: ["notes"] } });
    expect((await review.show(ID)).changes).toMatchObject([{ note: "secret, not shown" }]);
  });

  test("is converted once and whole, despite a kill and a race", async () => {
    const world = await oldStage("mkdir many; for i in $(seq 400); do echo $i > many/$i; done");
    const child = spawn(process.execPath, [AMBIT, "approvals"], { env: world.env, stdio: "ignore" });
    const ended = once(child, "exit");
    while (child.exitCode === null && !existsSync(join(world.state, "held", ID))) await pause(1);
    child.kill("SIGKILL");
    await ended;
    const results = await Promise.all([1, 2, 3].map(() => world.ambit(["approvals"])));
    for (const result of results)
      expect(result).toEqual({ status: 0, stdout: expect.stringContaining(ID), stderr: "" });
    await world.approve();
    expect([readdirSync(world.path("many")).length, world.read("many/400")]).toEqual([400, "400\n"]);
  });

  test("is not converted again from the half-removed files of a killed migration", async () => {
    const world = await oldStage("echo 1 > one");
    await world.review.waiting();
    mkdirSync(world.upper, { recursive: true });
    world.store();
    await world.approve();
    expect([world.read("one"), existsSync(world.file)]).toEqual(["1\n", false]);
  });

  test.each([true, false])("holds the rest of a half-applied stage (it was held first: %s)", async (wasHeld) => {
    const world = await oldStage("echo 1 > done; echo 2 > rest");
    const { project, folder, upper, path, state } = world;
    await world.ambit(["trust", "--yes"]);
    const identity = (name) =>
      ((s) => (s.isFile() ? `${s.ino} ${s.size} ${s.mtimeMs}` : `${s.ino}`))(lstatSync(path(name)));
    const steps = [
      { kind: "put", path: path("notes"), expected: identity("notes"), staged: `${upper}/done` },
      { kind: "put", path: path("src/a"), expected: identity("src/a"), staged: `${upper}/rest` },
      { kind: "delete", path: path("lib"), expected: identity("lib") },
      { kind: "mode", path: path("src"), expected: identity("src"), value: 0o40700 },
    ];
    writeStored(join(state, `stages/applying/${fileKey(project)}.${ID}.json`), 1, {
      id: ID,
      callId: "call",
      project,
      folder,
      steps,
    });
    sh(upper, `mv done swap; mv ${path("notes")} done; mv swap ${path("notes")}; ${wasHeld ? "" : `rm ${world.file}`}`);
    await world.approve();
    expect([world.read("notes"), world.read("src/a"), world.exists("lib"), statSync(path("src")).mode]).toEqual([
      "1\n",
      "2\n",
      false,
      0o40700,
    ]);
  });

  test("leaves alone what a running process has locked, and clears it afterwards", async () => {
    const { state, project, root, review, folder } = await oldStage("whiteout notes");
    const [running, outside, stray, aside] = [
      `${state}/stages/runs/live`,
      `${root}/stage`,
      `${state}/stages/runs/stray`,
      `${state}/sandbox/set-aside/x`,
    ];
    for (const each of [running, outside, stray, aside]) mkdirSync(each, { recursive: true });
    const releases = ["open/live", `locks/${fileKey(project)}`].map((name) => tryLock(join(state, "stages", name)));
    writeFileSync(join(state, "stages/open/live"), running);
    writeFileSync(join(state, "stages/open/dead"), outside);
    expect(await review.waiting()).toEqual([]);
    expect([running, folder, outside, stray].map(existsSync)).toEqual([true, true, false, false]);
    for (const release of releases) release();
    expect(await review.waiting()).toHaveLength(1);
    expect([join(state, "stages"), aside].map(existsSync)).toEqual([false, true]);
  });
});

test.each([[["approvals"]], [["run", "--", "true"]]])(
  "%j takes out, once, the marks of a killed process",
  async (args) => {
    const world = testWorld({ policy: { version: 1, extends: ["coding"] }, files: FILES, git: true });
    await world.ambit(["trust", "--yes"]);
    world.git("update-index", "--skip-worktree", "notes", "src/a");
    const note = join(world.state, "sandbox/marked/x.json");
    writeStored(note, 2, { worktree: world.project, file: world.path(".git/index"), names: ["notes", "untracked"] });
    await world.ambit(args);
    expect([world.git("ls-files", "-t", "notes", "src/a"), existsSync(note)]).toEqual(["H notes\nS src/a\n", false]);
  },
);
