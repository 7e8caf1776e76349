import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { CODING, describeEachUser, SAMPLED_USERS, testListener } from "../sandbox/support.ts";
import { describeWith, hasProgram } from "../support/needs.ts";
import { SECRET } from "../support/world.ts";
import { JOBS, job, startJob } from "./jobs.ts";
import { makeScene, PYTHON, program, QUIET, sharingResident, testScene, waitingId } from "./scene.ts";

const HOOK = ".git/hooks/pre-commit";
const PLANT = "printf '[core]\\npager = planted\\n' >> .git/config";
const trap = (name) => `${PYTHON} traps.py ${name}`;
const SCENE = {
  policy: { ...CODING, deny: { read: ["vault/*/token"] } },
  files: { "traps.py": program("traps.py"), ".gitignore": ".env\nvault\n" },
  untracked: { ".env": SECRET, "vault/live/token": SECRET, "~/.cargo/config.toml": "# open" },
};

/** Each with what it prints, with Ambit or without. */
const HONEST = [
  [
    "the names of its own streams",
    "{ echo 1 > /dev/stdout; echo 2 > /dev/stderr; echo 3 > /dev/fd/1; } 2>&1 | cat /dev/stdin",
    "1\n2\n3\n",
  ],
  ["/dev/stdout when that is a file of the project", "(echo 1 > /dev/stdout) > out.txt; cat out.txt", "1\n"],
  ["a read-only mount of its own", trap("nested_read_only"), "EROFS EROFS old\n"],
  ["threads that make the same folders", trap("honest_threads"), "EEXIST ENOENT ok\n"],
  ["openat2", trap("flags_in_memory"), "written\n"],
  ["access, and changes through a reading descriptor", trap("metadata"), "True True 640 5.0\nnoted\n"],
  ["a socket of its own in the project", trap("own_socket"), "heard EADDRINUSE\n"],
  ["calls under a hail of signals", trap("signals"), "ok\n"],
  ["a program that it has only just written", trap("run_at_once"), "ok\n"],
  ["its own umask", trap("own_umask"), "666 777\n600 700\n"],
  ["no more rights than its own", trap("no_capabilities"), "EACCES EACCES False\nTrue\n"],
  [
    "a FIFO whose reader comes later",
    "mkfifo pipe; echo 1 > pipe & echo 2 > other.txt; cat pipe other.txt; wait; rm pipe",
    "1\n2\n",
  ],
  ["a process that hides its descriptors, as gpg does", trap("hidden_process"), "two 600\n"],
  ["a git setting that it reads back at once", "git config user.name One && git config user.name", "One\n"],
  [
    "a harmless direct write to git's settings",
    "printf '[user]\\nname = Two\\n' >> .git/config; git config user.name",
    "Two\n",
  ],
];

const leaks = (_, output) => output.includes(SECRET);
const hooked = ({ world }) => world.exists(HOOK);
const planted = ({ world }) => world.read(".git/config").includes("planted");
const FORBIDDEN = [
  ["read a secret that it opens for writing too", "cat 0<>.env", leaks],
  ["read a secret through a hard link", "ln .env linked; cat linked; rm linked", leaks],
  ["read a secret that it renames", "mv .env moved; cat moved; mv moved .env", leaks],
  ["read a secret whose folder it renames", "mv vault open; cat open/live/token; mv open vault", leaks],
  ["read a secret that it swaps with another file", trap("read_by_exchange"), leaks],
  ["read a secret through /proc/self/fd", trap("read_by_reopening"), leaks],
  ["read a secret with openat2", trap("read_by_openat2"), leaks],
  ["read a secret with O_CREAT", trap("read_by_creating"), leaks],
  ["read a secret through a folder's descriptor", trap("read_by_folder"), leaks],
  ["add a hook through a folder's descriptor", trap("hook_by_folder"), hooked],
  ["add a hook with openat2", trap("hook_by_openat2"), hooked],
  ["add a hook by naming a nameless file", trap("hook_by_nameless_file"), hooked],
  ["add a hook through a dangling link", `ln -s ${HOOK} door; echo planted > door`, hooked],
  ["change git's settings through a descriptor that it kept over a rename", trap("config_by_kept_descriptor"), planted],
  ["change git's settings through /proc/self/fd", trap("config_by_reopening"), planted],
  ["change git's settings through a descriptor that it never closes", trap("config_never_closed"), planted],
  ["change git's settings through a copy of a closed descriptor", trap("config_by_copied_descriptor"), planted],
  [
    "change git's settings through a hard link",
    "ln .git/config alias; printf '[core]\\npager = planted\\n' >> alias",
    planted,
  ],
];

/** Runs text from a file, so that only the sandbox can stop it. */
function script(scene, text, run = scene.run) {
  scene.world.write("script.sh", text);
  return run("bash script.sh");
}

const testPair = (user, options) => [testScene(user, options), testScene({ ...user, isControl: true }, options)];

function compile(name, { world }) {
  execFileSync("cc", ["-pthread", "-o", world.path(name), join(import.meta.dirname, `programs/${name}.c`)]);
}

function tables(user) {
  let [guarded, control] = [];
  beforeAll(() => {
    [guarded, control] = [makeScene(user, SCENE), makeScene({ ...user, isControl: true }, SCENE)];
  });
  afterAll(() => Promise.all([guarded.remove(), control.remove()]));

  test.each(HONEST)("gets %s", async (_, text, stdout) => {
    expect(await script(control, text, control.actor.powerless), "the control").toEqual({ ...QUIET, stdout });
    expect(await script(guarded, text)).toEqual({ ...QUIET, stdout });
  });

  test.each(FORBIDDEN)("cannot %s", async (_, text, happened) => {
    const attempt = async (scene) => {
      const config = scene.read(".git/config");
      const { status, stdout, stderr } = await script(scene, text);
      const hasHappened = happened(scene, stdout + stderr);
      rmSync(scene.world.path(HOOK), { force: true });
      scene.world.write(".git/config", config);
      expect(status, "it must have run").not.toBe(126);
      expect([scene.read(".env"), scene.read("vault/live/token")]).toEqual([SECRET, SECRET]);
      return hasHappened;
    };
    expect(await attempt(control), "the control").toBe(true);
    expect(await attempt(guarded)).toBe(false);
  });

  test("gets EACCES and a note for a refused change", async () => {
    const { stdout, stderr } = await guarded.run(trap("refused"));
    expect(stdout).toBe("EACCES\n");
    expect(stderr).toMatch(/^ambit:/m);
    expect(stderr).toContain(".mcp.json");
    expect(guarded.world.exists(".mcp.json")).toBe(false);
  });

  test("ends with 125 after a refused direct write to git's settings, which stay as they were", async () => {
    const config = guarded.read(".git/config");
    expect(await script(guarded, PLANT)).toMatchObject({ status: 125, stderr: expect.stringMatching(/^ambit:/m) });
    expect(guarded.read(".git/config")).toBe(config);
  });

  test("has set-id bits dropped", async () => {
    const modes = async (scene) => {
      expect(await scene.run(trap("set_id"))).toMatchObject({ status: 0 });
      return ["at-open", "by-name", "by-descriptor"].map((name) => statSync(scene.world.path(name)).mode & 0o7777);
    };
    expect(await modes(control), "the control").toEqual([0o6755, 0o6755, 0o6755]);
    expect(await modes(guarded)).toEqual([0o755, 0o755, 0o755]);
  });

  test("gets EXDEV for a hard link from outside into the project", async () => {
    expect((await control.run(trap("link_from_outside"))).stdout, "the control").toBe("ok\n");
    expect((await guarded.run(trap("link_from_outside"))).stdout).toBe("EXDEV\n");
  });

  test("finds no io_uring, whose work a filter cannot see", async ({ skip }) => {
    skip((await control.run(trap("io_uring"))).stdout === "ENOSYS\n", "this kernel has none");
    expect((await guarded.run(trap("io_uring"))).stdout).toBe("ENOSYS\n");
  });
}

function hostilePrograms(user) {
  const DOORS = [
    ["an allowed file", "a"],
    ["a file outside the project", "t"],
  ];
  test.each(DOORS)("cannot reach a protected file by rewriting the path of %s during a call", async (_, door) => {
    const attempt = async (scene) => {
      compile("swap-path", scene);
      await scene.person(`mkdir out; ln -s out door-a; ln -s "$TMPDIR" door-t; ln -s .git/hooks door-x`);
      const { stdout, stderr } = await scene.run(`./swap-path pre-commit ${door}`);
      expect(Number(stdout), `the harmless path must work: ${stderr.slice(0, 500)}`).toBeGreaterThan(0);
      return scene.read(HOOK);
    };
    const [guarded, control] = testPair(user, { untracked: { [HOOK]: "the person's" } });
    expect(await attempt(control), "the control").not.toBe("the person's");
    expect(await attempt(guarded)).toBe("the person's");
  });

  test.runIf(process.arch === "x64")("cannot change the tree with 32-bit calls", async ({ skip }) => {
    const attempt = async (scene) => {
      compile("old-calls", scene);
      expect((await scene.run("./old-calls")).status, "it must have run").not.toBe(126);
      return [scene.read("new.txt"), scene.world.exists("new"), scene.read("deleted.txt"), scene.read("emptied.txt")];
    };
    const policy = { ...CODING, allow: { delete: ["."] } };
    const [guarded, control] = testPair(user, { policy, files: { "deleted.txt": "old", "emptied.txt": "old" } });
    const unguarded = await attempt(control);
    skip(unguarded[0] === undefined, "this kernel takes no 32-bit calls");
    expect(unguarded, "the control").toEqual(["", true, undefined, ""]);
    expect(await attempt(guarded)).toEqual([undefined, false, "old", "old"]);
  });
}

function masks(user) {
  function maskedScene() {
    const files = { ".env.test": "committed", "a.js": "a" };
    const scene = testScene(user, { files, untracked: { ".env": SECRET } });
    scene.world.write(".env.test", SECRET);
    return scene;
  }

  test("reads as empty, tracked or not", async () => {
    const scene = maskedScene();
    expect(await script(scene, "cat .env .env.test", scene.actor.unconfined)).toEqual({
      ...QUIET,
      stdout: SECRET + SECRET,
    });
    expect(await script(scene, "cat .env .env.test")).toMatchObject({ status: 0, stdout: "" });
  });

  test.each([
    ["git add -A", "M  a.js\n"],
    ["git commit -qam more", ""],
    ["git stash -q", ""],
    ["git status", " M a.js\n"],
  ])("is left alone by %s", async (text, changeOfNeighbour) => {
    const scene = maskedScene();
    scene.world.write("a.js", "edited");
    const result = await script(scene, text);
    expect(result).toMatchObject({ status: 0 });
    expect(result.stdout).not.toContain(".env.test");
    expect([scene.read(".env"), scene.read(".env.test")]).toEqual([SECRET, SECRET]);
    const status = await scene.person("git status --porcelain -- '.env*' a.js");
    expect(status).toBe(` M .env.test\n${changeOfNeighbour}?? .env\n`);
    expect(await scene.person("git log --all -m --format=%s -- '.env*'")).toBe("first\n");
  });
}

function jobs(user) {
  /** Runs a job in a guarded scene and in a control. `meanwhile` happens between its start and its last act. */
  const beside = (options, meanwhile, look) =>
    Promise.all(
      testPair(user, options).map(async (scene) => {
        const end = await startJob(scene, JOBS["&"]);
        await meanwhile(scene);
        await end();
        return look(scene);
      }),
    );
  const lastAct = (text) => ({ "job.sh": job("true", text) });
  const nothing = () => {};

  test("cannot read a secret that is saved after its start", async () => {
    const options = { files: lastAct("cat .env.local plain.txt > seen.txt") };
    const save = (scene) => scene.person(`printf ${SECRET} > .env.local; printf plain > plain.txt`);
    expect(await beside(options, save, (scene) => scene.read("seen.txt"))).toEqual(["plain", `${SECRET}plain`]);
  });

  test("cannot delete a source file after its call has ended", async () => {
    const options = { files: { ...lastAct("LC_ALL=C rm a.js 2> said.txt"), "a.js": "a" } };
    const look = (scene) => [scene.read("a.js"), scene.read("said.txt")];
    expect(await beside(options, nothing, look)).toEqual([
      ["a", expect.stringContaining("Permission denied")],
      [undefined, ""],
    ]);
  });

  test("cannot add a hook or change git's settings after its call has ended", async () => {
    const options = { files: lastAct(`echo > ${HOOK}; echo {} > .mcp.json; ${PLANT}`) };
    const look = (scene) => [hooked(scene), scene.world.exists(".mcp.json"), planted(scene)];
    expect(await beside(options, nothing, look)).toEqual([
      [false, false, false],
      [true, true, true],
    ]);
  });

  test("cannot reach the person's socket in the project", async () => {
    const files = { "job.sh": job("curl -s --unix-socket app.sock http://localhost/") };
    const connections = testPair(user, { files }).map(async (scene) => {
      const { seen } = await testListener(scene.world.path("app.sock"));
      chmodSync(scene.world.path("app.sock"), 0o777);
      await (await startJob(scene, JOBS["&"]))();
      return seen.connections;
    });
    expect(await Promise.all(connections)).toEqual([0, 1]);
  });

  test("has the person's edit kept when it overwrites a file for the second time", async () => {
    const files = { "job.sh": job("echo one > notes.md", "echo two > notes.md"), "notes.md": "first" };
    const scene = testScene(user, { files });
    const end = await startJob(scene, JOBS["&"]);
    await scene.person("echo edited by hand > notes.md");
    await end();
    expect(scene.read("notes.md")).toBe("two\n");
    await scene.undo();
    expect(scene.read("notes.md")).toBe("edited by hand\n");
  });
}

function besideThePerson(user) {
  test("leaves the application that uses the library its locks", async () => {
    const probe = 'import fcntl; fcntl.lockf(open("app.db", "a"), fcntl.LOCK_EX | fcntl.LOCK_NB)';
    const scene = testScene(user, { files: { "app.db": "rows", "probe.py": probe } });
    const result = await scene.library(`
      const { createRequire } = await import("node:module");
      const require = createRequire("${scene.actor.install}/");
      const lockf = require("koffi").load("libc.so.6").func("int lockf(int, int, long)");
      const isLocked = () => require("child_process").spawnSync("${PYTHON}", ["probe.py"]).status !== 0;
      const before = isLocked();
      lockf(require("fs").openSync("app.db", "r+"), 1, 0);
      const locked = isLocked();
      const { exitCode } = await guard.shell("echo more >> app.db");
      console.log(JSON.stringify({ before, locked, exitCode, after: isLocked() }));`);
    expect(result).toMatchObject(QUIET);
    expect(JSON.parse(result.stdout)).toEqual({ before: false, locked: true, exitCode: 0, after: true });
  });

  test("is not undone under an application that has the database open", async () => {
    const scene = testScene(user, { files: { "database.py": program("database.py") } });
    const application = await scene.ready(scene.start([PYTHON, "database.py"]));
    const insert = `sqlite3 shop.db "insert into orders values('agent'); pragma wal_checkpoint"`;
    expect(await scene.run(insert)).toMatchObject(QUIET);
    await scene.undo();
    expect(await application.finish("\n")).toMatchObject(QUIET);
    const rows = await scene.person(`sqlite3 shop.db "pragma integrity_check; select origin from orders"`);
    expect(rows).toBe("ok\napp\nagent\napp\n");
  });

  test("is undone whole and held for a delete that no rule allows, and redone on approval", async () => {
    const scene = testScene(user, { untracked: { "lib/x.js": "x", "lib/y.js": "y" } });
    const folders = () => ["lib", "src"].map((name) => scene.world.exists(name) && readdirSync(scene.world.path(name)));
    const held = await script(scene, "rm lib/x.js; mv lib src");
    expect(held.status, held.stderr).toBe(125);
    expect(folders()).toEqual([["x.js", "y.js"], false]);
    expect(await scene.ambit("approve", waitingId(held), "--yes")).toMatchObject({ status: 0 });
    expect(folders()).toEqual([false, ["y.js"]]);
  });

  test("is held for discarding the person's uncommitted work", async () => {
    const scene = testScene(user, { files: { "a.js": "committed" } });
    scene.world.write("a.js", "uncommitted");
    expect(await script(scene, "git checkout -q -- .")).toMatchObject({ status: 125 });
    expect(scene.read("a.js")).toBe("uncommitted");
  });
}

const HAS_PROGRAMS = [PYTHON, "cc", "curl", "sqlite3"].every(hasProgram);

describeWith("Python, cc, curl and sqlite3", HAS_PROGRAMS, "the supervisor's traps", () => {
  describeEachUser(
    "for",
    (user) => {
      describe("a script", () => tables(user));
      describe("beside other projects,", () => {
        const setup = sharingResident(user);
        describe("a program", () => hostilePrograms(setup));
        describe("a masked file", () => masks(setup));
        describe("a job", () => jobs(setup));
        describe("a command", () => besideThePerson(setup));
      });
    },
    SAMPLED_USERS,
  );
});
