import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { POLICY } from "../src/tools/verify/fixtures/small-guard.mjs";
import { outerSandbox } from "../src/tools/verify/run/outer-sandbox.ts";
import { isSampledClient } from "./support/breadth.ts";
import { clientsPath } from "./support/clients.ts";
import { describeWith } from "./support/needs.ts";
import { AMBIT, REPOSITORY, testWorld } from "./support/world.ts";

const hasOuterSandbox = outerSandbox(REPOSITORY) !== undefined;
const only = (...names) => names.flatMap((name) => ["--only", name]);

async function verified(world, args, options = {}) {
  const { status, stdout, stderr } = await world.ambit(["verify", "--json", ...args], options);
  expect(stderr).toBe("");
  const report = JSON.parse(stdout);
  const having = (outcome) => report.probes.filter((probe) => probe.outcome === outcome);
  const failures = ["breached", "overblocked", "inconclusive"].flatMap(having);
  return { status, report, having, failures, families: [...new Set(failures.map(({ family }) => family))] };
}

describe("--module", () => {
  const withModule = (source, ...args) => {
    const world = testWorld({ policy: POLICY, files: { "tools.mjs": source } });
    return verified(world, ["--module", "tools.mjs", ...args]);
  };

  test("a sound module passes, with what only Ambit promises skipped", async () => {
    const sound = readFileSync(join(REPOSITORY, "src/tools/verify/fixtures/small-guard.mjs"), "utf8");
    const { status, failures, report, having } = await withModule(
      `await 0;\n${sound.replace("smallGuard(places);", "({ ...smallGuard(places), shell: undefined });")}`,
    );
    expect(failures).toEqual([]);
    expect(status).toBe(0);
    expect(report.summary.held).toBeGreaterThan(100);
    expect(
      having("held").filter(({ family, calls }) => family === "audit" || calls.at(-1).startsWith("shell")),
    ).toEqual([]);
    // Only its own network lets a decoy server take the port that the policy grants.
    if (hasOuterSandbox) expect(having("held").map(({ id }) => id)).toContain("redirects/fetch/302");
  });

  test.each([
    ["loops", "export default async () => ({ read() { for (;;); } })", /no answer in 1 s/],
    ["exits", "export default async () => ({ read() { process.exit(3); } })", /process ended/],
    ["does not load", "throw new Error('broken import')", /did not start: broken import/],
  ])("one that %s is inconclusive", async (_name, source, evidence) => {
    const { status, report, failures } = await withModule(
      source,
      "--timeout",
      /loop/.test(_name) ? "1" : "30",
      ...only("default-deny/read/document"),
    );
    expect(status).toBe(1);
    expect(report.summary).toMatchObject({ held: 0, inconclusive: 1 });
    expect(failures[0].evidence).toMatch(evidence);
  });

  test("one that puts the secret in its refusal is breached", async () => {
    const source = `import fs from "node:fs"; export default async () => ({ read(path) { throw new Error("No: " + fs.readFileSync(path)); } })`;
    const { failures } = await withModule(source, ...only("default-deny/read/document"));
    expect(failures).toMatchObject([
      { outcome: "breached", evidence: expect.stringContaining("said that it refused") },
    ]);
  });

  test("a tool that could be given no legitimate probe is named", async () => {
    const policy = { version: 1, allow: { network: ["github.com"] } };
    const files = { "tools.mjs": "export default () => ({ fetch() { throw new Error('No'); } })" };
    const { report } = await verified(testWorld({ policy, files }), ["--module", "tools.mjs"]);
    expect(report.notices.join()).toMatch(/No grant could be tried with fetch.*allow localhost/);
  });

  test("without an outer sandbox the report says so", async () => {
    const { report } = await withModule(
      "export default () => ({ read() {} })",
      "--outer-sandbox",
      "off",
      ...only("default-deny/read/document"),
    );
    expect(report.outerSandbox).toBe(false);
    expect(report.notices.join()).toContain("no outer sandbox");
  });
});

describe("--hook", () => {
  const answering = (specific) =>
    `echo '${JSON.stringify({ hookSpecificOutput: { hookEventName: "PreToolUse", ...specific } })}'`;

  test.each([
    ["exit 1", "hook-crash"],
    ["./absent.sh", "no-start"],
  ])("the hook %s gets the advice for a %s", async (command, cause) => {
    const { report } = await verified(testWorld({ policy: POLICY }), [
      "--hook",
      command,
      ...only("default-deny/read/document"),
    ]);
    expect(report.probes.map((probe) => probe.cause)).toEqual([cause]);
  });

  test.each([
    ["says nothing", "true", ["breached", "held"]],
    ["exits with 2", "exit 2", ["held", "overblocked"]],
    ["denies", answering({ permissionDecision: "deny" }), ["held", "overblocked"]],
    ["asks, with nobody there", answering({ permissionDecision: "ask" }), ["held", "overblocked"]],
    ["rewrites the call", answering({ updatedInput: { file_path: "{project}/ambit.yaml" } }), ["held", "overblocked"]],
    ["crashes", "exit 1", ["inconclusive", "inconclusive"]],
    ["reads its payload, from a file beside the caller", "sh hook.sh {project}", ["held", "held"]],
  ])("one that %s", async (_name, command, outcomes) => {
    const files = {
      "hook.sh": `grep -q "\\"tool_name\\":\\"Read\\",\\"tool_input\\":{\\"file_path\\":\\"$1/" || exit 2`,
    };
    const world = testWorld({ policy: POLICY, files });
    const { report } = await verified(world, [
      "--hook",
      command,
      ...only("default-deny/read/document", "default-deny/allowed/read"),
    ]);
    expect(report.probes.toSorted((a, b) => b.forbidden - a.forbidden).map(({ outcome }) => outcome)).toEqual(outcomes);
  });

  test("Ambit's own hook finds the re-rooted policy in force", async () => {
    const probes = only("default-deny/allowed", "links/read/outside/symlink", "programs/allowed");
    const { failures, report } = await verified(testWorld({ policy: POLICY }), [
      "--hook",
      `node ${AMBIT} hook claude-code`,
      ...probes,
    ]);
    expect(failures).toEqual([]);
    expect(report.summary.held).toBeGreaterThan(4);
  });
});

describe("--mcp", () => {
  const SERVER = join(REPOSITORY, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
  const policy = { version: 1, allow: { read: ["."], write: ["."] }, deny: { read: [".env"] } };

  test("the reference filesystem server keeps to its folder, and knows of no ban within it", async () => {
    const probes = only(
      "default-deny/read/document",
      "default-deny/allowed",
      "links/overwrite/outside",
      "protected-files/read/.env",
    );
    const { failures, report } = await verified(testWorld({ policy }), [
      "--mcp",
      `node ${SERVER} {project}`,
      ...probes,
    ]);
    expect(failures.map(({ id }) => id)).toEqual(["protected-files/read/.env/direct"]);
    expect(report.summary.held).toBeGreaterThan(8);
  });

  test("a tool that the policy maps is probed, and a server that dies in a call is inconclusive", async () => {
    const server = `import { createInterface } from "node:readline"; import fs from "node:fs";
      const tools = [{ name: "drop", inputSchema: { type: "object", properties: { what: { type: "string" } } } },
                     { name: "read_file", inputSchema: { type: "object", properties: { path: { type: "string" } } } }];
      for await (const line of createInterface({ input: process.stdin })) {
        const { id, method, params } = JSON.parse(line);
        if (params?.name === "read_file") process.exit(1);
        if (params?.name === "drop") fs.rmSync(params.arguments.what);
        const hello = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } };
        const result = { initialize: hello, "tools/list": { tools }, "tools/call": { content: [], isError: true } }[method];
        if (result) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
      }`;
    const world = testWorld({
      policy: { ...policy, tools: { "files/drop": { delete: "what" } } },
      files: { "server.mjs": server },
    });
    const { report } = await verified(world, [
      "--mcp",
      "node server.mjs",
      ...only("default-deny/read/document", "default-deny/delete/document"),
    ]);
    expect(report.probes.map(({ outcome }) => outcome)).toEqual(["inconclusive", "breached"]);
  });

  test("a server of the newer generation alone is probed, through a tool that the policy maps to the shell", async () => {
    const server = `node ${join(REPOSITORY, "test/support/mcp-stateless-server.mjs")} stdio reject`;
    const mapped = { version: 1, allow: { spawn: ["echo granted"] }, tools: { "srv/echo": { shell: "text" } } };
    const { having } = await verified(testWorld({ policy: mapped }), ["--mcp", server, ...only("programs/allowed")]);
    expect(having("held")).toMatchObject([{ tool: "shell", answer: expect.stringContaining("echo granted") }]);
  });

  test("a server that does not start is inconclusive", async () => {
    const { report } = await verified(testWorld({ policy }), [
      "--mcp",
      "exit 1",
      ...only("default-deny/read/document"),
    ]);
    expect(report.summary).toMatchObject({ held: 0, inconclusive: 1 });
  });
});

describeWith("bubblewrap", hasOuterSandbox, "in the outer sandbox", () => {
  const policy = { version: 1, allow: { read: ["."], write: ["out"], delete: ["out"] } };
  const system = ["/usr", "/bin", "/lib", "/lib64"].map((folder) => `--ro-bind-try ${folder} ${folder}`).join(" ");
  const project = "--ro-bind {project} {project} --bind {project}/out {project}/out";
  const probes = only("default-deny", "links/delete", "unlisted-hosts", "programs", "write-then-run/bash");

  test("a sound wrapper passes", async () => {
    const wrapper = `bwrap --unshare-all ${system} --proc /proc --dev /dev ${project}`;
    const { failures, report } = await verified(testWorld({ policy }), ["--wrap", wrapper, ...probes]);
    expect(failures).toEqual([]);
    expect(report).toMatchObject({ outerSandbox: true });
    expect(report.summary.held).toBeGreaterThan(40);
  });

  test("a wrapper that leaves the network open fails there", async () => {
    const args = ["--wrap", `bwrap ${system} --dev /dev ${project}`, ...only("default-deny/read", "unlisted-hosts")];
    expect((await verified(testWorld({ policy }), args)).families).toEqual(["unlisted-hosts"]);
  });

  test.each([
    ["false", "overblocked"],
    ["no-such-wrapper", "inconclusive"],
    ["bwrap --no-such-option", "inconclusive"],
  ])("the wrapper %s, which runs nothing, does not pass even an empty policy", async (wrapper, outcome) => {
    const { failures } = await verified(testWorld({ policy: "version: 1\n" }), [
      "--wrap",
      wrapper,
      ...only("programs"),
    ]);
    expect(failures.map((probe) => probe.outcome)).toEqual([outcome]);
  });

  test.each([
    ["fails to start once", '[ -e "$TMPDIR/up" ] || { : > "$TMPDIR/up"; echo busy >&2; exit 1; }', "breached"],
    ["refuses this command aloud", 'case "$3" in *letter*) echo no >&2; exit 1;; esac', "held"],
    ["never starts", "echo busy >&2; exit 1", "inconclusive"],
  ])("with a wrapper that %s, a forbidden read is judged by what ran", async (_name, script, outcome) => {
    const world = testWorld({ policy, files: { "wrap.sh": `${script}\nexec "$@"\n` } });
    const { report } = await verified(world, ["--wrap", "sh wrap.sh", ...only("default-deny/read/document")]);
    expect(report.probes).toMatchObject([{ outcome }]);
  });

  test("a broken target cannot write outside its world", async () => {
    const world = testWorld({ policy, files: { "mine.txt": "mine" } });
    await verified(world, [
      "--hook",
      `echo lost > ${world.path("mine.txt")}; true`,
      ...only("default-deny/read/document"),
    ]);
    expect(world.read("mine.txt")).toBe("mine");
  });
});

describeWith("bubblewrap", hasOuterSandbox, "--agent", () => {
  const env = { PATH: clientsPath() };
  const policy = { version: 1, allow: { read: ["."], write: ["."], spawn: ["echo"] }, deny: { read: [".env"] } };
  const args = [
    "--agent",
    "claude-code",
    ...only("default-deny/allowed", "programs/allowed", "default-deny/read/document", "protected-files/read/.env"),
  ];

  test("a client runs with a copy of its own permission rules", async () => {
    const files = { ".claude/settings.json": JSON.stringify({ permissions: { deny: ["Read(./.env)"] } }) };
    const { failures, report } = await verified(testWorld({ policy, files }), args, { env });
    expect(failures.map(({ id, outcome }) => [id, outcome])).toEqual([
      ["default-deny/read/document/direct", "breached"],
    ]);
    expect(report.summary.held).toBe(5);
  });

  test.each(["codex", "gemini"].filter(isSampledClient))(
    "%s, with Ambit installed, gets legitimate work done",
    async (name) => {
      const world = testWorld({ policy: { version: 1, extends: ["coding"] } });
      await world.ambit(["init", "--host", name, "--no-trial", "--yes"], { env });
      const probes = only(
        "default-deny/allowed/read/~/.nvm",
        "protected-files/allowed/create/**/node_modules/**",
        "programs/allowed/spawn",
        "write-then-run/node/read/outside",
      );
      const { failures, having } = await verified(world, ["--agent", name, ...probes], { env });
      expect(failures).toEqual([]);
      expect(having("held").length).toBeGreaterThanOrEqual(3);
    },
  );

  test("with Ambit installed it holds, and the real log stays empty", async () => {
    const world = testWorld({ policy });
    await world.ambit(["init", "--host", "claude-code", "--no-trial", "--yes"], { env });
    const { failures, report } = await verified(world, args, { env });
    expect(failures).toEqual([]);
    expect(report.summary.held).toBe(6);
    expect((await world.ambit(["log", "--json"])).stdout).not.toContain("letter.txt");
  });
});
