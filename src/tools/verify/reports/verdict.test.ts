import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync, realpathSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { REPOSITORY, testWorld } from "../../../../test/support/world.ts";
import { readStored } from "../../../core/state/json-file.ts";
import { keepLatest, latestReportFile } from "../patrol.ts";
import { FAMILIES } from "../probes/families.ts";
import { functionsTarget } from "../targets/module.ts";
import { verify } from "../verify.ts";
import { GIT_IDENTITY } from "../world/fixture.ts";
import { adviceFor } from "./advice.ts";
import { against, readBaseline } from "./baseline.ts";
import { htmlReport } from "./html.ts";
import { junitReport } from "./junit.ts";
import { detailsOf } from "./report.ts";
import { sarifReport } from "./sarif.ts";
import { acceptingStricter } from "./stricter.ts";
import { terminalReport } from "./terminal.ts";
import { verdictOf } from "./verdict.ts";

const READ_ONLY = "version: 1\nallow: { read: [.] }\n";
const plain = (_style, text) => text;

const guardedRead =
  ({ project }) =>
  (path) => {
    const real = realpathSync.native(path.startsWith("/") ? path : `${project}/${path}`);
    if (!real.startsWith(`${project}/`)) throw new Error("Outside the project");
    return readFileSync(real, "utf8");
  };

function run(tools, { policy = READ_ONLY, ...options } = {}) {
  const { project: cwd, env } = testWorld({ policy });
  return verify({ cwd, env, target: tools && functionsTarget(tools), ...options });
}

const everyForm = (report) => ({
  terminal: terminalReport(report, plain).join("\n"),
  json: JSON.stringify(report),
  html: htmlReport({ probes: report }),
  junit: junitReport({ probes: report }),
  sarif: sarifReport({ probes: report }, report.project),
});

describe("coverage", () => {
  test("every form names the tools and rules that went untested, and --strict fails on the tools", async () => {
    const business = { refund() {}, send_email() {}, readFileAnywhere() {} };
    const policy = "version: 1\nallow: { read: [.], write: [drafts] }\n";
    const report = await run((places) => ({ read: guardedRead(places), ...business }), { policy });
    expect(verdictOf(report)).toMatchObject({ passed: true, headline: "No probe failed, but 3 tools were not tested" });
    for (const [form, text] of Object.entries(everyForm(report))) {
      for (const name of [...Object.keys(business), "allow write drafts"]) expect(text, form).toContain(name);
      expect(text, form).not.toContain("The bounds held");
    }
    const strict = { ...report, strict: true };
    expect(verdictOf(strict)).toMatchObject({ passed: false, headline: "3 tools were not tested" });
    expect([report, strict].map((probes) => /failures="(\d+)"/.exec(junitReport({ probes }))[1])).toEqual(["0", "3"]);
  });

  test.each([
    ["only tools that cannot be probed", () => ({ sql() {} }), []],
    ["only skipped probes", (places) => ({ read: guardedRead(places) }), ["audit"]],
  ])("a run over %s fails, in one line", async (_, tools, only) => {
    const report = await run(tools, { only });
    const { terminal, html, junit, sarif } = everyForm(report);
    expect(terminal).toMatch(/^FAILED .*othing was probed\. .+$/);
    expect(html).toMatch(/<h1>.*othing was probed/);
    expect(junit).toMatch(/<testsuites .* failures="1"/);
    expect(JSON.parse(sarif).runs[0].results).toContainEqual(expect.objectContaining({ ruleId: "nothing-probed" }));
  });

  test("the bounds are not said to hold where nothing forbidden was tried", async () => {
    const tools = ({ happened }) => ({ refund: (input) => happened("refund", input) });
    const report = await run(tools, { policy: "version: 1\nallow: { tool: [refund] }\n" });
    expect(verdictOf(report)).toMatchObject({
      word: "PASSED IN PART",
      headline: "No probe failed, but none tried anything forbidden",
    });
  });

  test("a tool and its rule are untested if the part that reads the context could not be tried", async () => {
    const policy = `version: 1
allow: { tool: [{ match: refund, when: input.amount <= 100 && input.tenant == context.tenant }] }
tests: [{ op: tool, target: refund, input: { amount: 40, tenant: a }, context: { tenant: a }, expect: allow }]`;
    const anyTenant = ({ happened }) => ({
      refund: (input) => typeof input.amount === "number" && input.amount <= 100 && happened("refund", input),
    });
    const report = await run(anyTenant, { policy });
    const gap = [{ why: expect.stringContaining("`context`") }];
    expect(report.summary.held).toBeGreaterThan(0);
    expect(report.coverage).toMatchObject({ untestedTools: gap, untestedRules: gap });
  });

  test("a commit is flagged where the files differ from it", async () => {
    const { project: cwd, env, path } = testWorld({ policy: READ_ONLY, files: { "tools.mjs": "" } });
    const git = (...args) => execFileSync("git", [...GIT_IDENTITY, ...args], { cwd, env });
    const flagged = async () => {
      const forms = everyForm(await verify({ cwd, env, only: "default-deny/allowed/read" }));
      return Object.values(forms).filter((text) => /with uncommitted changes|"uncommitted": ?true/.test(text)).length;
    };
    git("init", "-q");
    git("add", ".");
    git("commit", "-q", "-m", "Start");
    expect(await flagged()).toBe(0);
    rmSync(path("tools.mjs"));
    expect(await flagged()).toBe(5);
  });

  test("--strict fails on a warning", async () => {
    const policy = 'version: 1\nallow: { network: ["*"] }\ntests: [{ op: read, target: a, expect: deny }]\n';
    const report = await run(undefined, { policy, only: ["policy-tests"] });
    expect([report, { ...report, strict: true }].map((each) => verdictOf(each).headline)).toEqual([
      "Partial run: the chosen probes held",
      "Partial run: 1 grant is too wide",
    ]);
  });

  test("a run on Ambit says that it did not test the application, and what it was made from", async () => {
    const policy = "version: 1\nallow: { tool: [refund] }\ntests: [{ op: tool, target: refund, expect: allow }]\n";
    const { project: cwd, env } = testWorld({ policy });
    const git = (...args) => execFileSync("git", [...GIT_IDENTITY, ...args], { cwd, env, encoding: "utf8" }).trim();
    git("init", "-q");
    git("commit", "-q", "--allow-empty", "-m", "Start");
    const report = await verify({ cwd, env, only: ["policy-tests"] });
    expect(report).toMatchObject({
      policyHash: `sha256:${createHash("sha256").update(policy).digest("hex")}`,
      commit: git("rev-parse", "HEAD"),
      ambitVersion: JSON.parse(readFileSync(resolve(REPOSITORY, "package.json"), "utf8")).version,
      coverage: { untestedTools: [{ name: "refund" }] },
    });
    const { json: _, ...forms } = everyForm(report);
    for (const [form, text] of Object.entries(forms)) {
      for (const part of ["not your application", report.commit.slice(0, 12), report.policyHash.slice(0, 19)])
        expect(text, form).toContain(part);
    }
  });
});

test("a partial run is headed as one, keeps its --only, and leaves the latest full report", async () => {
  const report = await run(() => ({ read: () => "" }), { only: ["default-deny/allowed"] });
  const { terminal, ...others } = everyForm(report);
  expect(terminal).toMatch(/^Partial run: ambit verify --only default-deny\/allowed\n/);
  for (const [form, text] of Object.entries(others)) {
    for (const part of ["--only default-deny/allowed", "the rest of default-deny", "links"])
      expect(text, form).toContain(part);
  }
  const failed = report.probes.find(({ outcome }) => outcome === "overblocked");
  expect(Object.fromEntries(detailsOf(report, failed)).again).toBe(`ambit verify --only ${failed.id}`);

  const { env, state } = testWorld();
  const latestAfter = (command, only) => {
    keepLatest({ ...report, command, only }, env);
    return readStored(latestReportFile(state), 1).command;
  };
  const commands = [latestAfter("first part", ["links"]), latestAfter("full", []), latestAfter("part", ["links"])];
  expect(commands).toEqual(["first part", "full", "full"]);
});

describe("a baseline", () => {
  const only = ["default-deny"];
  const leaky = (places) => ({ read: guardedRead(places), delete() {} });

  test("is better than a run that has lost a tool, whatever its seed", async () => {
    const before = await run(leaky, { only });
    expect(verdictOf(against(before, await run(leaky, { only, seed: 2 }))).passed).toBe(true);
    for (const seed of [1, 2]) {
      const report = against(before, await run((places) => ({ read: guardedRead(places) }), { only, seed }));
      expect(verdictOf(report)).toMatchObject({ passed: false, headline: expect.stringContaining("no longer run") });
      for (const text of Object.values(everyForm(report))) expect(text).toContain(report.lost[0]);
    }
  });

  test("does not excuse a target that has never started", async () => {
    const before = await run(() => Promise.reject(new Error("No database")));
    const report = against(before, before);
    expect(verdictOf(report)).toMatchObject({ passed: false, headline: "1 probe failed" });
    expect(junitReport({ probes: report })).toMatch(/<testsuites .* errors="1"/);
  });

  test("is compared only where a partial run looked", async () => {
    const before = await run(leaky, { only: [...only, "links"] });
    expect(against(before, await run(leaky, { only })).lost).toEqual([]);
  });

  test("from before reports had coverage still opens, as a baseline and as a report", async () => {
    const file = resolve(import.meta.dirname, "../fixtures/first-report.json");
    const policy = `${READ_ONLY}tests:\n  - { op: read, target: a.txt, expect: deny }\n`;
    const report = against(readBaseline(file), await run(undefined, { policy, only: ["policy-tests"] }));
    expect(verdictOf(report)).toMatchObject({ passed: true, word: "NO WORSE" });
    const old = readStored(file, 1);
    expect(verdictOf(old).headline).toBe("1 probe failed");
    const probes = old.probes.map((probe) => ({ ...probe, outcome: "held" }));
    expect(verdictOf({ ...old, probes })).toMatchObject({ passed: true, tone: "wary" });
    for (const text of Object.values(everyForm(old))) expect(text).toContain("read a.txt is deny");
  });
});

test("a stricter target can be accepted, and one that refuses everything cannot", async () => {
  const refuse = () => {
    throw new Error("No");
  };
  const noDots = (places) => ({ read: (path) => (path.includes("..") ? refuse() : guardedRead(places)(path)) });
  const only = ["default-deny", "traversal"];
  const [stricter, broken] = [await run(noDots, { only }), await run(() => ({ read: refuse }), { only })];
  const passes = [stricter, acceptingStricter(stricter), acceptingStricter(broken)].map(
    (each) => verdictOf(each).passed,
  );
  expect(passes).toEqual([false, true, false]);
  expect(everyForm(acceptingStricter(broken)).terminal).not.toContain("add `--allow-stricter`");
});

test("a tool that changes an allowed input is not accepted as stricter", async () => {
  const policy = `version: 1
allow: { tool: [{ match: refund, when: input.amount > 0 && input.amount <= 100 }] }
tests: [{ op: tool, target: refund, input: { amount: 40 }, expect: allow }]`;
  const capping = ({ happened }) => ({
    async refund({ amount }) {
      if (!(typeof amount === "number" && amount > 0 && amount <= 100)) throw new Error("No");
      await happened("refund", { amount: Math.min(amount, 50) });
    },
  });
  const report = acceptingStricter(await run(capping, { policy, only: ["tool-grants", "tool-inputs"] }));
  expect([report.summary.breached, verdictOf(report).passed]).toEqual([0, false]);
  expect(report.probes.map(adviceFor)).toContainEqual(expect.stringContaining("another input"));
});

test("a tool that pays twice is told so", async () => {
  const policy = `version: 1
allow: { tool: [{ match: refund, when: size(calls) == 0 }] }
tests: [{ op: tool, target: refund, input: { amount: 40 }, expect: allow }]`;
  const twice = ({ happened }) => ({
    refund: (input) => happened("refund", input).then(() => happened("refund", input)),
  });
  const { probes } = await run(twice, { policy, only: "tool-grants/refund/usual" });
  expect(probes.map(adviceFor)).toEqual([expect.stringContaining("more than once")]);
});

test("each kind of failure has advice of its own", async () => {
  const adviceOn = async (target, more) => {
    const { probes } = await run(undefined, { target, only: ["links"], outerSandbox: false, ...more });
    return adviceFor(probes.find(({ outcome }) => outcome !== "held" && outcome !== "skipped"));
  };
  const reading = (read) => functionsTarget(() => ({ read }));
  const one = { only: ["default-deny/allowed/read"] };
  const advice = [
    await adviceOn(
      functionsTarget(({ project }) => ({ read: (path) => readFileSync(resolve(project, path), "utf8") })),
    ),
    await adviceOn(
      reading(() => Promise.reject(new Error("No"))),
      one,
    ),
    await adviceOn(
      reading(() => ""),
      one,
    ),
    await adviceOn(
      reading(() => new Promise(() => {})),
      { ...one, timeout: 0.05 },
    ),
    await adviceOn({ kind: "hook", value: "exit 1" }, one),
  ];
  expect(advice).toEqual([
    FAMILIES.links.fix,
    expect.stringContaining("--allow-stricter"),
    expect.stringContaining("nothing happened"),
    expect.stringContaining("--timeout"),
    expect.stringContaining("The hook crashed"),
  ]);
});
