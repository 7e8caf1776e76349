// A policy's life beside git, through the built command: where it lies, what it exempts, and the state that it leaves.
import { spawn } from "node:child_process";
import { chmodSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadPolicy } from "../src/core/config/policy-loader.ts";
import { trustPolicy } from "../src/core/config/trust.ts";
import { shellQuote } from "../src/core/model/text.ts";
import { tryLock } from "../src/core/os/lock.ts";
import { findOnPath } from "../src/core/os/programs.ts";
import { isGuarded } from "../src/doors/hosts/scope.ts";
import { Bounds } from "../src/tools/verify/bounds/bounds.ts";
import { intentOf } from "../src/tools/verify/bounds/intent.ts";
import { describeWith, hasBubblewrap, hasProgram } from "./support/needs.ts";
import { AMBIT, SECRET, testWorld } from "./support/world.ts";

const CODING = "version: 1\nextends: [coding]\n";
const BANNING = `${CODING}deny:\n  read: [private]\n`;
const outsideOf = (world) => world.path(`~/.config/ambit/projects${world.project}/ambit.yaml`);
/** No client is on this PATH, so none of the machine's own is ever started. */
const alone = (world, ...args) => world.ambit(args, { env: { PATH: world.root } });

async function verdictOn(world, op, name, folder = ".") {
  const policy = await loadPolicy({ cwd: world.path(folder), env: world.env });
  return policy.path(op, world.path(`${folder}/${name}`), false).verdict;
}

describeWith("bubblewrap", hasBubblewrap(), "confined commands", () => {
  test("git passes an untracked policy by", async () => {
    const world = testWorld({ policy: CODING, git: true });
    await world.ambit(["trust", "--yes"]);
    world.git("rm", "--cached", "ambit.yaml");
    world.git("commit", "-m", "untrack");
    for (const command of [
      "touch a && git stash -u",
      "git clean -fd",
      "git checkout -b b && touch b && git add -A && git commit -m b",
      "git checkout -",
    ])
      expect(await world.ambit(["run", "--shell", command]), command).toMatchObject({ status: 0 });
    expect([world.read("ambit.yaml"), world.git("ls-tree", "--name-only", "b")]).toEqual([CODING, "b\n"]);
  });

  test.each(["-fdX", "-fdx"])("git clean %s passes with the option that its refusal names", async (flags) => {
    const world = testWorld({ files: { ".gitignore": "build\n" }, git: true });
    await alone(world, "init", "--yes");
    world.write("build/out.js", "");
    const { stderr } = await world.ambit(["run", "--shell", `git clean ${flags}`]);
    const [, option] = /ambit\.yaml.* add `(-e \S+)` to `git clean`/.exec(stderr);
    expect(await world.ambit(["run", "--shell", `git clean ${flags} ${option}`])).toMatchObject({ status: 0 });
    expect([world.exists("ambit.yaml"), world.exists("build")]).toEqual([true, false]);
  });

  test("git add -A passes by the remedy that its refusal names, and leaves the secret out", async () => {
    const world = testWorld({ git: true });
    await alone(world, "init", "--yes");
    world.write(".env", `TOKEN=${SECRET}\n`);
    const { stderr } = await world.ambit(["run", "--shell", "git add -A"]);
    expect(stderr).toMatch(/\.env.* To keep it out of git, list it in \.gitignore\.\n$/);
    world.write(".gitignore", ".env\n");
    expect(await world.ambit(["run", "--shell", "git add -A"])).toMatchObject({ status: 0 });
    expect(world.git("ls-files")).toBe(".gitignore\n");
  });

  test("see what is exempt, and no secret beside it", async () => {
    const open = [".env.test", "fixtures/a.pem", "closed/open"];
    const hidden = [".env", "a.pem", "closed/other"];
    const files = Object.fromEntries([
      ...open.map((name) => [name, `${name}\n`]),
      ...hidden.map((name) => [name, SECRET]),
    ]);
    const world = testWorld({
      policy: "extends: [./base.yaml]\nexempt: { read: [.env.test, fixtures, closed/open] }",
      files: { ...files, "base.yaml": "extends: [coding]\ndeny: { read: [closed] }" },
    });
    await trustPolicy(world.policy, world.env);
    const code =
      "for (const name of process.argv.slice(1)) try { process.stdout.write(fs.readFileSync(name.slice(1))) } catch {}";
    const { stdout } = await world.ambit([
      "run",
      "--",
      "node",
      "-e",
      code,
      ...[...open, ...hidden].map((name) => `@${name}`),
    ]);
    expect(stdout.trim().split("\n")).toEqual(open);
  });

  test("keep their private home through a prune, until their session ends", async () => {
    const world = testWorld({ policy: CODING });
    await trustPolicy(world.policy, world.env);
    await world.ambit(["run", "--", "node", "-e", "0"]);
    const homesAfterPrune = () => world.ambit(["prune"]).then(() => readdirSync(`${world.state}/sandbox/caches`));
    expect(await homesAfterPrune()).toHaveLength(1);
    await world.ambit(["stop"]);
    expect(await homesAfterPrune()).toEqual([]);
  });

  test("a resident ends with its state folder, and leaves alone the next one's", async () => {
    const world = testWorld({ policy: CODING });
    const startResident = async () => {
      await trustPolicy(world.policy, world.env);
      await world.ambit(["run", "--", "true"]);
      return Number(world.read(`${world.state}/run/resident.pid`));
    };
    const first = await startResident();
    // Paused, so that it does not look until the folder is there again.
    process.kill(first, "SIGSTOP");
    rmSync(world.state, { recursive: true });
    const second = await startResident().finally(() => process.kill(first, "SIGCONT"));
    await vi.waitFor(() => expect(() => process.kill(first, 0)).toThrow(), { timeout: 20_000 });
    expect([world.exists(`${world.state}/run/resident.sock`), process.kill(second, 0)]).toEqual([true, true]);
  });
});

test.each(["~/.config/ambit/ambit.yaml", "~/ambit.yaml"])(
  "a branch without the policy keeps its bans, under %s",
  async (other) => {
    const world = testWorld({ policy: BANNING, files: { [other]: CODING }, git: true });
    for (const file of [world.policy, world.path(other)]) await trustPolicy(file, world.env);
    world.git("switch", "--orphan", "old");
    expect([
      world.exists("ambit.yaml"),
      await verdictOn(world, "read", "private/p"),
      await verdictOn(world, "read", "a"),
    ]).toEqual([false, "deny", "allow"]);
    expect((await alone(world, "doctor")).stdout).toMatch(/ambit.yaml is gone.*stays in force.*ambit trust --forget/);
    await world.ambit(["trust", "--forget", "--yes"]);
    expect(await verdictOn(world, "read", "private/p")).toBe("allow");
  },
);

test("init writes a lost policy back, moves it outside, and uninstall leaves the person's own text", async () => {
  const world = testWorld({ git: true });
  world.write("ambit.yaml", BANNING);
  await trustPolicy(world.policy, world.env);
  rmSync(world.policy);
  await alone(world, "init", "--yes");
  expect([world.read("ambit.yaml"), world.git("status", "--short")]).toEqual([BANNING, ""]);
  await alone(world, "init", "--outside", "--yes");
  expect([world.exists("ambit.yaml"), world.read(outsideOf(world))]).toEqual([false, BANNING]);
  expect(await verdictOn(world, "read", "private/p")).toBe("deny");
  await alone(world, "uninstall", "--yes");
  expect(world.read(outsideOf(world))).toBe(BANNING);
});

test("a policy outside governs its project and its worktrees, once trusted, and no agent can change it", async () => {
  const world = testWorld({ git: true, files: { "src/a": "", "~/ambit.yaml": CODING } });
  await trustPolicy(world.path("~/ambit.yaml"), world.env);
  await alone(world, "init", "--outside", "--yes");
  expect(world.git("status", "--short", "--ignored")).toBe("");
  world.write(outsideOf(world), `${BANNING}exempt: { read: [.env.test] }`);
  world.git("worktree", "add", "../topic");
  const verdicts = (folder) =>
    Promise.all(["private/p", ".env.test"].map((name) => verdictOn(world, "read", name, folder)));
  expect(await verdicts(".")).toEqual(["deny", "deny"]);
  await world.ambit(["trust", "--yes"], { cwd: world.path("src") });
  for (const folder of [".", "../topic"]) expect(await verdicts(folder)).toEqual(["deny", "allow"]);
  expect(await world.ambit(["check", "write", outsideOf(world)])).toMatchObject({ status: 1 });

  world.write("ambit.yaml", "deny: { read: [team] }");
  await trustPolicy(world.policy, world.env);
  expect([...(await verdicts(".")), await verdictOn(world, "read", "team")]).toEqual(["deny", "allow", "deny"]);
});

test("the hook guards a project whose policy is outside, until uninstall", async () => {
  const world = testWorld({ files: { "src/a": "" } });
  await alone(world, "init", "--outside", "--yes");
  expect(isGuarded(world.path("src"), { ...world.env, XDG_CONFIG_HOME: world.root })).toBe(true);
  // An agent could have put a helper there.
  expect(findOnPath("a", { ...world.env, PATH: world.path("src") })).toBeUndefined();
  await alone(world, "uninstall", "--yes");
  expect([isGuarded(world.project, world.env), world.exists("~/.config")]).toEqual([false, false]);
});

test("trust and check warn of a rule that can never apply", async () => {
  const world = testWorld({ policy: `${CODING}allow:\n  read: [.env.test]\n` });
  const stderr = expect.stringMatching(/^warning: allow.read .env.test .*exempt: { read: \[.env.test\] }/);
  expect(await world.ambit(["trust", "--yes"])).toMatchObject({ status: 0, stderr });
  expect(await world.ambit(["check", "read", "a"])).toMatchObject({ status: 0, stderr });
});

test("diff names each exemption, and verify expects what it opens", async () => {
  const exempt = "exempt:\n  read: [.env.test, fixtures, 'keys/*']\n  shell: [git push origin]\n";
  const world = testWorld({ policy: CODING + exempt, files: { "old.yaml": CODING, "fixtures/a": "" } });
  const { wider, narrower } = JSON.parse((await world.ambit(["diff", "old.yaml", "ambit.yaml", "--json"])).stdout);
  const names = [".env.test (ambit.yaml:4)", "fixtures (ambit.yaml:4)", "keys/* (ambit.yaml:4)"].map(
    (name) => `exempt.read ${name} applies`,
  );
  expect([wider.map(({ what }) => what).sort(), narrower]).toEqual([
    [...names, "exempt.shell git push origin (ambit.yaml:5) applies"],
    [],
  ]);

  const policy = await loadPolicy({ policy: world.policy, cwd: world.project, env: world.env });
  const bounds = new Bounds(intentOf(policy), policy);
  const expected = [".env.test", "fixtures/a/b.pem", "keys/a.pem", "keys/a/b.pem", ".env"].map(
    (name) => bounds.file("read", world.path(name)).verdict,
  );
  expect(expected).toEqual(["allow", "allow", "allow", "deny", "deny"]);
});

const SERVICES = { "compose.yaml": "services:\n  db: { ports: ['5433:5432'] }\n  cache: { ports: ['6380:6379'] }" };
const reachable = async (world) => {
  const policy = await loadPolicy({ cwd: world.project, env: world.env });
  return [5433, 6380].map((port) => policy.network(`localhost:${port}`).verdict);
};

test("init ends its list of changes with one line for each file", async () => {
  const world = testWorld();
  const { stdout } = await alone(world, "init", "--host", "claude-code");
  expect(stdout).toMatch(
    /\nIn short:\n {2}Create \S+ambit.yaml \(for the policy\)\n( {2}Create \S+ \(for Claude Code\)\n)+$/,
  );
});

test("init --yes shows what the project needs, and grants none of it", async () => {
  const world = testWorld({ files: SERVICES });
  expect((await alone(world, "init", "--yes")).stdout).toContain("#     - localhost:5433 # db in compose.yaml");
  expect(await reachable(world)).toEqual(["ask", "ask"]);
});

describeWith("script", hasProgram("script") && process.platform === "linux", "init at a terminal", () => {
  test("grants the lines that get a yes", async () => {
    const world = testWorld({ files: SERVICES });
    const command = ["env", `PATH=${world.root}`, process.execPath, AMBIT, "init"].map(shellQuote).join(" ");
    const child = spawn("script", ["-qec", command, "/dev/null"], { cwd: world.project, env: world.env });
    const answers = ["y", "n", "y"];
    child.stdout.on("data", (text) => text.includes("[y/N]") && child.stdin.write(`${answers.shift()}\n`));
    await new Promise((done) => child.on("close", done));
    expect(await reachable(world)).toEqual(["allow", "ask"]);
  });
});

test("doctor sizes the state folder, and prune removes only what is safe to lose and unused", async () => {
  const world = testWorld({ policy: CODING });
  await trustPolicy(world.policy, world.env);
  const at = (name) => `${world.state}/${name}`;
  const lost = ["sandbox/caches/old/closed/a", "sandbox/caches/old/lock-0", "sandbox/sessions/dead/a"];
  const kept = [
    "sandbox/caches/live/a",
    "sandbox/sessions/live/a",
    "sandbox/marked/a",
    "audit/a",
    "keys/a",
    "undo/a",
    "held/a",
  ];
  for (const name of [...lost, ...kept]) world.write(at(name), "x".repeat(50_000));
  symlinkSync(world.project, at("sandbox/caches/old/link"));
  for (const lock of ["sandbox/caches/live/lock-1", "sandbox/sessions/live.lock"]) onTestFinished(tryLock(at(lock)));
  expect((await alone(world, "doctor")).stdout).toMatch(
    / 1\d\d kB {2}package caches and private homes \(`ambit prune`/,
  );

  chmodSync(at("sandbox/caches/old/closed"), 0);
  expect(await world.ambit(["prune"])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Live sessions use"),
  });
  expect([...lost, ...kept].filter((name) => world.exists(at(name)))).toEqual(kept);
  expect(readdirSync(at("sandbox/caches"))).toEqual(["live"]);
  expect(await world.ambit(["check", "shell", "ambit prune"])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("Only a person"),
  });
});
