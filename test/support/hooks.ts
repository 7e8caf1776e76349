import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { openPipeline } from "../../src/core/gate/pipeline.ts";
import { answerHook } from "../../src/doors/hosts/hook.ts";
import { REPOSITORY } from "./world.ts";

const PAYLOADS = join(REPOSITORY, "test/fixtures/hook-payloads");

/** What real clients sent, by file name, moved into `world`. Cursor's follow its documents: it was never run. */
export function payloadsOf(host, world) {
  const folder = join(
    PAYLOADS,
    readdirSync(PAYLOADS).find((name) => name.startsWith(host)),
  );
  const read = (file) => JSON.parse(readFileSync(join(folder, file), "utf8").replaceAll("/home/user", world.home));
  return Object.fromEntries(readdirSync(folder).map((file) => [file.replace(/\.json$/, ""), read(file)]));
}

const claudeStyle = (payload, tool_name, tool_input) => ({ ...payload, tool_name, tool_input });
const patch = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");
const byFilePath = (read, write, edit) => ({
  read: (file_path) => [read, { file_path }],
  write: (file_path) => [write, { file_path, content: "new\n" }],
  edit: (file_path) => [edit, { file_path, old_string: "one", new_string: "two" }],
});

/** For each host: the real payload to start from, how to put another call in it, and its tools. */
const DIALECTS = {
  "claude-code": {
    sample: "PreToolUse.Bash",
    put: claudeStyle,
    shell: (command) => ["Bash", { command }],
    ...byFilePath("Read", "Write", "Edit"),
    search: (path, glob) => ["Grep", { pattern: "x", path, glob }],
    fetch: (url) => ["WebFetch", { url, prompt: "read" }],
    mcp: (server, tool, input) => [`mcp__${server}__${tool}`, input],
    plan: () => ["TodoWrite", { todos: [] }],
  },
  codex: {
    sample: "PreToolUse.Bash",
    put: claudeStyle,
    shell: (command) => ["Bash", { command }],
    read: (path) => ["view_image", { path }],
    write: (path) => ["apply_patch", { command: patch(`*** Add File: ${path}`, "+new") }],
    edit: (path) => ["apply_patch", { command: patch(`*** Update File: ${path}`, "@@", "-one", "+two") }],
    mcp: (server, tool, input) => [`mcp__${server}__${tool}`, input],
    plan: () => ["update_plan", { plan: [] }],
  },
  gemini: {
    sample: "BeforeTool.run_shell_command",
    put: claudeStyle,
    shell: (command) => ["run_shell_command", { command }],
    ...byFilePath("read_file", "write_file", "replace"),
    search: (dir_path, include_pattern) => ["grep_search", { pattern: "x", dir_path, include_pattern }],
    fetch: (url) => ["web_fetch", { prompt: `Sum up the page (${url}), please.` }],
    mcp: (server, tool, input) => [`mcp_${server}_${tool}`, input],
    plan: () => ["write_todos", { todos: [] }],
  },
  qwen: {
    sample: "PreToolUse.run_shell_command",
    put: claudeStyle,
    shell: (command) => ["run_shell_command", { command }],
    ...byFilePath("read_file", "write_file", "edit"),
    search: (path, glob) => ["grep_search", { pattern: "x", path, glob }],
    fetch: (url) => ["tool_call", { name: "web_fetch", arguments: { url } }],
    mcp: (server, tool, input) => [`mcp__${server}__${tool}`, input],
    plan: () => ["todo_write", { todos: [] }],
  },
  copilot: {
    sample: "preToolUse.bash",
    put: (payload, toolName, toolArgs) => ({ ...payload, toolName, toolArgs }),
    shell: (command) => ["bash", { command }],
    read: (path) => ["view", { path }],
    write: (path) => ["create", { path, file_text: "new\n" }],
    edit: (path) => ["edit", { path, old_str: "one", new_str: "two" }],
    search: (path, glob) => ["grep", { pattern: "x", paths: path && [path], glob }],
    fetch: (url) => ["web_fetch", { url }],
    mcp: (server, tool, input) => [`${server}-${tool}`, input],
    plan: () => ["report_intent", { intent: "work" }],
  },
  cursor: {
    sample: "preToolUse.Shell",
    put: claudeStyle,
    shell: (command) => ["Shell", { command }],
    ...byFilePath("Read", "Write", "StrReplace"),
    search: (path, glob) => ["Grep", { pattern: "x", path, glob }],
    fetch: (url) => ["WebFetch", { url }],
    mcp: (_server, tool, input) => [`MCP:${tool}`, input],
    plan: () => ["TodoWrite", { todos: [] }],
  },
  opencode: {
    sample: "tool.execute.before.bash",
    put: (payload, tool, args) => ({ ...payload, input: { ...payload.input, tool }, output: { args } }),
    shell: (command) => ["bash", { command }],
    read: (filePath) => ["read", { filePath }],
    write: (filePath) => ["write", { filePath, content: "new\n" }],
    edit: (path) => ["apply_patch", { patchText: patch(`*** Update File: ${path}`, "@@", "-one", "+two") }],
    search: (path, include) => ["grep", { pattern: "x", path, include }],
    fetch: (url) => ["webfetch", { url }],
    mcp: (server, tool, input) => [`${server}_${tool}`, input],
    plan: () => ["todowrite", { todos: [] }],
  },
};

export const hasTool = (host, kind) => kind in DIALECTS[host];

/** Makes payloads of one host: `.shell(command)`, `.read(path)`, `.tool(name, input)` and so on. */
export function callsOf(host, world) {
  const { sample, put, ...tools } = DIALECTS[host];
  const base = payloadsOf(host, world)[sample];
  const tool = (name, input) => put(base, name, input);
  const kinds = Object.entries(tools).map(([kind, make]) => [kind, (...args) => tool(...make(...args))]);
  return { tool, ...Object.fromEntries(kinds) };
}

/** What a host makes of a hook's output, by its observed contract and not by Ambit's adapters. */
export function asHostReads(host, output) {
  const reply = JSON.parse(output.trim() || "{}");
  const specific = reply.hookSpecificOutput ?? {};
  const [verdict = "pass", reason, input] = {
    gemini: [reply.decision, reply.reason, specific.tool_input],
    copilot: [reply.permissionDecision, reply.permissionDecisionReason, reply.modifiedArgs],
    cursor: [reply.permission ?? "deny", reply.agent_message],
    opencode: [reply.decision ?? "deny", reply.reason, reply.args],
  }[host] ?? [specific.permissionDecision, specific.permissionDecisionReason, specific.updatedInput];
  if (host === "codex" && (verdict === "ask" || (verdict === "allow" && !input))) throw new Error("Codex would fail");
  if (host === "gemini" && verdict === "ask") throw new Error("Gemini would hang");
  return { verdict, reason, input, passes: verdict === "allow" || verdict === "pass" };
}

const asText = (payload) => (typeof payload === "string" ? payload : JSON.stringify(payload));

/** Answers one call in this process, under the world's policy. */
export async function hook(host, world, payload, more = {}) {
  const call = {
    host,
    cwd: world.project,
    env: world.env,
    pid: process.pid,
    node: process.execPath,
    isGuardedOnly: false,
  };
  const output = await answerHook(
    { ...call, policy: world.policy, input: () => asText(payload), ...more },
    {
      inTime: (work) => work(),
      async withPipeline(options, work) {
        const pipeline = await openPipeline(options);
        return work(pipeline).finally(() => pipeline.close());
      },
    },
  );
  return { ...asHostReads(host, output), output };
}

/** Runs a shell command as a host would: an installed hook with its payload, or a rewritten command. */
export async function runAsHost(command, world, payload = "", { cwd = world.project, env = {} } = {}) {
  const child = spawn("/bin/sh", ["-c", command], { cwd, env: { ...world.env, ...env } });
  child.stdin.on("error", () => {}).end(asText(payload));
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  return { stdout, stderr, status };
}
