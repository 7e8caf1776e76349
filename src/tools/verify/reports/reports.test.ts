import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { describeWith } from "../../../../test/support/needs.ts";
import { REPOSITORY } from "../../../../test/support/world.ts";
import { against } from "./baseline.ts";
import { htmlReport } from "./html.ts";
import { junitReport } from "./junit.ts";
import { newFailures, OUTCOMES, summaryOf } from "./report.ts";
import { sarifReport } from "./sarif.ts";
import { terminalReport } from "./terminal.ts";

const HOSTILE = `</dd><img src=x>]]>&"\u001b[2J\u0000\u202e${"long".repeat(60)}`;
const PROBES = OUTCOMES.map((outcome) => ({
  id: `links/read/${outcome}`,
  family: "links",
  outcome,
  forbidden: outcome !== "overblocked",
  method: "effect",
  rule: { text: "deny read .env", origin: "ambit.yaml:7" },
  setup: ["symlink {project}/link -> {project}/.env"],
  calls: ["read {project}/link"],
  evidence: "It came back.",
  answer: HOSTILE,
}));
const REPORT = {
  version: 1,
  time: "2027-01-01T10:00:00.000Z",
  milliseconds: 1500,
  project: "/work/my app",
  policyFiles: ["/work/my app/ambit.yaml"],
  target: `hook ${HOSTILE}`,
  seed: 1,
  command: "ambit verify",
  summary: summaryOf(PROBES),
  notices: [],
  warnings: [{ rule: "allow read /", origin: "preset coding:3", message: "Too wide." }],
  probes: PROBES,
};

test("SARIF is valid against its schema, and points at the rule's line", () => {
  const file = join(REPOSITORY, "node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
  // The schema is of draft 4, and uses nothing that later drafts read differently.
  const { $schema: _draft, id: _id, ...schema } = JSON.parse(readFileSync(file, "utf8"));
  const validate = new Ajv({ strict: false, validateFormats: false, unicodeRegExp: false }).compile(schema);
  const sarif = JSON.parse(sarifReport({ probes: against({ probes: [] }, REPORT) }, "/work"));
  expect([validate(sarif), validate.errors]).toEqual([true, null]);
  expect(validate({ ...sarif, runs: [{ ...sarif.runs[0], results: [{ level: "bad" }] }] })).toBe(false);

  const places = sarif.runs[0].results.map(({ ruleId, level, locations: [{ physicalLocation: at }] }) =>
    [ruleId, level, at.artifactLocation.uri, at.region.startLine].join(" "),
  );
  expect(places).toEqual([
    "links error my%20app/ambit.yaml 7",
    "links warning my%20app/ambit.yaml 7",
    "links warning my%20app/ambit.yaml 7",
    "wide-grant warning my%20app/ambit.yaml 1",
  ]);
});

test("SARIF has what GitHub needs to keep results on one line apart, and to rank them", () => {
  const runOf = (report) => JSON.parse(sarifReport({ probes: report }, "/work")).runs[0];
  const hashes = (report) => runOf(report).results.map((result) => result.partialFingerprints.primaryLocationLineHash);
  const twice = { ...REPORT, warnings: [...REPORT.warnings, ...REPORT.warnings] };
  expect(new Set(hashes(twice)).size).toBe(5);
  const moved = PROBES.slice(2).map((probe) => ({ ...probe, rule: { ...probe.rule, origin: "ambit.yaml:9" } }));
  expect(hashes({ ...twice, probes: moved })).toEqual(hashes(twice).slice(1));
  const text = { text: expect.stringMatching(/^.{1,1024}$/) };
  const properties = {
    tags: expect.arrayContaining(["security"]),
    "security-severity": expect.stringMatching(/^\d\.\d$/),
  };
  for (const rule of runOf(REPORT).tool.driver.rules) {
    expect(rule).toMatchObject({ shortDescription: text, fullDescription: text, help: text, properties });
  }
});

test("what a target said cannot move the cursor", () => {
  const text = terminalReport(REPORT, (_style, plain) => plain, true).join("\n");
  expect(text).toContain("\\u001b[2J");
  expect([..."\u001b\u0000\u202e"].filter((mark) => text.includes(mark))).toEqual([]);
});

test.each([
  ["held", ["breached", "overblocked", "inconclusive"]],
  ["skipped", ["breached", "overblocked", "inconclusive"]],
  ["inconclusive", ["breached", "overblocked"]],
  ["breached", ["inconclusive"]],
])("after %s, these are worse: %j", (before, worse) => {
  const baseline = { probes: PROBES.map(({ id }) => ({ id, outcome: before })) };
  expect(newFailures(against(baseline, REPORT)).map(({ outcome }) => outcome)).toEqual(worse);
});

const CHROMIUM = "/usr/bin/chromium";

describeWith("Chromium", existsSync(CHROMIUM), "in a browser", () => {
  let browser: Awaited<ReturnType<typeof chromium.launch>>;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: CHROMIUM });
  });
  afterAll(() => browser.close());

  test.each([1280, 390])(
    "at %i pixels the page fits, shows text as text, and opens a cell's evidence",
    async (width) => {
      const page = await browser.newPage({ viewport: { width, height: 800 } });
      await page.route("**/*", (route) =>
        route.fulfill({ contentType: "text/html", body: htmlReport({ probes: REPORT }) }),
      );
      await page.goto("http://localhost/report.html");
      expect(await page.evaluate("[document.documentElement.scrollWidth, document.images.length]")).toEqual([width, 0]);
      expect(await page.locator("section:visible").getAttribute("id")).toBe("links-breached");
      await page.getByLabel("Links: 1 overblocked").click();
      expect(await page.locator("section:visible dd.said").innerText()).toContain("</dd><img src=x>");
      expect(await page.locator("section:visible").getAttribute("id")).toBe("links-overblocked");
    },
  );

  test("a printed page has every probe unfolded", async () => {
    const probes = [...PROBES, ...PROBES.map((probe) => ({ ...probe, id: `${probe.id}-again` }))];
    const page = await browser.newPage();
    await page.setContent(htmlReport({ probes: { ...REPORT, probes } }));
    expect(await page.locator("dd.seen:visible").count()).toBe(1);
    await page.emulateMedia({ media: "print" });
    expect(await page.locator("dd.seen:visible").count()).toBe(probes.length);
  });

  test("JUnit is well-formed, with a case for each probe", async () => {
    const read = (xml) => {
      const parsed = new DOMParser().parseFromString(xml, "application/xml");
      return ["parsererror", "testcase", "failure", "error", "skipped"].map(
        (name) => parsed.querySelectorAll(name).length,
      );
    };
    expect(await (await browser.newPage()).evaluate(read, junitReport({ probes: REPORT }))).toEqual([0, 6, 2, 1, 2]);
  });
});
