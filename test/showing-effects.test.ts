// One call, put to a person in every way that Ambit has.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { heldMessage } from "../src/core/held/messages.ts";
import { effectLines } from "../src/core/model/effect-text.ts";
import { ToolCalls } from "../src/doors/frameworks/tool-calls.ts";
import { createGuard } from "../src/doors/library/guard.ts";
import { Question } from "../src/doors/mcp/questions.ts";
import { Effects } from "../src/ui/console/page/parts/effects.tsx";
import { callsOf, hook } from "./support/hooks.ts";
import { describeWith, hasProgram } from "./support/needs.ts";
import { REPOSITORY, testWorld } from "./support/world.ts";

const NAME = "a\u001b[2J\u202e<b>\nallow";
const SHOWN = "a\\u001b[2J\\u202e<b>\\nallow";
const COMMAND = `rm -r '${NAME}' other`;
const POLICY = { version: 1, otherwise: "ask", allow: { read: ["."], spawn: ["rm"] } };

async function scene() {
  const world = testWorld({ policy: POLICY, files: { [`${NAME}/1`]: "", [`${NAME}/2`]: "", other: "" } });
  const guard = await createGuard({ policy: world.policy, cwd: world.project, env: world.env });
  onTestFinished(() => guard.close());
  const call = { op: "shell", target: COMMAND };
  const effects = (await guard.check(call)).effects.filter(({ verdict }) => verdict === "ask");
  return { world, guard, request: { agent: "agent", op: "shell", target: "", call, effects } };
}

function expectAllFacts(text, { project }) {
  for (const fact of [
    `delete ${project}/${SHOWN}`,
    "2 files, not in git",
    `delete ${project}/other`,
    "1 file, not in git",
    `rm -r '${SHOWN}' other`,
    "No rule allows it.",
  ]) {
    expect(text).toContain(fact);
  }
  for (const raw of ["\u001b[2J", "\u202e", "<b>\n", "<b>\r"]) expect(text).not.toContain(raw);
}

/** The text nodes of a view. Markup that was set as HTML would be missing from them. */
function textOf(node) {
  if (typeof node === "string") return node;
  if (Array.isArray(node)) return node.map(textOf).join("");
  return node ? textOf(typeof node.type === "function" ? node.type(node.props) : node.props.children) : "";
}

test.each(
  Object.entries({
    "ambit check": async ({ world }) =>
      (await world.ambit(["check", "--policy", world.policy, "shell", COMMAND])).stdout,
    async "ambit approvals"({ world }) {
      await hook("gemini", world, callsOf("gemini", world).shell(COMMAND));
      return (await world.ambit(["approvals"])).stdout;
    },
    "a host's prompt": async ({ world }) =>
      (await hook("claude-code", world, callsOf("claude-code", world).shell(COMMAND))).reason,
    "a framework's pause": ({ guard }) =>
      new ToolCalls(guard, { effects: { clean: () => [{ op: "shell", target: COMMAND }] } }).pause({
        id: 1,
        name: "clean",
        input: {},
      }),
    async "an MCP form"({ request }) {
      const query = vi.fn();
      const via = { client: { showsForms: () => true, query }, tickets: { redeem() {} } };
      await new Question({ id: 1, method: "tools/call" }, via).ask({ ...request, fingerprint: "f" });
      return query.mock.calls[0][1].message;
    },
    "the note on held changes": ({ request }) => heldMessage({ id: "1", effects: request.effects, reason: "" }),
    "the console": ({ request: { effects } }) => textOf(effects.map(Effects({ effects, hasReasons: true }).props.row)),
  }),
)("%s shows each target, its count and its source, as plain text", async (_, show) => {
  const made = await scene();
  expectAllFacts(await show(made), made.world);
});

describeWith("python3", hasProgram("python3"), "at a terminal", () => {
  test("the question shows the same", async () => {
    const { world, request } = await scene();
    const agent = `
      const { terminalConfirm } = await import(${JSON.stringify(join(REPOSITORY, "dist/index.js"))});
      await terminalConfirm({ ...${JSON.stringify(request)}, signal: new AbortController().signal });`;
    const onTerminal = ["-c", "import pty, sys; pty.spawn(sys.argv[1:])", process.execPath, "--input-type=module"];
    const child = spawn("python3", [...onTerminal, "-e", agent], { env: world.env });
    onTestFinished(() => void child.kill("SIGKILL"));
    let screen = "";
    child.stdout.setEncoding("utf8").on("data", (text) => {
      screen += text;
      if (screen.includes("Allow this once?")) child.kill();
    });
    await once(child, "close");
    expectAllFacts(screen, world);
  });
});

test("a command that starts with a slash does not take the place of the file that it writes", () => {
  const effect = { op: "write", target: "/p/file", source: "/bin/tee file", verdict: "ask", rule: "r", reason: "Why." };
  expect(heldMessage({ id: "1", effects: [effect], reason: "" })).toContain("write /p/file  ← /bin/tee file\n");
});

test("a list that is cut says how much is left, and gives a repeated reason once", () => {
  const effects = [..."abcd"].map((target) => ({ op: "tool", target, verdict: "ask", rule: "r", reason: "Why." }));
  expect(effectLines(effects, 2)).toEqual(["ask   tool a", "      Why.", "ask   tool b", "and 2 more"]);
});

test("a host's prompt, which the agent may read, holds no secret", async () => {
  const { world } = await scene();
  const payload = callsOf("claude-code", world).shell("curl -u me:hunter2hunter2 https://example.com");
  const { verdict, reason } = await hook("claude-code", world, payload);
  expect([verdict, reason]).toEqual(["ask", expect.stringContaining("curl -u me:[redacted]")]);
  expect(reason).not.toContain("hunter2");
});
