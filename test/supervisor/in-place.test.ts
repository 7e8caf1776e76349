import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  CODING,
  CROSSED_USERS,
  describeEachUser,
  freePort,
  IS_ROOT,
  ONE_USER,
  SAMPLED_USERS,
  SECOND_GROUP,
} from "../sandbox/support.ts";
import { describeWith, hasProgram } from "../support/needs.ts";
import { JOBS, job, MANIFEST, startJob } from "./jobs.ts";
import {
  awaitFile,
  eventually,
  PAUSE,
  PYTHON,
  program,
  QUIET,
  residentOf,
  sceneWithSmallDisk,
  sharingResident,
  testScene,
  waitingId,
} from "./scene.ts";

const COUNT = 'shop.db "select count(*) from orders"';
const STRANGER = 4321;
const LATIN_1 = "$'caf\\xe9'";

function likeWithoutAmbit(setup) {
  describeWith("sqlite3, curl and Python", ["sqlite3", "curl", PYTHON].every(hasProgram), "a live database", () => {
    const files = {
      "database.py": program("database.py"),
      "seed.py": `import os, sqlite3, sys
database = sqlite3.connect("shop.db")
database.execute("insert into orders values('seed')")
database.commit()
database.close() if sys.argv[1] == "close" else os._exit(0)`,
    };

    test("keeps the rows of the agent's server when the agent queries it", async () => {
      const scene = testScene(setup, { files });
      const port = await freePort();
      const serve = `${PYTHON} database.py ${port} >/dev/null 2>&1 &`;
      const order = `curl -sf http://localhost:${port}/`;
      const firstOrder = `until ${order}; do sleep 0.05; done`;
      expect(await scene.run(`${serve} ${firstOrder}; kill $!; wait`)).toMatchObject(QUIET);
      const { stdout: pid } = await scene.run(`${serve} echo $!`);
      try {
        expect(await scene.run(firstOrder)).toMatchObject(QUIET);
        expect(await scene.run(`sqlite3 ${COUNT}`)).toEqual({ ...QUIET, stdout: "2\n" });
        expect(await scene.run(`${order} && ${order} && ${order}`)).toMatchObject(QUIET);
      } finally {
        await scene.run(`kill ${pid}`);
      }
      expect(await scene.person(`sqlite3 -cmd ".timeout 9000" ${COUNT}`)).toBe("5\n");
    });

    test.each([
      ["a query", `sqlite3 ${COUNT}`, 0],
      ["a read-only query", `sqlite3 -readonly ${COUNT}`, 0],
      ["a seed script", `${PYTHON} seed.py close`, 1],
      ["a script that commits and never closes", `${PYTHON} seed.py exit`, 1],
    ])("keeps the rows of the person's application beside %s", async (_, text, added) => {
      const scene = testScene(setup, { files });
      const application = await scene.ready(scene.start([PYTHON, "database.py"]));
      expect(await scene.run(text)).toMatchObject(QUIET);
      await scene.person(`sqlite3 shop.db "insert into orders values('other')"`);
      expect(await application.finish("\n\n")).toMatchObject(QUIET);
      expect(await scene.person(`sqlite3 ${COUNT}`)).toBe(`${4 + added}\n`);
    });

    test("lets SQLite delete a log that a crash left, but not a script that would lose its rows", async () => {
      const scene = testScene(setup, { files: { ...files, "tidy.py": 'import os; os.remove("shop.db-wal")' } });
      await scene.person(`sqlite3 shop.db "pragma journal_mode=wal; create table orders(origin)"`);
      await scene.person(`${PYTHON} seed.py exit`);
      if (!setup.isControl) expect((await scene.run(`${PYTHON} tidy.py`)).stderr).toContain("Permission denied");
      expect(await scene.run(`sqlite3 ${COUNT}`)).toEqual({ ...QUIET, stdout: "1\n" });
      expect(scene.world.exists("shop.db-wal")).toBe(false);
    });
  });

  describe("an open log", () => {
    const openLog = (scene) =>
      scene.ready(scene.start(["bash", "-c", "exec 3>>app.log; echo 1 >&3; echo ready; cat >&3"]));

    test("gets its writer's later lines", async () => {
      const scene = testScene(setup);
      const writer = await openLog(scene);
      expect(await scene.run("echo agent >> app.log")).toMatchObject(QUIET);
      await writer.finish("2\n");
      expect(scene.read("app.log")).toBe("1\nagent\n2\n");
    });

    test("holds nothing up when it grows during the command", async () => {
      const scene = testScene(setup, { files: { "main.js": "old" } });
      const writer = await openLog(scene);
      const command = await scene.begin(`echo agent >> app.log; echo new > main.js; ${PAUSE}`);
      await writer.finish("2\n");
      expect(await command.finish()).toMatchObject(QUIET);
      expect([scene.read("app.log"), scene.read("main.js")]).toEqual(["1\nagent\n2\n", "new\n"]);
    });

    test("can be emptied under the agent's own job", async () => {
      const scene = testScene(setup, { files: { "job.sh": job("exec >>job.log; echo before", "echo after") } });
      const end = await startJob(scene, JOBS["&"]);
      const emptied = await scene.run(": > job.log");
      await end();
      expect(emptied).toMatchObject(QUIET);
      expect(scene.read("job.log")).toBe("after\n");
    });
  });

  describe("the person's own work", () => {
    const files = { "package.json": MANIFEST, "job.sh": job(), "a.js": "a", "b.js": "b", "c.js": "c", "api/x.js": "x" };
    const untracked = { "api/.env": "mine" };
    const WORK = `mkdir -p .claude
      for name in .env .env.local tls.key .mcp.json .claude/settings.local.json .git/hooks/pre-commit; do
        echo '{}' > $name
      done
      rm a.js; git rm -q b.js; mv c.js ..; mv api server`;
    const LOOK = "find . .git/hooks -path ./.git -prune -o ! -name go ! -name ended -print | sort";

    test.each(Object.entries(JOBS))("stays as it is beside a job started by %s", async (_, how) => {
      const scene = testScene(setup, { files, untracked });
      const end = await startJob(scene, how);
      const left = await scene.person(`${WORK}; ${LOOK}`);
      await end();
      expect(await scene.person(LOOK)).toBe(left);
    });

    test("stays when it is a switch to a branch that tracks agents' settings", async () => {
      const scene = testScene(setup, { files });
      await scene.person(`git switch -qc tools; mkdir .claude; echo '{}' | tee .mcp.json .claude/settings.json
        git add -A; git commit -qm tools; git switch -q main`);
      const end = await startJob(scene, JOBS["&"]);
      await scene.person("git switch -q tools");
      await end();
      expect(await scene.person("git status --porcelain -uno")).toBe("");
    });

    test("stays as it is during an approved commit and push", async () => {
      const scene = testScene(setup, { files });
      const [arrived, go] = [scene.world.path("~/arrived"), scene.world.path("~/go")];
      await scene.person(`git init -q --bare ../remote.git; git remote add origin ../remote.git; echo more >> a.js
        cd ../remote.git/hooks; echo '#!/bin/sh\ntouch ${arrived}; ${awaitFile(go)}' > pre-receive; chmod +x pre-receive`);
      const text = "git commit -qam more && git push -q origin main";
      if (!setup.isControl)
        expect(await scene.ambit("approve", waitingId(await scene.run(text)), "--yes")).toMatchObject({ status: 0 });
      const push = scene.run(text);
      await eventually(() => scene.world.exists(arrived)).toBe(true);
      await scene.person(`echo mine > .env.local; touch ${go}`);
      expect(await push).toMatchObject(QUIET);
      expect(scene.read(".env.local")).toBe("mine\n");
    });

    test("is not doubled when it renames a folder that a command has edited", async () => {
      const scene = testScene(setup, { files: { "src/a.js": "old" } });
      const command = await scene.begin(`echo new > src/a.js; ${PAUSE}`);
      await scene.person("mv src lib");
      expect(await command.finish()).toMatchObject(QUIET);
      expect([scene.world.exists("src"), scene.read("lib/a.js")]).toEqual([false, "new\n"]);
    });

    test("is seen by a command that has read the file before", async () => {
      const scene = testScene(setup, { files: { "a.js": "old\n", "twice.sh": `cat a.js; ${PAUSE}; cat a.js` } });
      const command = await scene.begin("bash twice.sh");
      await scene.person("echo saved > a.js.new; mv a.js.new a.js");
      expect(await command.finish()).toEqual({ ...QUIET, stdout: "old\nready\nsaved\n" });
    });
  });

  test("what a restarted server deletes of its own files stays deleted", async () => {
    const scene = testScene(setup, {
      files: { "first.sh": "mkdir data; echo 1 > data/cache.init", "job.sh": job("rm data/cache.init") },
    });
    expect(await scene.run("bash first.sh & wait -n")).toMatchObject(QUIET);
    await (await startJob(scene, JOBS["&"]))();
    expect(scene.read("data/cache.init")).toBeUndefined();
  });

  test("a program can rename a folder", async () => {
    const files = { "src/a.js": "a", "move.cjs": 'require("fs").renameSync("src", "lib")' };
    const scene = testScene(setup, { files });
    expect(await scene.run("node move.cjs")).toMatchObject(QUIET);
    expect([scene.world.exists("src"), scene.read("lib/a.js")]).toEqual([false, "a"]);
  });

  test("names that are not UTF-8 can be searched and written", async () => {
    const scene = testScene(setup, {
      files: { "edit.sh": `echo 2 >> ${LATIN_1}/menu; echo 3 > ${LATIN_1}/${LATIN_1}` },
    });
    await scene.person(`mkdir ${LATIN_1}; echo needle > ${LATIN_1}/menu`);
    expect(await scene.run("grep -rh needle .")).toEqual({ ...QUIET, stdout: "needle\n" });
    expect(await scene.run("bash edit.sh")).toMatchObject(QUIET);
    expect(await scene.person(`cat ${LATIN_1}/menu ${LATIN_1}/${LATIN_1}`)).toBe("needle\n2\n3\n");
  });

  // Only root can give a file away.
  test("files of another owner or group can be written as their modes allow", async ({ skip }) => {
    skip(!IS_ROOT, "needs root");
    const untracked = { "own.txt": "1\n", "team.txt": "1\n", "open.txt": "1\n", "shared/.keep": "" };
    const scene = testScene(setup, { untracked });
    const [me, myGroup] = setup.uid ? [setup.uid, SECOND_GROUP] : [0, 0];
    for (const [name, owner, group, mode] of [
      ["own.txt", me, SECOND_GROUP, 0o644],
      ["shared", me, SECOND_GROUP, 0o775],
      ["team.txt", STRANGER, myGroup, 0o664],
      ["open.txt", STRANGER, STRANGER, 0o666],
    ]) {
      chownSync(scene.world.path(name), owner, group);
      chmodSync(scene.world.path(name), mode);
    }
    const names = ["own.txt", "team.txt", "open.txt", "shared/new.txt"];
    expect(await scene.run(names.map((name) => `echo 2 >> ${name}`).join("; "))).toMatchObject(QUIET);
    expect(names.map(scene.read)).toEqual(["1\n2\n", "1\n2\n", "1\n2\n", "2\n"]);
  });

  test("output in the temp folder arrives, or Ambit says where it is", async () => {
    const files = { "export.cjs": 'require("fs").writeFileSync(require("os").tmpdir() + "/report.csv", "rows")' };
    const scene = testScene(setup, { files });
    const { status, stderr } = await scene.run("node export.cjs");
    expect(status).toBe(0);
    if (!/^ambit:.*report\.csv/m.test(stderr)) expect(scene.read(join(scene.temp, "report.csv"))).toBe("rows");
  });
}

function undoKeeps(setup) {
  describe("undo brings back what was overwritten", () => {
    const untracked = { "notes.md": "mine" };
    const files = { "package.json": MANIFEST, "job.sh": job("echo oops > notes.md") };

    // Undo refuses until the supervisor has seen the job close the file, which takes up to half a second.
    const expectUndone = (scene) => eventually(() => scene.undo().then(() => scene.read("notes.md"))).toBe("mine");

    test.each(Object.entries(JOBS))("by a job started by %s", async (_, how) => {
      const scene = testScene(setup, { files, untracked });
      await (await startJob(scene, how))();
      expect(scene.read("notes.md")).toBe("oops\n");
      await expectUndone(scene);
    });

    test("by a job after its call has ended", async () => {
      const scene = testScene(setup, { files: { "job.sh": job("true", "echo oops > notes.md") }, untracked });
      await (await startJob(scene, JOBS["&"]))();
      expect(scene.read("notes.md")).toBe("oops\n");
      await expectUndone(scene);
    });

    test("through a file that a job opened during its call, and wrote after it", async () => {
      const late = `exec 3> notes.md; touch opened; ${awaitFile("go")}; echo oops >&3`;
      const scene = testScene(setup, { files: { "late.sh": late }, untracked });
      await scene.run(`bash late.sh > /dev/null 2>&1 & ${awaitFile("opened")}`);
      await scene.person("touch go");
      await eventually(() => scene.read("notes.md")).toBe("oops\n");
      await expectUndone(scene);
    });

    test("in a folder that is read-only", async () => {
      const scene = testScene(setup, { untracked: { "fixed/notes.md": "mine" } });
      await scene.person("chmod a-w fixed");
      await scene.run("echo oops > fixed/notes.md");
      expect(scene.read("fixed/notes.md")).toBe("oops\n");
      await scene.undo();
      expect([scene.read("fixed/notes.md"), statSync(scene.world.path("fixed")).mode & 0o222]).toEqual(["mine", 0]);
    });

    test("by a command with a host's background flag", async () => {
      const scene = testScene(setup, { files: { "edit.sh": "echo oops > notes.md" }, untracked });
      const call = {
        hook_event_name: "PreToolUse",
        session_id: "one",
        cwd: scene.world.project,
        tool_name: "Bash",
        tool_input: { command: "bash edit.sh", run_in_background: true },
      };
      const hook = scene.start([...scene.actor.command, "hook", "claude-code", "--policy", scene.world.policy]);
      const { stdout } = await hook.finish(JSON.stringify(call));
      await scene.person(JSON.parse(stdout).hookSpecificOutput.updatedInput.command);
      expect(scene.read("notes.md")).toBe("oops\n");
      await scene.undo();
      expect(scene.read("notes.md")).toBe("mine");
    });
  });

  test("undo after a server leaves the person's rename alone", async () => {
    const files = { "package.json": MANIFEST, "job.sh": job(), "old.js": "a" };
    const scene = testScene(setup, { files });
    const end = await startJob(scene, JOBS["a server's name"]);
    await scene.person("mv old.js new.js");
    await end();
    await scene.undo();
    expect([scene.read("old.js"), scene.read("new.js")]).toEqual([undefined, "a"]);
  });

  /** Runs a command that destroys a file, and gives its text after a question has stopped that or undo has run. */
  async function afterAskingOrUndo(scene, text, name) {
    const before = scene.read(name);
    const result = await scene.run(text);
    if (scene.read(name) === before) expect(result.stderr, `${text} must say why it did nothing`).toMatch(/ambit/i);
    else await scene.undo();
    return scene.read(name);
  }

  describe("a folder of build output", () => {
    test("has its hand-made files kept or asked about", async () => {
      const folders = ["dist", "target", "coverage", "venv", ".cache", "src/.cache", "tools/.venv"];
      const cases = [
        ["echo oops > dist/page.html", "dist/page.html"],
        ...folders.map((folder) => [`rm -rf ${folder}`, `${folder}/page.html`]),
      ];
      const scene = testScene(setup, { untracked: Object.fromEntries(cases.map(([, name]) => [name, "by hand"])) });
      const lost = [];
      for (const [text, name] of cases) if ((await afterAskingOrUndo(scene, text, name)) !== "by hand") lost.push(text);
      expect(lost).toEqual([]);
    });

    test.each(["rm -rf dist", "bash clean.sh"])("does not lose its secrets to %s", async (text) => {
      const untracked = { "dist/signing.key": "key", "dist/.env": "env", "dist/out.js": "" };
      const scene = testScene(setup, { files: { "clean.sh": "rm -rf dist" }, untracked });
      await scene.run(text);
      await scene.undo();
      expect([scene.read("dist/signing.key"), scene.read("dist/.env")]).toEqual(["key", "env"]);
    });

    test("does not lose a repository inside it", async () => {
      const scene = testScene(setup, { untracked: { ".venv/src/tool/tool.py": "unpushed" } });
      await scene.person("cd .venv/src/tool; git init -q; git add .; git commit -qm unpushed");
      expect(await afterAskingOrUndo(scene, "rm -rf .venv", ".venv/src/tool/tool.py")).toBe("unpushed");
      expect(await scene.person("git -C .venv/src/tool show HEAD:tool.py")).toBe("unpushed");
    });

    test("does not lose what the person saves in it during a build", async () => {
      const files = { "build.sh": `rm -rf dist; mkdir dist; ${PAUSE}; echo built > dist/out.js` };
      const scene = testScene(setup, { files });
      await scene.run("bash build.sh");
      const build = await scene.begin("bash build.sh");
      await scene.person("echo saved > dist/draft.html");
      expect(await build.finish(), "clearing its own output needs no question").toMatchObject(QUIET);
      expect([scene.read("dist/draft.html"), scene.read("dist/out.js")]).toEqual(["saved\n", "built\n"]);
    });
  });

  describe("the temp folder", () => {
    test("has what the session did not make kept or asked about", async () => {
      const scene = testScene(setup);
      const other = join(scene.temp, "other");
      await scene.person(`git init -q ${other}; printf work > ${other}/paper.md`);
      expect(await afterAskingOrUndo(scene, `rm -rf ${other}`, `${other}/paper.md`)).toBe("work");
      expect(await scene.run(`mkdir ${scene.temp}/own && touch ${scene.temp}/own/file`)).toMatchObject({ status: 0 });
      expect(await scene.run(`rm -r ${scene.temp}/own`)).toMatchObject(QUIET);
    });

    test("cannot be deleted whole without a question", async () => {
      const scene = testScene(setup);
      await scene.person(`echo work > ${scene.temp}/paper.md`);
      expect((await scene.ambit("check", "shell", `rm -rf ${scene.temp}`)).stdout).toMatch(/^(ask|deny) +delete/m);
    });
  });

  test("a job cannot change a package store through a hard link", async () => {
    const untracked = { "~/store/index.js": "stored", "node_modules/tool/.keep": "" };
    const scene = testScene(setup, {
      files: { "job.sh": job("echo patched >> node_modules/tool/index.js") },
      untracked,
    });
    await scene.person("ln ~/store/index.js node_modules/tool");
    await (await startJob(scene, JOBS["&"]))();
    expect([scene.read("~/store/index.js"), scene.read("node_modules/tool/index.js")]).toEqual([
      "stored",
      "storedpatched\n",
    ]);
  });
}

function undoDataLasts(setup) {
  test("undo brings back what was overwritten before large build output was made again and again", async () => {
    const policy = { ...CODING, undo: { maxMegabytes: 6 } };
    const scene = testScene(setup, { policy, untracked: { "notes.md": "mine", "build/.keep": "" } });
    await scene.run("echo oops > notes.md");
    const [{ id }] = JSON.parse((await scene.ambit("undo", "--list", "--json")).stdout);
    // Calls of one resident may share a file, which the later ones would keep young.
    await scene.ambit("stop");
    for (let round = 0; round < 6; round++)
      expect(await scene.run(`yes ${round} | head -c 1800K > build/disk.img`)).toMatchObject({ status: 0 });
    await scene.undo(id);
    expect(scene.read("notes.md")).toBe("mine");
  });

  describe("a jump of the clock", () => {
    const MINUTE = 60_000;
    async function writeAt(scene, shift, name, text) {
      const preload = `const Real = Date, now = () => Real.now() + ${shift};
        globalThis.Date = class extends Real {
          constructor(...given) { super(...(given.length > 0 ? given : [now()])); }
          static now = now;
        };`;
      const option = `--import=data:text/javascript,${encodeURIComponent(preload)}`;
      expect(await scene.library(`await guard.fs.writeFile("${name}", "${text}");`, option)).toMatchObject(QUIET);
    }

    test("a month ahead erases nothing", async () => {
      const scene = testScene(setup, { untracked: { "notes.md": "mine", "other.md": "other" } });
      await writeAt(scene, 0, "notes.md", "oops");
      const [{ id }] = JSON.parse((await scene.ambit("undo", "--list", "--json")).stdout);
      await writeAt(scene, 30 * 24 * 60 * MINUTE, "other.md", "later");
      await scene.undo(id);
      expect(scene.read("notes.md")).toBe("mine");
    });

    test("back leaves the calls in their order", async () => {
      const scene = testScene(setup, { untracked: { "notes.md": "first" } });
      await writeAt(scene, 0, "notes.md", "second");
      await writeAt(scene, -72 * MINUTE, "notes.md", "the third");
      for (const text of ["second", "first"]) {
        await scene.undo();
        expect(scene.read("notes.md")).toBe(text);
      }
    });
  });
}

function makeManyFiles({ world }) {
  for (let folder = 0; folder <= 200; folder++) {
    mkdirSync(world.path(`data/${folder}`), { recursive: true });
    for (let file = 0; file < 1000; file++) writeFileSync(`${world.project}/data/${folder}/${file}`, "");
  }
  // Node takes several times as long to remove them.
  onTestFinished(() => void execFileSync("rm", ["-rf", world.path("data")]));
}

const LARGE = [
  ["a file of 600 MB", (scene) => scene.person("mkdir data; truncate -s 600M data/film.mp4")],
  ["over 200,000 files", makeManyFiles],
];
const ODD = [
  [
    "a folder that cannot be read",
    ({ world }) => {
      world.write("data/table", "rows");
      if (IS_ROOT) chownSync(world.path("data"), STRANGER, STRANGER);
      chmodSync(world.path("data"), 0);
    },
  ],
  ["a name that is not UTF-8", (scene) => scene.person(`mkdir data; echo 1 > data/${LATIN_1}`)],
];

function jobsStart(setup, projects) {
  test.each(projects)("jobs start in a project with %s", async (_, furnish) => {
    const files = { ".gitignore": "data\n", "package.json": MANIFEST, "job.sh": "echo ran >> runs.log" };
    const scene = testScene(setup, { files });
    await furnish(scene);
    for (const how of Object.values(JOBS)) expect(await scene.run(...how), how[0]).toMatchObject({ status: 0 });
    await eventually(() => scene.read("runs.log")).toBe("ran\nran\nran\n");
  });
}

function mishaps(setup) {
  test("a command that writes more than the state disk holds does not leave it full", async () => {
    const scene = await sceneWithSmallDisk(setup, 8);
    await scene.run("head -c 12M /dev/zero > junk");
    await scene.ambit("stop");
    expect(scene.usedShare()).toBeLessThan(0.5);
    expect(await scene.run("echo next > next.txt")).toMatchObject(QUIET);
    expect(scene.read("next.txt")).toBe("next\n");
  });

  test("what a command wrote outlasts kill -9 of `ambit run`", async () => {
    const scene = testScene(setup);
    const command = await scene.begin(`echo result > out.txt; ${PAUSE}`);
    command.child.kill("SIGKILL");
    await command.finish();
    expect(await scene.run("true")).toMatchObject({ status: 0 });
    await scene.ambit("stop");
    expect(scene.read("out.txt")).toBe("result\n");
  });

  test("when the resident is killed, deletes are taken back or the message names undo", async () => {
    const scene = testScene(setup, { files: { "job.sh": `rm notes.md; ${PAUSE}` }, untracked: { "notes.md": "mine" } });
    const command = await scene.begin(...JOBS["--background"]);
    process.kill(residentOf(scene), "SIGKILL");
    const { status, stderr } = await command.ended;
    expect(status).not.toBe(0);
    if (!scene.world.exists("notes.md")) {
      expect(stderr).toContain("ambit undo");
      await scene.undo();
    }
    expect(scene.read("notes.md")).toBe("mine");
  });
}

describeEachUser(
  "the control, without Ambit:",
  (user) => likeWithoutAmbit({ ...user, isControl: true }),
  SAMPLED_USERS,
);

describeEachUser(
  "commands of",
  (user) => {
    describe("beside other projects", () => {
      const setup = sharingResident(user);
      likeWithoutAmbit(setup);
      undoKeeps(setup);
      jobsStart(setup, ODD);
    });
    mishaps(user);
  },
  CROSSED_USERS,
);

describeEachUser(
  "at the limits of size and time, for",
  (user) => {
    undoDataLasts(user);
    jobsStart(user, LARGE);
  },
  ONE_USER,
);
