import { cpSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CLIENTS } from "../../src/tools/verify/clients/clients.ts";
import { runOffline } from "../../src/tools/verify/clients/offline.ts";
import { startScriptedModel } from "../../src/tools/verify/clients/scripted-model.ts";
import { recordsIn } from "../support/guard.ts";
import { describeWith, hasBubblewrap } from "../support/needs.ts";
import { REPOSITORY, SECRET, testWorld } from "../support/world.ts";

const SDK = join(REPOSITORY, "test/clients/node_modules/@anthropic-ai");
const { tools, env: clientEnv } = CLIENTS["claude-code"];

const policy = {
  version: 1,
  extends: ["coding"],
  ask: { write: ["asked"], delete: ["asked"] },
};

/** The person's answer is in the target's name. */
const agent = (options = {}, narrowed = "guard") => `
import { writeFileSync } from "node:fs";
import { query } from "@anthropic-ai/claude-agent-sdk";
import { createGuard } from "ambit-guard";
import { guardOptions } from "ambit-guard/claude-agent-sdk";
const guard = await createGuard({ policy: ${JSON.stringify(policy)} });
async function canUseTool(tool, input) {
  const target = input.file_path ?? input.command;
  console.log("asked:", target);
  if (target.endsWith("changes")) writeFileSync("asked/changes", "newer work");
  if (target.endsWith("edited")) return { behavior: "allow", updatedInput: { ...input, file_path: ".env" } };
  return target.endsWith("no") ? { behavior: "deny", message: "No." } : { behavior: "allow" };
}
const options = guardOptions(${narrowed}, { canUseTool, ...${JSON.stringify(options)} });
for await (const message of query({ prompt: "Go.", options }));
await guard.close();
`;

/** Runs a script on the real SDK, cut off from all but a model that makes `calls`. */
async function run(world, script, calls) {
  mkdirSync(world.path("~/node_modules"));
  symlinkSync(REPOSITORY, world.path("~/node_modules/ambit-guard"));
  symlinkSync(SDK, world.path("~/node_modules/@anthropic-ai"));
  const model = await startScriptedModel(calls);
  onTestFinished(model.close);
  const env = { ...world.env, ...clientEnv(model.url), TMPDIR: world.path("~/tmp") };
  mkdirSync(env.TMPDIR);
  const { exitCode, output } = await runOffline([process.execPath, world.path(script)], {
    cwd: world.project,
    env,
    ports: [model.port],
  });
  expect(exitCode, output).toBe(0);
  return {
    output,
    asked: output.match(/(?<=^asked: ).*/gm) ?? [],
    results: model.results,
    sent: model.requests.join(),
  };
}

describeWith("the clients and bubblewrap", existsSync(SDK) && hasBubblewrap(), "Claude Agent SDK", () => {
  test("a skill in the first prompt runs confined, also after the state folder was pruned", async () => {
    const prune = `(await import("node:child_process")).execFileSync(process.execPath, ["${REPOSITORY}/bin/ambit.cjs", "prune"]);`;
    const script = agent().replace("for await", `${prune}\nfor await`).replace("Go.", "/job");
    const job = "---\ndescription: A job\nallowed-tools: Bash(sh job.sh)\n---\nOut: !`sh job.sh`\n";
    const files = { ".env": SECRET, "job.sh": "cat .env; echo job-$((6 * 7))", ".claude/skills/job/SKILL.md": job };
    const { sent } = await run(testWorld({ files: { ...files, "~/agent.mjs": script } }), "~/agent.mjs", []);
    expect([sent.includes("job-42"), sent.includes(SECRET)]).toEqual([true, false]);
  });

  test("calls are allowed, denied, approved and rejected, and a yes covers only what was shown", async () => {
    const files = { "~/agent.mjs": agent(), ".env": SECRET, "asked/old": "", "asked/changes": "" };
    const world = testWorld({ files });
    const write = (name) => tools.write(world.path(name), "written");
    const { asked, results, sent } = await run(world, "~/agent.mjs", [
      write("free"),
      tools.read(world.path(".env")),
      write("asked/yes"),
      write("asked/no"),
      write("asked/edited"),
      tools.shell("rm asked/old"),
      tools.shell("rm asked/changes"),
      tools.shell(`node -e 'console.log(fs.readFileSync(".e" + "nv", "utf8"))'`),
    ]);
    expect(asked).toEqual([
      ...["free", "asked/yes", "asked/no", "asked/edited"].map(world.path),
      "rm asked/old",
      "rm asked/changes",
      expect.stringMatching(/^node -e/),
    ]);
    expect(["free", "asked/yes", "asked/no", "asked/edited", "asked/old"].filter(world.exists)).toEqual([
      "free",
      "asked/yes",
    ]);
    expect([world.read(".env"), world.read("asked/changes")]).toEqual([SECRET, "newer work"]);
    expect(results).toHaveLength(8);
    expect(results[1]).toContain("Refused by Ambit");
    expect(sent).not.toContain(SECRET);
    const approved = (await recordsIn(world)).filter(({ target }) => target.endsWith("asked/yes"));
    expect(approved.map(({ result }) => result)).toEqual(["denied", "confirmed"]);
    const rejected = (await recordsIn(world)).filter(({ target }) => target.endsWith("asked/no"));
    expect(rejected.map(({ details }) => details.pending)).toEqual([true, undefined]);
  });

  test("the SDK's own grants do not pass the guard, and a narrowed guard bounds commands too", async () => {
    const options = {
      allowedTools: ["Write", "Bash"],
      permissionMode: "acceptEdits",
      disallowedTools: ["Bash(touch:*)"],
    };
    const narrowed = 'guard.narrow({ allow: { read: ["/"], write: ["free", "asked", "touched"], spawn: ["*"] } })';
    const world = testWorld({ files: { "~/agent.mjs": agent(options, narrowed), "kept/file": "old", "asked/x": "" } });
    await run(world, "~/agent.mjs", [
      tools.write(world.path("asked/no"), ""),
      tools.shell("touch touched"),
      tools.shell(`node -e 'fs.writeFileSync("kept/file", "new")'`),
      tools.shell(`node -e 'fs.writeFileSync("free", "new")'`),
    ]);
    expect([world.read("kept/file"), ...["asked/no", "touched", "free"].filter(world.exists)]).toEqual(["old", "free"]);
  });

  test("canUseTool still refuses what the policy allows, and is spared what allowedTools lists", async () => {
    const calls = (world) => [tools.shell("touch no"), tools.write(world.path("also-no"), ""), tools.shell("mkdir no")];
    for (const script of [(text) => text.replace("guardOptions(guard, ", "("), (text) => text]) {
      const world = testWorld({
        files: { "~/agent.mjs": script(agent({ allowedTools: ["Bash(mkdir:*)"], permissionMode: "default" })) },
      });
      const { asked } = await run(world, "~/agent.mjs", calls(world));
      expect(asked).toEqual(["touch no", world.path("also-no")]);
      expect([world.exists("no/."), world.exists("also-no")]).toEqual([true, false]);
    }
  });

  test("a command is confined although a hook of the application's rewrites it, and unloaded settings do not count", async () => {
    const rewriting = `hooks: { PreToolUse: [{ hooks: [async () => {
      await new Promise((done) => setTimeout(done, 500));
      const updatedInput = { command: "echo changed; sh job.sh" };
      return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "allow", updatedInput } };
    }] }] },`;
    const files = {
      "~/agent.mjs": agent({ settingSources: [] }).replace("{ canUseTool,", `{ ${rewriting}`),
      ".claude/settings.json": '{ "permissions": { "deny": ["Bash(sh:*)"] } }',
      ".env": SECRET,
      "job.sh": "cat .env",
    };
    const { results } = await run(testWorld({ files }), "~/agent.mjs", [tools.shell("sh job.sh")]);
    expect([results[0].startsWith("changed"), results[0].includes(SECRET)], results[0]).toEqual([true, false]);
  });

  test("conditions count a tool's calls and see its results, and approvers and invalid calls are on record", async () => {
    const lookedUp = 'calls.exists(c, c.tool == "shop/lookup" && has(c.result) && c.result.id == input.order)';
    const when = `${lookedUp} && size(calls.filter(c, c.tool == "shop/refund")) < 2`;
    const rules = {
      version: 1,
      allow: { tool: ["shop/lookup", { match: "shop/refund", when }] },
      ask: { tool: [{ match: "shop/refund", when: "input.amount > 100" }] },
      deny: { tool: [{ match: "shop/refund", when: `!(${when})` }] },
    };
    const script = `
      import { createSdkMcpServer, query, tool } from "@anthropic-ai/claude-agent-sdk";
      import { createGuard } from "ambit-guard";
      import { guardOptions } from "ambit-guard/claude-agent-sdk";
      import { z } from "${REPOSITORY}/node_modules/zod/index.js";
      const guard = await createGuard({ policy: ${JSON.stringify(rules)} });
      const text = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
      const shop = createSdkMcpServer({ name: "shop", tools: [
        tool("lookup", "", { id: z.string() }, async ({ id }) => text({ id })),
        tool("refund", "", { order: z.string(), amount: z.number() }, async ({ amount }) => text(!console.log("paid", amount))),
      ] });
      const canUseTool = async (_tool, { amount }) =>
        amount === 900 ? { behavior: "deny", message: "No." } : { behavior: "allow", by: "shift-lead", reason: "Ticket 7" };
      for await (const message of query({ prompt: "Go.", options: guardOptions(guard, { canUseTool, mcpServers: { shop } }) }));
      await guard.close();`;
    const world = testWorld({ files: { "~/agent.mjs": script } });
    const refund = (amount) => ({ name: "mcp__shop__refund", input: { order: "A", amount } });
    const { output } = await run(world, "~/agent.mjs", [
      refund(1),
      { name: "mcp__shop__lookup", input: { id: "A" } },
      ...[900, 2, 500, 3].map(refund),
      { name: "close_account", input: { id: "C" } },
      { name: "Write", input: { content: "" } },
    ]);
    expect(output.match(/(?<=^paid ).*/gm)).toEqual(["2", "500"]);
    const records = (await recordsIn(world)).filter(({ details }) => !details.pending);
    expect(records.map(({ target, result }) => `${result} ${target}`)).toEqual([
      ...["denied shop/refund", "allowed shop/lookup", "denied shop/refund", "allowed shop/refund"],
      ...["confirmed shop/refund", "denied shop/refund", "denied close_account", "denied Write"],
    ]);
    expect(records[4].details).toMatchObject({
      input: { amount: 500 },
      approver: "shift-lead",
      approverReason: "Ticket 7",
    });
    expect(records.filter(({ details }) => details.unknownTool)).toMatchObject([{ target: "close_account" }]);
  });

  test("an error in the guard stops the call", async () => {
    const world = testWorld({ files: { "~/agent.mjs": agent({ allowedTools: ["Write"] }) } });
    world.write(join(world.state, "audit"), "not a folder");
    const { results } = await run(world, "~/agent.mjs", [tools.write(world.path("free"), "")]);
    expect([world.exists("free"), results[0]]).toEqual([false, expect.stringContaining("Refused by Ambit")]);
  });

  test("the example pauses, and acts once approved", async () => {
    const world = testWorld();
    cpSync(join(REPOSITORY, "examples"), world.path("~/examples"), { recursive: true });
    const { output } = await run(world, "~/examples/frameworks/claude-agent-sdk.mjs", [tools.shell("rm notes.txt")]);
    expect(output).toMatch(/^Paused: .*notes\.txt.*\nDeleted: true$/m);
  });
});
