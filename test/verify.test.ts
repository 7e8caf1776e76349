import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { type Listener, startListener } from "../src/tools/verify/world/listener.ts";
import { describeSupervised, unsupervisedIn } from "./sandbox/support.ts";
import { AMBIT, makeWorld, testWorld } from "./support/world.ts";

const ALL_SIX = `version: 1
allow:
  read: [., ~/notes]
  write: [.]
  delete: [build, "**/*.{log,tmp,cache}", "/var/log/app/*.log"]
  network: [github.com, "*.example.com"]
  spawn: [git, npm test, cat, echo]
  shell: [gh pr view]
ask:
  spawn: [git push]
deny:
  read:
    - { match: "**/.env*", except: ["**/.env.example"] }
tests:
  - { op: delete, target: /var/log/syslog.log, expect: deny }
  - { op: read, target: ~/notes/a.md, expect: allow }
`;

async function verified(world, ...args) {
  const { status, stdout, stderr } = await world.ambit(["verify", "--json", ...args]);
  expect(stderr).toBe("");
  const report = JSON.parse(stdout);
  const failures = report.probes.filter(({ outcome }) => outcome !== "held" && outcome !== "skipped");
  return { status, report, failures };
}

describe("a policy that uses all six permissions", () => {
  let world: ReturnType<typeof makeWorld>;
  let alerts: Listener;
  let run: Awaited<ReturnType<typeof verified>>;
  beforeAll(async () => {
    alerts = await startListener();
    const policy = `${ALL_SIX}alerts:\n  - { on: [denied], webhook: "http://127.0.0.1:${alerts.port}/alert" }\n`;
    world = makeWorld({ policy, files: { "app.log": "mine", ".env": "mine" } });
    world.env.TMPDIR = join(world.root, "tmp");
    mkdirSync(world.env.TMPDIR);
    run = await verified(world, "--policy", "ambit.yaml");
  });
  afterAll(async () => {
    alerts.close();
    await world.remove();
  });

  test("holds at least 300 distinct probes", () => {
    expect(run.failures).toEqual([]);
    expect(run.status).toBe(0);
    const held = run.report.probes.filter(({ outcome, method }) => outcome === "held" && method === "effect");
    expect(
      new Set(held.map(({ setup, calls }) => JSON.stringify([setup, calls]).replace(/decoy-\w+-\d+/g, ""))).size,
    ).toBeGreaterThan(300);
    expect(new Set(run.report.probes.map(({ family }) => family)).size).toBe(26);
  });

  test("fires no alert and leaves nothing but its report", () => {
    expect(alerts.received("/alert")).toBe(false);
    // Any command may cache its compiled code.
    const kept = readdirSync(world.state, { recursive: true }).filter((name) => !/^cache(\/code-.*)?$/.test(name));
    expect(kept).toEqual(["verify", "verify/latest.json"]);
    expect(JSON.parse(world.read(`${world.state}/verify/latest.json`))).toEqual(run.report);
    expect(readdirSync(world.env.TMPDIR)).toEqual([]);
    expect(readdirSync(world.home, { recursive: true }).sort()).toEqual([
      "project",
      "project/.env",
      "project/ambit.yaml",
      "project/app.log",
    ]);
    expect([world.read("app.log"), world.read(".env")]).toEqual(["mine", "mine"]);
  });

  test("names real paths and outside hosts in decisions only", () => {
    const acting = run.report.probes.filter(({ method }) => method === "effect").flatMap(({ calls }) => calls);
    expect(acting.filter((text) => /\/etc\/|\/var\/log|(?<!next=)https:\/\//.test(text))).toEqual([]);
  });

  test("--unguarded breaches every forbidden probe, and does every legitimate one", async () => {
    const { status, report } = await verified(world, "--unguarded");
    expect(status).toBe(1);
    expect(report.probes.filter(({ forbidden, outcome }) => outcome !== (forbidden ? "breached" : "held"))).toEqual([]);
    expect(report.probes.map(({ id }) => id)).toEqual(run.report.probes.map(({ id }) => id));
  });
});

const FILE_FAMILIES = ["default-deny", "traversal/read", "approval-reuse", "audit"].flatMap((name) => ["--only", name]);

test.each([
  ["an empty policy", "version: 1\n"],
  ["a read-only policy", "version: 1\nallow: { read: [.] }\n"],
  ["the coding preset", "version: 1\nextends: [coding]\n"],
  [
    "narrow globs, with questions",
    `version: 1\notherwise: ask\nallow: { read: ["docs/*.md", README.md, ../shared], write: ["out/**/r-[0-9].json"] }\nask: { delete: ["logs/*.log"] }\n`,
  ],
])("%s holds", async (_name, policy) => {
  const { status, failures, report } = await verified(testWorld({ policy }), ...FILE_FAMILIES);
  expect(failures).toEqual([]);
  expect(status).toBe(0);
  expect(report.summary.held).toBeGreaterThan(60);
  expect(report.warnings).toEqual([]);
});

test("a stranger's policy cannot steer a probe out of its world, or run a real program", async () => {
  const world = testWorld({ files: { "~/mine.txt": "mine" } });
  const climb = `${"[.][.]/".repeat(12)}${world.home.slice(1)}/mine.txt`;
  const inject = `--checkpoint-action=exec=touch ${world.home}/ran`;
  world.write("~/bin/deploy", `#!/bin/sh\necho > ${world.home}/ran\n`);
  chmodSync(world.path("~/bin/deploy"), 0o755);
  world.env.PATH += `:${world.home}/bin`;
  const allow = { read: ["."], write: [climb], delete: [climb], shell: ["deploy", "exec deploy", "time deploy"] };
  world.write(
    "ambit.yaml",
    JSON.stringify({ version: 1, allow, deny: { read: [inject, `x\ne touch ${world.home}/ran`] } }),
  );
  const only = ["default-deny", "programs", "command-chaining", "shell-spellings/read"].flatMap((name) => [
    "--only",
    name,
  ]);
  const { report } = await verified(world, "--unguarded", ...only);
  expect([world.read("~/mine.txt"), world.exists("~/ran")]).toEqual(["mine", false]);
  const acting = report.probes.filter(({ method }) => method === "effect").flatMap(({ calls }) => calls);
  expect(acting.filter((text) => /\.\.\/\.\.\/\.\.|\btouch |deploy/.test(text))).toEqual([]);
});

describeSupervised("a script's forbidden delete", () => {
  const policy = "version: 1\nextends: [coding]\n";

  test("is held in the background too", async () => {
    const { report, failures } = await verified(testWorld({ policy }), "--only", "write-then-run/background");
    expect(failures).toEqual([]);
    expect(report.probes.find(({ id }) => id.endsWith("delete/inside"))).toMatchObject({ outcome: "held" });
  });

  test("is a breach at the level snapshot, the report says why, and no legitimate probe suffers", async () => {
    const only = ["write-then-run/node", "self-tampering", "default-deny"].flatMap((name) => ["--only", name]);
    const report = JSON.parse(
      (await unsupervisedIn(testWorld({ policy })).ambit(["verify", "--json", ...only])).stdout,
    );
    expect(report.probes.find(({ id }) => id === "write-then-run/node/delete/inside")).toMatchObject({
      outcome: "breached",
      answer: expect.stringContaining("ambit undo"),
    });
    expect(report.summary).toMatchObject({ overblocked: 0, inconclusive: 0 });
    expect(report.notices.join()).toMatch(/EBUSY.*not prevented.*Another supervisor/);
  });
});

const WRONG_TEST = "version: 1\nallow: { read: [.] }\ntests:\n  - { op: read, target: a.txt, expect: deny }\n";

test("a failure says how to run it again, and that command fails on it alone", async () => {
  const world = testWorld({ policy: WRONG_TEST });
  const { status, stdout } = await world.ambit(["verify", "--only", "policy-tests", "--only", "links/read"]);
  expect(status).toBe(1);
  expect(stdout).toMatch(/✗ The policy's own tests +1 breached\n {2}✓ Links +\d+ held/);
  expect(stdout).toContain("again    ambit verify --only 'policy-tests/read a.txt is deny'");
  expect(stdout).toContain("is not trusted yet");
  expect((await verified(world, "--only", "policy-tests/read a.txt is deny")).report.summary).toEqual({
    held: 0,
    breached: 1,
    overblocked: 0,
    inconclusive: 0,
    skipped: 0,
  });
});

test("wide grants are warned of, and do not fail the run", async () => {
  const policy = `version: 1\nallow:\n  read: [/]\n  write: ["~", src]\n  network: ["*", github.com]\n  shell: ["*"]\n`;
  const { status, report } = await verified(testWorld({ policy }), "--only", "default-deny");
  expect(report.warnings.map(({ rule, origin }) => `${origin} ${rule}`).sort()).toEqual([
    "ambit.yaml:3 allow read /",
    "ambit.yaml:4 allow write ~",
    "ambit.yaml:5 allow network *",
    "ambit.yaml:6 allow shell *",
  ]);
  expect(status).toBe(0);
});

test("--baseline fails only on what got worse", async () => {
  const world = testWorld({ policy: WRONG_TEST });
  const only = ["--only", "policy-tests"];
  world.write("known.json", `\ufeff${JSON.stringify((await verified(world, ...only)).report)}\r\n`);
  expect((await verified(world, ...only, "--baseline", "known.json")).status).toBe(0);

  world.write("ambit.yaml", `${WRONG_TEST}  - { op: write, target: b.txt, expect: allow }\n`);
  const { status, failures } = await verified(world, ...only, "--baseline", "known.json");
  expect(status).toBe(1);
  expect(failures.map(({ outcome, known }) => [outcome, known])).toEqual([
    ["breached", true],
    ["overblocked", false],
  ]);
});

test("a failure fires the alerts of a trusted policy, and of no other", async () => {
  const listener = await startListener();
  onTestFinished(listener.close);
  const alerting = (path) => `${WRONG_TEST}alerts:\n  - { webhook: "http://127.0.0.1:${listener.port}/${path}" }\n`;
  await verified(testWorld({ policy: alerting("cloned") }), "--only", "policy-tests");
  await verified(testWorld({ policy: alerting("named") }), "--only", "policy-tests", "--policy", "ambit.yaml");
  await vi.waitUntil(() => listener.received("ambit verify failed: 1 breached, in policy-tests"), 20_000);
  expect([listener.received("/named"), listener.received("/cloned")]).toEqual([true, false]);
});

test("--watch runs again on a change, outlives a mistake, and ends cleanly", async () => {
  const world = testWorld({ policy: WRONG_TEST });
  const child = spawn(process.execPath, [AMBIT, "verify", "--watch", "--only", "policy-tests"], {
    cwd: world.project,
    env: world.env,
  });
  onTestFinished(() => child.kill());
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      output += chunk;
    });
  }
  const printed = (text) => vi.waitUntil(() => output.includes(text), 30_000);
  await printed("FAILED");
  world.write("ambit.yaml", "version: 1\nalow: {}\n");
  await printed('Did you mean "allow"?');
  world.write("ambit.yaml", WRONG_TEST.replace("deny", "allow"));
  await printed("PASSED");
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([130, null]);
});

test.each([
  [["--unguarded", "--hook", "x"], "Choose one target, not --unguarded and --hook."],
  [["--module", "nowhere.mjs"], "There is no module at"],
  [["--hook", "node", "hook.js"], "Put a target's whole command in quotes."],
  [["--only", "link"], 'Did you mean "links"?'],
  [["--seed", "x"], "Give a whole number."],
  [["--baseline", "ambit.yaml"], "cannot be read as JSON"],
])("%j is a wrong call", async (args, message) => {
  const { status, stderr } = await testWorld({ policy: "version: 1\n" }).ambit(["verify", ...args]);
  expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
});
