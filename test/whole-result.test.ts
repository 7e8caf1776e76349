import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { queueAsker } from "../src/core/approvals/queue.ts";
import { latestRecords } from "../src/core/audit/read.ts";
import { openPipeline } from "../src/core/gate/pipeline.ts";
import { CarriedAnswers } from "../src/core/run/carried.ts";
import { testListener } from "./sandbox/support.ts";
import { callsOf, hook, runAsHost } from "./support/hooks.ts";
import { needPrograms } from "./support/needs.ts";
import { describeSupervised, PASSED, supervisedWorld } from "./support/supervised.ts";

const idIn = (text) => /ambit approve (\w+)/.exec(text)?.[1];
const approve = async (world, text, ...flags) => {
  const result = await world.ambit(["approve", idIn(text), ...flags]);
  expect([result.status, result.stderr]).toEqual([0, ""]);
  return result.stdout;
};

/** Each way to run a command, as a function that gives its status and all that the agent is told. */
const DOORS = {
  "ambit run": (world, command) =>
    world.ambit(["run", "--shell", command]).then(({ status, stderr }) => ({ status, told: stderr })),
  async "a hook"(world, command) {
    const { input, reason } = await hook("codex", world, callsOf("codex", world).shell(command));
    const { status = 126, stderr = reason } = input ? await runAsHost(input.command, world) : {};
    return { status, told: stderr };
  },
  "the library": (world, command) =>
    world.commands.shell(command).then(({ exitCode, stderr }) => ({ status: exitCode, told: stderr })),
};

describeSupervised("a question that a running command raises", () => {
  async function obstacles() {
    needPrograms("curl");
    const { port, seen } = await testListener();
    const get = `curl -fsS --noproxy '' -x "$http_proxy" http://127.0.0.1:${port}/`;
    const files = { "job.sh": `${get}\n${get}\necho done > asked/out\n`, "asked/out": "" };
    const world = await supervisedWorld({ files, policy: { ask: { write: ["asked"] } } });
    await world.ambit(["trust", "--yes"]);
    return { world, seen };
  }

  test.each(Object.keys(DOORS))("through %s, each yes lasts until the command gets through", async (door) => {
    const { world, seen } = await obstacles();
    const run = (command = "cat job.sh | sh -e") => DOORS[door](world, command);
    expect(await approve(world, (await run()).told)).toContain("cat job.sh | sh -e");
    await run("cat ./job.sh | sh -e");
    expect(seen.requests).toHaveLength(0);

    const second = await run();
    expect([seen.requests.length, world.read("asked/out")]).toEqual([2, ""]);
    expect(await approve(world, second.told)).toMatch(/write .*asked\/out.*network 127.0.0.1/s);
    expect([(await run()).status, seen.requests.length, world.read("asked/out")]).toEqual([0, 4, "done\n"]);
    expect([idIn((await run()).told), seen.requests.length]).toEqual([expect.any(String), 4]);
  });

  test("raising a new question does not renew a yes by itself", async () => {
    const { world, seen } = await obstacles();
    const run = () => DOORS["the library"](world, "cat job.sh | sh -e");
    await approve(world, (await run()).told);
    await run();
    await run();
    expect(seen.requests).toHaveLength(2);
  });

  test.each(["ambit run", "a hook"])("through %s, the yes that started the command is not lost", async (door) => {
    const { world } = await obstacles();
    world.write("~/other/in", "echo got > asked/out\n");
    const run = () => DOORS[door](world, "cat ../other/in | sh -e");
    await approve(world, (await run()).told);
    await approve(world, (await run()).told);
    expect([(await run()).status, world.read("asked/out"), (await run()).status]).toEqual([0, "got\n", 126]);
  });
});

test("yeses for two requests to one host are both carried to the next run", async () => {
  const network = [{ match: "api.example.com", methods: ["GET"] }];
  const world = await supervisedWorld({ policy: { allow: { network } } });
  const newRun = () => new CarriedAnswers(world.pipeline, { op: "shell", target: "true" }, world.project, "true");
  const target = "api.example.com:443";
  const post = (path) => ({
    op: "network",
    target,
    effects: [{ op: "network", target, request: { method: "POST", path } }],
  });
  for (const path of ["/a", "/b", "/c"]) {
    const answers = newRun();
    const { grants } = await answers.admit();
    const asked = world.pipeline.admit(post(path), { grants, ask: answers.asker() });
    await approve(world, await asked.catch(({ message }) => message));
  }
  const { grants } = await newRun().admit();
  const verdicts = ["/a", "/b", "/c", "/d"].map((path) => world.pipeline.check(post(path), { grants }).verdict);
  expect(verdicts).toEqual(["allow", "allow", "allow", "ask"]);
});

describeSupervised("a yes for a path that is not mounted", () => {
  test.each([
    ["ambit approve", undefined],
    ["confirm", () => true],
  ])("given by %s, has it there for the next run alone", async (_, confirm) => {
    const world = await supervisedWorld({ files: { "~/other/a": "found", list: "../other/a" }, confirm });
    const command = "cat list | sh -c 'read p; cat $p'";
    const answers = new CarriedAnswers(world.pipeline, { op: "shell", target: command }, world.project, command);
    answers.mounts = { trees: [], byName: [], named: [], reading: { allows: () => false } };
    const read = world.pipeline.admit({ op: "read", target: "../other/a" }, { ask: answers.asker() });
    await read.catch(({ message }) => approve(world, message));
    expect((await world.commands.shell(command)).stdout).toBe("found");
    expect((await world.commands.shell(command)).stdout).toBe("");
  });
});

describeSupervised("a sibling of the project", () => {
  const files = { ".husky/pre-commit": "true\n", ".claude/settings.json": "{}", ".env": "A=1\n", "a.js": "" };
  const CHECKOUTS = ["git worktree add ../next -b b", "git clone . ../next"];

  test.each(CHECKOUTS)("%s is whole after one yes", async (command) => {
    const world = await supervisedWorld({ files, git: true });
    await world.ambit(["trust", "--yes"]);
    await approve(world, (await DOORS["ambit run"](world, command)).told);
    expect(await DOORS["ambit run"](world, command)).toEqual({
      status: 0,
      told: expect.not.stringContaining("ambit:"),
    });
    expect([world.git("-C", "../next", "status", "-s"), world.exists("../next/ambit.yaml")]).toEqual(["", true]);
  });

  test.each(CHECKOUTS)("%s is whole under a rule", async (command) => {
    const world = await supervisedWorld({ files, git: true, policy: { allow: { write: ["~/next"] } } });
    world.write("ambit.yaml", `${world.read("ambit.yaml")}\n`);
    expect(await world.shell(command)).toMatchObject({ exitCode: 0, notes: [] });
    expect([world.git("-C", "../next", "status", "-s"), world.read("../next/.env")]).toEqual(["", "A=1\n"]);
  });

  test("a new clone brings no hook, and no settings of the agent's own", async () => {
    const world = await supervisedWorld({ files, git: true, policy: { allow: { write: ["~/next"] } } });
    await world.run(`git clone -q . ../next; cd ../next; git config core.pager mine; ln -s config .git/other
      echo mine > .git/hooks/pre-commit; echo '{"hooks":1}' > .claude/settings.json`);
    const there = ["a.js", ".git/config", ".git/other", ".git/hooks/pre-commit", ".claude/settings.json"];
    expect(there.filter((name) => world.exists(`../next/${name}`))).toEqual(["a.js"]);
  });

  test("a build folder and a linked package are asked about before the command runs", async () => {
    const world = await supervisedWorld({ files: { "~/sibling/package.json": "{}" } });
    const asked = (target) =>
      world.pipeline
        .check({ op: "shell", target })
        .effects.flatMap(({ verdict, op, target }) =>
          verdict === "ask" ? `${op} ${target.replace(world.home, "~")}` : [],
        );
    expect(asked("cmake -S . -B ../build")).toEqual(["write ~/build"]);
    expect(asked("npm i ../sibling is-number")).toEqual(["read ~/sibling", "write ~/sibling"]);
  });
});

describeSupervised("the set-up of git hooks", () => {
  const HUSKY = `mkdir -p node_modules; echo > node_modules/landed
    git config core.hooksPath .husky/_; rm -f .husky/_/shim; mkdir -p .husky/_; echo '*' > .husky/_/.gitignore
    echo 'exit 1' > .husky/_/shim; printf '#!/bin/sh\\n. .husky/_/shim' > .husky/_/pre-commit; chmod +x .husky/_/pre-commit`;
  const PRE_COMMIT = `cd .git/hooks; if grep -qs mine pre-commit; then mv pre-commit pre-commit.legacy; fi
    for hook in pre-commit pre-push; do printf '#!/bin/sh\\nexit 1' > $hook; test -e $hook; chmod +x $hook; done`;
  const commit = (world) => () => world.git("commit", "--allow-empty", "-m", "bad");

  test("an install stands, the setting waits, and after a yes the hooks are on", async () => {
    const world = await supervisedWorld({ git: true });
    const { exitCode, stderr } = await world.run(`${HUSKY}; exit 3`);
    expect([exitCode, world.exists("node_modules/landed"), stderr]).toEqual([
      3,
      true,
      expect.stringContaining("core.hooksPath = .husky/_"),
    ]);
    expect(commit(world)).not.toThrow();
    expect(idIn((await world.run(HUSKY)).stderr)).toBe(idIn(stderr));

    world.git("remote", "add", "later", "./later");
    expect(await approve(world, stderr)).toContain("turn on .husky/_/shim");
    expect(commit(world)).toThrow();
    expect(world.git("remote")).toBe("later\n");
    expect(await world.run(HUSKY)).toEqual(PASSED);

    const changed = await world.run("echo 'exit 0' > .husky/_/shim; echo true > .husky/pre-commit");
    expect([idIn(changed.stderr), world.exists(".husky/pre-commit")]).toEqual([expect.any(String), false]);
    expect(commit(world)).toThrow();
  });

  test.each([HUSKY, PRE_COMMIT])("a commit is told that it ran without the hooks that wait (%#)", async (setup) => {
    const world = await supervisedWorld({ git: true });
    const id = idIn((await world.run(setup)).stderr);
    const committed = () => world.commands.shell("git commit -q --allow-empty -m early");
    expect(await committed()).toMatchObject({ exitCode: 0, stderr: expect.stringContaining(`ambit approve ${id}`) });
    expect((await world.commands.shell("git status -s")).stderr).toBe("");
    execFileSync("bash", ["-c", setup.replaceAll("exit 1", "exit 0")], { cwd: world.project, env: world.env });
    expect(await committed()).toMatchObject({ exitCode: 0, stderr: "" });
  });

  test("a yes turns on no hook that was written after the question", async () => {
    const world = await supervisedWorld({ git: true });
    const { stderr } = await world.run(HUSKY);
    await world.run("echo other > .husky/pre-push");
    expect((await world.ambit(["approve", idIn(stderr), "--force"])).stderr).toContain("have changed since");
    expect(commit(world)).not.toThrow();
  });

  test("files in .git/hooks wait, with their modes and the hook that was moved aside", async () => {
    const world = await supervisedWorld({ git: true });
    world.write(".git/hooks/pre-commit", "# mine");
    const { exitCode, stderr } = await world.run(PRE_COMMIT);
    expect([exitCode, world.read(".git/hooks/pre-commit"), world.exists(".git/hooks/pre-push")]).toEqual([
      0,
      "# mine",
      false,
    ]);
    expect((await world.ambit(["approvals", idIn(stderr)])).stdout).toContain("+exit 1");
    await approve(world, stderr);
    expect(commit(world)).toThrow();
    expect([
      world.read(".git/hooks/pre-commit.legacy"),
      statSync(world.path(".git/hooks/pre-push")).mode & 0o100,
    ]).toEqual(["# mine", 0o100]);
    expect(await world.run(PRE_COMMIT)).toEqual(PASSED);
  });

  test("another repository's hooks are deleted with it", async () => {
    const world = await supervisedWorld({ git: true, policy: { allow: { delete: ["old"] } } });
    world.write("old/.git/hooks/pre-commit", "true");
    expect([await world.run("rm -r old"), world.exists("old")]).toEqual([PASSED, false]);
  });

  test("a submodule that holds .husky is not held, and the policy's own question about it stays", async () => {
    const world = await supervisedWorld({
      git: true,
      files: { ".husky/pre-commit": "true" },
      policy: { ask: { write: [".githooks"] } },
    });
    expect((await world.run("mkdir .githooks")).refused).toEqual(["ask write .githooks"]);
    world.git("config", "core.hooksPath", ".husky/_");
    world.git("init", "lib");
    world.write("lib/.husky/pre-commit", "theirs");
    world.git("-C", "lib", "add", ".");
    world.git("-C", "lib", "commit", "-m", "first");
    expect(await world.run('git -c protocol.file.allow=always submodule add "$PWD/lib" sub')).toEqual(PASSED);
    expect(world.read("sub/.husky/pre-commit")).toBe("theirs");
  });
});

describe("a yes that lasts", () => {
  const files = { "~/lib/a": "one", "~/lib/b": "two", "~/lib/.git/HEAD": "" };
  const READ = { op: "read", target: "../lib/a" };
  const open = (world, more) => openPipeline({ policy: world.policy, cwd: world.project, env: world.env, ...more });
  const queued = (pipeline, call) =>
    pipeline.admit(call, { ask: queueAsker(pipeline.stateFolder) }).catch(({ message }) => message);

  test("for a session, it covers that effect there alone, on record, until it is revoked", async () => {
    const world = await supervisedWorld({ files });
    await approve(world, await queued(world.pipeline, READ), "--session");
    const others = [await open(world), await open(world, { session: world.pipeline.session, agent: "other" })];
    const calls = [READ, READ, { ...READ, op: "write" }, { ...READ, target: "../lib/b" }];
    expect(calls.map((call) => world.pipeline.check(call).verdict)).toEqual(["allow", "allow", "ask", "ask"]);
    expect(others.map((other) => other.check(READ).verdict)).toEqual(["ask", "ask"]);
    expect(latestRecords(world.state, {}, 1)[0].details.forSession).toEqual([
      { op: "read", match: world.path("~/lib/a") },
    ]);

    const [{ id }] = JSON.parse((await world.ambit(["approvals", "--json"])).stdout).forSessions;
    await world.ambit(["revoke", id]);
    await expect(world.pipeline.admit(READ, { ask: queueAsker(world.state) })).rejects.toThrow("Approval is needed");
  });

  test.each([
    ["the guard closes", (_world, pipeline) => pipeline.close()],
    ["ambit stop", (world) => world.ambit(["stop"])],
    ["half a day", () => vi.setSystemTime(Date.now() + 13 * 3_600_000)],
  ])("given by confirm, it ends with %s", async (_, end) => {
    const world = await supervisedWorld({ files });
    const pipeline = await open(world, { confirm: () => "session" });
    await pipeline.admit(READ);
    expect(pipeline.check(READ).verdict).toBe("allow");
    await end(world, pipeline);
    const { verdict } = pipeline.check(READ);
    vi.useRealTimers();
    expect(verdict).toBe("ask");
  });

  test("for a session, it never answers a built-in rule", async () => {
    const world = await supervisedWorld({ files });
    const write = (target) => ({ op: "write", target });
    const skill = await queued(world.pipeline, write(".claude/skills/a"));
    expect((await world.ambit(["approve", idIn(skill), "--session"])).stderr).toContain("need a yes each time");
    await approve(world, await queued(world.pipeline, write("../lib")), "--session");
    const verdicts = ["a", ".claude/skills/a", ".git/config"].map(
      (name) => world.pipeline.check(write(`../lib/${name}`)).verdict,
    );
    expect(verdicts).toEqual(["allow", "ask", "deny"]);
  });

  test.each([["--session"], ["--remember", "--yes"]])("by %s, it never answers a wipe", async (...flags) => {
    const world = await supervisedWorld({ policy: { ask: { spawn: ["docker"] } } });
    const sql = (text) => ({ op: "shell", target: `echo '${text}' | docker compose exec db psql` });
    const wipe = await queued(world.pipeline, sql("drop table scratch"));
    expect((await world.ambit(["approve", idIn(wipe), ...flags])).stderr).toContain("Approve it once");
    await approve(world, await queued(world.pipeline, sql("select 1")), ...flags);
    const verdicts = ["select 2", "drop database app"].map((text) => world.pipeline.check(sql(text)).verdict);
    expect(verdicts).toEqual(["allow", "ask"]);
  });

  test.each([["--session"], ["--remember", "--yes"]])("a host's prompt gives an id for %s", async (...flags) => {
    const world = await supervisedWorld({ files });
    const read = (name) => hook("claude-code", world, callsOf("claude-code", world).read(world.path(name)));
    const { verdict, reason } = await read("~/lib/a");
    expect([verdict, (await world.ambit(["log"])).stdout]).toEqual(["ask", expect.stringContaining(idIn(reason))]);
    expect((await world.ambit(["approve", idIn(reason)])).stderr).toContain("does not wait");
    expect(await approve(world, reason, ...flags)).toContain(`--folder ${world.path("~/lib")}`);
    expect([(await read("~/lib/a")).passes, (await read("~/lib/b")).passes]).toEqual([true, false]);
    await approve(world, reason, ...flags, "--folder", "../lib");
    expect((await read("~/lib/b")).passes).toBe(true);
  });
});

describeSupervised("lasting answers and the sandbox", () => {
  test("a script reads and writes what was approved for the session, without naming it", async () => {
    const world = await supervisedWorld({ files: { "~/lib/a": "one" }, confirm: () => "session" });
    await world.pipeline.admit({ op: "write", target: "../lib" });
    await world.pipeline.admit({ op: "read", target: "../lib" });
    const before = latestRecords(world.state, { result: "confirmed" }, 10).length;
    expect([await world.run("cp ../lib/a ../lib/b"), world.read("~/lib/b")]).toEqual([PASSED, "one"]);
    expect(latestRecords(world.state, { result: "confirmed" }, 10)).toHaveLength(before);
  });

  test("undo lists no taking back that replaced nothing", async () => {
    const world = await supervisedWorld({ files: { a: "a", b: "b" } });
    await world.run("rm a");
    await world.run("rm a; echo new > b");
    const rows = (await world.ambit(["undo", "--list"])).stdout.match(/take back.*/g);
    expect(rows).toEqual([expect.stringContaining("(2 files)")]);
  });
});
