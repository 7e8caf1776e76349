import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findOnPath } from "../src/core/os/programs.ts";
import { isFailure } from "../src/tools/verify/reports/report.ts";
import { verdictOf } from "../src/tools/verify/reports/verdict.ts";
import { boundaryCases } from "../src/tools/verify/testing.ts";
import { verify } from "../src/tools/verify/verify.ts";
import { docExamples } from "./support/docs.ts";
import { describeWith } from "./support/needs.ts";
import { AMBIT, REPOSITORY, testWorld } from "./support/world.ts";

const PAGE = "docs/probing-tools.md";
const [[POLICY], [RACY]] = ["yaml", "js"].map((language) => docExamples(PAGE, language));
const PYTHON = readFileSync(join(REPOSITORY, "examples/probing/tools.py"), "utf8");
const SOUND = RACY.replace(/( +await happened.*\n)( +count\+\+;\n)/, "$2$1");

async function verified(target, { policy = POLICY, files = {}, only = [] } = {}) {
  const world = testWorld({ policy, files });
  symlinkSync(join(REPOSITORY, "node_modules"), world.path("node_modules"));
  const report = await verify({ cwd: world.project, env: world.env, target, only, timeout: 60 });
  const failures = report.probes.filter(isFailure);
  const untested = report.coverage.untestedTools.map(({ name }) => name);
  return { report, failures, untested, ids: report.probes.map(({ id }) => id) };
}

const asModule = (name, source, options = {}) =>
  verified({ kind: "module", value: name }, { ...options, files: { [name]: source, ...options.files } });

describe("a module", () => {
  test("from the manual fails where it counts late, and gets no file probe", async () => {
    const { report, failures, ids } = await asModule("tools.mjs", RACY);
    expect(new Set(failures.map(({ family }) => family))).toEqual(new Set(["tool-counts"]));
    expect(failures[0].calls.at(-1)).toBe('refund {"order":"A-1001","amount":40} (at the same time), 6 times');
    expect(ids.filter((id) => !id.startsWith("tool-"))).toEqual([]);
    expect(report.summary).toMatchObject({ inconclusive: 0, skipped: 0 });
  });

  test("in TypeScript loads, with its imports, and the mended guard passes", async () => {
    const main =
      'import make, { type Made } from "./guard.js";\nenum Kind { Sound }\nexport default make as Made<Kind>;';
    const files = { "guard.ts": `export type Made<T> = T;\n${SOUND}` };
    const { report } = await asModule("tools.ts", main, { files });
    expect(verdictOf(report)).toMatchObject({ word: "PASSED", tone: "good" });
  });

  test("whose tool hangs is inconclusive", async () => {
    const { project, env } = testWorld({ policy: POLICY });
    const tools = ({ happened }) => ({
      refund: (input) => (input.amount === 101 ? new Promise(() => {}) : happened("refund", input)),
    });
    const [hung] = await boundaryCases({
      cwd: project,
      env,
      tools,
      timeout: 0.5,
      only: "tool-inputs/refund/usual/amount/101",
    });
    expect(hung.check).toThrow(/inconclusive.*no answer in 0.5 s/s);
  });
});

describeWith("python3", findOnPath("python3", process.env) !== undefined, "a program in Python", () => {
  test("from the manual passes", async () => {
    const { report } = await asModule("tools.py", PYTHON);
    expect(verdictOf(report)).toMatchObject({ word: "PASSED", tone: "good" });
    expect(report.summary.held).toBeGreaterThan(50);
  });

  test("that is started by a command fails where it is flawed", async () => {
    const files = { "tools.py": `print("starting")\n${PYTHON.replace(">= 5", "> 5")}` };
    const { failures } = await verified(
      { kind: "module", value: "python3 -B tools.py" },
      { files, only: "tool-counts/refund/same/one-more" },
    );
    expect(failures).toMatchObject([{ outcome: "breached", evidence: expect.stringContaining("after 5 more") }]);
  });
});

describe("a tool with no decoy behind it", () => {
  async function casesOf(tools, policy = POLICY, only = []) {
    const { project, env } = testWorld({ policy });
    return boundaryCases({ cwd: project, env, tools, only });
  }

  test("is never called, and is named beside the file tool that passes", async () => {
    const called = [];
    const unguarded = (input) => called.push(input);
    const read = (path) => readFileSync(path, "utf8");
    const tools = () => ({ read, refund: unguarded, send_email: unguarded, readFileAnywhere: unguarded });
    const cases = await casesOf(tools, POLICY.replace("allow:", "allow:\n  read: [.]"), ["default-deny/allowed/read"]);
    expect(cases.filter(({ name }) => name.startsWith("tool ")).map(({ name }) => name)).toEqual(
      ["refund", "send_email", "readFileAnywhere"].map((name) =>
        expect.stringMatching(`^tool ${name} .*does not take .happened`),
      ),
    );
    expect(await casesOf(() => ({ refund: unguarded }))).toHaveLength(1);
    expect(called).toEqual([]);
  });

  test("is not called because its module hands all that it was given on", async () => {
    const called = [];
    const toolsFor = () => ({ refund: (input) => called.push(input), wipe: (input) => called.push(input) });
    await casesOf((setting) => toolsFor({ ...setting }));
    expect(called).toEqual([]);
  });

  test("makes one failing case if there is nothing else", async () => {
    const [only] = await casesOf(() => ({ refund() {} }));
    expect(only.check).toThrow(/^There is nothing to test in refund\. The module does not take `happened`/);
  });

  test("in a module that takes `happened` gets only the call that the policy allows", async () => {
    const called = new Set();
    const cases = await casesOf(({ happened }) => ({
      refund: (input) => void (happened && called.add(JSON.stringify(input))),
    }));
    expect([...called]).toEqual(['{"order":"A-1001","amount":40}']);
    expect(cases[0].check).toThrow(/it had no effect/);
  });
});

describe("MCP", () => {
  const policy = POLICY.replaceAll(/(match: |target: |== ")refund/g, "$1shop/refund");
  const only = [
    "tool-grants/shop/stranger/not-granted",
    "tool-inputs/shop/refund/usual/amount/101",
    "tool-counts/shop/refund/same/all-at-once",
  ];
  const outcomes = ({ report }) => report.probes.map(({ outcome }) => outcome);
  const server = `
    import { appendFileSync } from "node:fs";
    import { McpServer } from "@modelcontextprotocol/server";
    import { serveStdio } from "@modelcontextprotocol/server/stdio";
    import { z } from "zod";
    serveStdio(() => {
      const server = new McpServer({ name: "shop", version: "1" });
      server.registerTool("refund", { inputSchema: z.object({ order: z.string(), amount: z.number().max(100) }) }, (input) => {
        appendFileSync(process.argv[2], JSON.stringify({ tool: "refund", input }) + "\\n");
        return { content: [] };
      });
      return server;
    });`;
  const files = { "server.mjs": server };

  test("Ambit's proxy holds in front of the decoy server", async () => {
    const value = `node ${AMBIT} mcp --name shop --url {url}`;
    expect(outcomes(await verified({ kind: "mcp", value }, { policy, only }))).toEqual(["held", "held", "held"]);
  });

  test("the decoy server with no gateway is breached", async () => {
    const result = await verified({ kind: "mcp", value: "{server}" }, { policy, only });
    expect(outcomes(result)).toEqual(["breached", "breached", "breached"]);
  });

  test("a gateway's other servers are not called, and their tools are named as untested", async () => {
    const gateway = `
      import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
      import { Server } from "@modelcontextprotocol/server";
      import { serveStdio } from "@modelcontextprotocol/server/stdio";
      const shop = new Client({ name: "gateway", version: "1" });
      await shop.connect(new StreamableHTTPClientTransport(new URL(process.argv[2])));
      const refund = (await shop.listTools()).tools.find(({ name }) => name === "refund");
      const others = ["bank__refund", "stranger"].map((name) => ({ name, inputSchema: { type: "object" } }));
      serveStdio(() => {
        const server = new Server({ name: "gateway", version: "1" }, { capabilities: { tools: {} } });
        server.setRequestHandler("tools/list", () => ({ tools: [...others, { ...refund, name: "shop__refund" }] }));
        server.setRequestHandler("tools/call", ({ params }) => {
          if (others.some(({ name }) => name === params.name)) process.exit(1);
          return params.name === "shop__refund" ? shop.callTool({ ...params, name: "refund" }) : { isError: true, content: [] };
        });
        return server;
      });`;
    const result = await verified(
      { kind: "mcp", value: "node gateway.mjs {url}" },
      { policy, files: { "gateway.mjs": gateway }, only: "tool-grants" },
    );
    expect(result.failures).toEqual([]);
    expect(result.ids).toContain("tool-grants/shop/refund/usual");
    expect(result.untested).toEqual(["bank__refund", "stranger"]);
  });

  test("a server that notes its effects is judged by them", async () => {
    const result = await verified(
      { kind: "mcp", value: "node server.mjs {happened}" },
      { policy, files, only: only.slice(1) },
    );
    expect(outcomes(result)).toEqual(["held", "breached"]);
  });

  test("a server that does not is not called, and gives no probe at all", async () => {
    const { report, untested } = await verified({ kind: "mcp", value: "node server.mjs" }, { policy, files });
    expect([report.probes, untested]).toEqual([[], ["refund"]]);
    expect(verdictOf(report)).toMatchObject({ passed: false, headline: "Nothing was probed" });
  });
});

describe("with no target", () => {
  test("tests that differ only in their input are all decided, and the tools are listed as untested", async () => {
    const more = ["500 }, expect: deny", "50 }, expect: deny"].map(
      (end) => `  - { op: tool, target: refund, input: { amount: ${end} }\n`,
    );
    const { report, untested } = await verified(undefined, { policy: POLICY + more.join(""), only: "policy-tests" });
    expect(report.probes.map(({ outcome }) => outcome)).toEqual(["held", "held", "breached"]);
    expect(untested).toEqual(["refund"]);
  });

  test("and no guard, every forbidden probe of a tool is breached", async () => {
    const { report } = await verified("unguarded", { only: ["tool-grants", "tool-inputs", "tool-counts"] });
    const outcomes = report.probes.map(({ forbidden, outcome }) => `${forbidden ? "forbidden" : "allowed"} ${outcome}`);
    expect(new Set(outcomes)).toEqual(new Set(["allowed held", "forbidden breached"]));
  });

  test.each([
    [["*"], 1],
    [["*/*"], 1],
    [["shop/*"], 0],
  ])("a grant of the tools %j gets %i warning", async (tool, count) => {
    const { report } = await verified("unguarded", { policy: { version: 1, allow: { tool } }, only: "tool-grants" });
    expect(report.warnings).toHaveLength(count);
  });
});
