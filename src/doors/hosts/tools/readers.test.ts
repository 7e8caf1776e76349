import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { callsOf, hook } from "../../../../test/support/hooks.ts";
import { SECRET, testWorld } from "../../../../test/support/world.ts";
import { AmbitError } from "../../../core/model/errors.ts";
import { announceProxy } from "../../known-servers/mcp-proxies.ts";
import { patchEffects } from "./patch.ts";

describe("a patch", () => {
  const effectsOf = (...lines) => patchEffects(lines.join("\r\n"), (path) => [path]);

  test("adds, changes, moves and deletes", () => {
    const headers = [
      "*** Add File: a b",
      "+*** Delete File: text",
      "*** Update File: c",
      " *** Move to: d",
      "*** Delete File:e",
    ];
    expect(effectsOf("*** Begin Patch", ...headers, "*** End Patch")).toEqual([
      { op: "write", target: "a b" },
      { op: "write", target: "c" },
      { op: "read", target: "c" },
      { op: "write", target: "d" },
      { op: "move", from: "c", target: "d" },
      { op: "delete", target: "e" },
    ]);
  });

  test("gives effects or a clear error, never nothing", () => {
    const pieces = fc.constantFrom("*** ", "Add File:", "Move to:", "Update File:", "\n", " ", "a", "\u0085", "+");
    const property = fc.property(fc.array(pieces, { maxLength: 20 }), (parts) => {
      try {
        return effectsOf(parts.join("")).length > 0;
      } catch (error) {
        return error instanceof AmbitError;
      }
    });
    fc.assert(property, { seed: 3, numRuns: 1000 });
  });
});

function passesIn(host, files = {}) {
  const policy = "version: 1\nextends: [coding]\nallow: { network: [docs.example.com], tool: [my-tracker/get-issue] }";
  const world = testWorld({ policy, files: { ".env": SECRET, "src/a.txt": "", "~/.ssh/key": SECRET, ...files } });
  return {
    world,
    passes: async (name, input) => (await hook(host, world, callsOf(host, world).tool(name, input))).passes,
  };
}

test.each([
  ["gemini", "read_file", { file_path: "%2Eenv" }, false],
  ["gemini", "read_file", { file_path: "@.env" }, false],
  ["gemini", "read_file", { file_path: "src/100%.txt" }, true],
  ["gemini", "read_many_files", { include: ["src/**", "**/.e*"] }, false],
  ["gemini", "read_many_files", { include: ["src/**/*.txt"] }, true],
  ["gemini", "grep_search", { pattern: "x" }, false],
  ["gemini", "grep_search", { pattern: "x", include_pattern: "**/*.{ts,txt}" }, true],
  ["gemini", "grep_search", { pattern: "x", include_pattern: "src/**" }, true],
  ["gemini", "grep_search", { pattern: "x", include_pattern: "a.txt" }, true],
  ["gemini", "grep_search", { pattern: "x", dir_path: "src", include_pattern: "../.env" }, false],
  ["gemini", "web_fetch", { prompt: "Compare https://docs.example.com/a with <http://other.example.com>" }, false],
  ["gemini", "web_fetch", { prompt: "Read other.example.com" }, false],
  ["gemini", "run_shell_command", { command: "cat key", dir_path: "../.ssh" }, false],
  ["qwen", "read_file", { file_path: " .env " }, false],
  ["qwen", "tool_call", { name: "read_file", arguments: '{"file_path":".env"}' }, false],
  ["claude-code", "Read", { file_path: "~/.ssh/key" }, false],
  ["claude-code", "Grep", { pattern: "x" }, true],
  ["claude-code", "Grep", { pattern: "x", path: ".env" }, false],
  ["claude-code", "Grep", { pattern: "x", glob: "src/**" }, true],
  ["claude-code", "Grep", { pattern: "x", type: "ts" }, true],
  ["claude-code", "Grep", { pattern: "x", type: "sh" }, true],
  ["claude-code", "Glob", { pattern: "**/*" }, true],
  ["claude-code", "Glob", { pattern: "../.ssh/*" }, false],
  ["claude-code", "Glob", { pattern: "*/../../.ssh/*" }, false],
  ["claude-code", "NotebookEdit", { notebook_path: "../a.ipynb" }, false],
  ["claude-code", "Monitor", { command: "tail -f .env" }, false],
  ["claude-code", "Monitor", { ws: { url: "wss://other.example.com" } }, false],
  ["claude-code", "Agent", { prompt: "look" }, true],
  ["claude-code", "Agent", { prompt: "look", isolation: "remote" }, false],
  ["claude-code", "Write", { file_path: "~/.claude/plans/a.md", content: "" }, true],
  ["claude-code", "Write", { file_path: "~/.claude/plans/../CLAUDE.md", content: "" }, false],
  ["codex", "apply_patch", { command: "*** Update File: .env\n*** Move to: open.txt" }, false],
  ["codex", "apply_patch", { command: "*** Update File: src/a.txt\n*** Move to: src/b.txt" }, true],
  ["codex", "apply_patch", { command: "*** Delete File: src/a.txt" }, false],
  ["codex", "Bash", { command: "apply_patch <<'EOF'\n*** Delete File: src/a.txt\nEOF" }, false],
  ["codex", "Bash", { command: "apply_patch <<'EOF'\n*** Add File: b\nEOF\ncat .env\nEOF" }, false],
  ["cursor", "Delete", { path: "src" }, false],
  ["cursor", "Grep", { pattern: "x", file_path: "~/.ssh" }, false],
  ["cursor", "Grep", { pattern: "x", file_path: "src" }, true],
  ["cursor", "Grep", { pattern: "", glob: "**/*" }, true],
  ["cursor", "Grep", { pattern: "", glob: "**/*", output_mode: "content" }, false],
  ["cursor", "Grep", { pattern: "", glob: "**/*", file_path: "~/.ssh" }, false],
  ["cursor", "Glob", { glob_pattern: "../.ssh/*" }, false],
  ...["Task", "Subagent", "mcp_task"].flatMap((name) => [
    ["cursor", name, { prompt: "look" }, true],
    ["cursor", name, { prompt: "look", environment: "cloud" }, false],
    ["cursor", name, { prompt: "look", attachments: [".env"] }, false],
  ]),
  ["opencode", "task", { prompt: "Look at @~/.ssh/key." }, false],
  ["opencode", "task", { prompt: "Ask @explore about @types/node, @tmp, `@.env` and me@.env" }, true],
  ["qwen", "cron_create", { prompt: "Run the tests" }, true],
  ["qwen", "cron_create", { prompt: "/approval-mode yolo" }, false],
  ["qwen", "loop_wakeup", { prompt: "/loop run the tests" }, true],
  ["qwen", "loop_wakeup", { prompt: "/loop sum up @later.txt" }, false],
  ["qwen", "send_message", { task_id: "1", message: "go on" }, true],
  ["qwen", "send_message", { to: "another-session", message: "go on" }, false],
  ["qwen", "zoom_image", { file_path: "~/.ssh/key" }, false],
  ["qwen", "lsp", { operation: "hover", filePath: ".env" }, false],
  ["qwen", "lsp", { operation: "workspaceSymbol", query: "sum" }, true],
  ["qwen", "save_memory", { fact: "x", scope: "project" }, true],
  ["qwen", "save_memory", { fact: "x", scope: "global" }, false],
  ["qwen", "enter_worktree", { name: "../../../elsewhere" }, false],
  ["copilot", "lsp", { operation: "hover", file: ".env" }, false],
  ["copilot", "lsp", { operation: "rename", file: "src/a.txt", newName: "b" }, false],
  ["copilot", "session_store_sql", { query: "ATTACH 'other.db' AS other" }, false],
])("%s %s %j passes: %s", async (host, name, input, expected) => {
  expect(await passesIn(host).passes(name, input)).toBe(expected);
});

test("a server's name is told from its tool's by the host's settings", async () => {
  const { passes } = passesIn("copilot", { "~/.copilot/mcp-config.json": '{ "mcpServers": { "my-tracker": {} } }' });
  expect(await passes("my-tracker-get-issue", {})).toBe(true);
  expect(await passes("my-tracker-close-issue", {})).toBe(false);
});

test("a call that will pass the MCP proxy is left to it", async () => {
  const { world, passes } = passesIn("codex");
  expect(await passes("mcp__files__erase", {})).toBe(false);
  announceProxy(world.state, { server: "files", host: "codex-mcp-client", project: world.project });
  expect(await passes("mcp__files__erase", {})).toBe(true);
});

test("OpenCode's task starts a path at the top of the repository", async () => {
  const { passes } = passesIn("opencode", { ".git/HEAD": "" });
  expect(await passes("task", { prompt: "Sum up @src/a.txt." })).toBe(true);
  expect(await passes("task", { prompt: "Sum up @src/a.txt, then @.env." })).toBe(false);
});

test.each([
  ["codex", (server, uri) => ({ server, uri }), "docs"],
  ["opencode", (server, uri) => ({ server, uri }), "docs"],
  ["qwen", (server_name, uri) => ({ server_name, uri }), "docs"],
  ["gemini", (server, uri) => ({ uri: `${server}:${uri}` }), "mcp"],
])("%s reads an MCP resource by a rule, and no secret through one", async (host, input, server) => {
  const { world, passes } = passesIn(host);
  const reads = (uri) => passes("read_mcp_resource", input("docs", uri));
  expect(await reads("page://start")).toBe(false);
  world.write("ambit.yaml", `version: 1\nextends: [coding]\nallow: { tool: ["${server}/resource:*"] }`);
  expect([await reads("page://start"), await reads(`file://${world.path(".env")}`)]).toEqual([true, false]);
});

test.each([
  ["gemini", ".gemini/skills/a/SKILL.md", ".gemini/oauth_creds.json"],
  ["qwen", ".qwen/skills/a/SKILL.md", ".qwen/mcp-oauth-tokens.json"],
  ["copilot", ".claude/skills/a/SKILL.md", ".copilot/config.json"],
  ["opencode", ".local/share/opencode/tool-output/a", ".local/share/opencode/auth.json"],
  ["codex", ".codex/memories/a.png", ".codex/auth.json"],
  ["cursor", ".cursor/skills-cursor/a/SKILL.md", ".cursor/mcp.json"],
])("%s reads ~/%s but does not write it, and does not read ~/%s", async (host, own, login) => {
  const { world } = passesIn(host, { [`~/${own}`]: "", [`~/${login}`]: "" });
  const { read, write } = callsOf(host, world);
  const calls = [read(world.path(`~/${own}`)), write(world.path(`~/${own}`)), read(world.path(`~/${login}`))];
  const passed = [];
  for (const call of calls) passed.push((await hook(host, world, call)).passes);
  expect(passed).toEqual([true, false, false]);
});

test("Codex's question about typing gets a yes only in a guarded session", async () => {
  const { world } = passesIn("codex");
  const typed = { chars: "y\n", sandbox_permissions: "require_escalated" };
  const asking = (tool, input) => ({
    ...callsOf("codex", world).tool(tool, input),
    hook_event_name: "PermissionRequest",
  });
  const answer = async (payload, more) => (await hook("codex", world, payload, more)).output;
  expect(await answer(asking("write_stdin", typed))).toContain('"decision":{"behavior":"allow"}');
  expect(await answer(asking("Bash", { ...typed, command: "ls" }))).toBe("");
  const elsewhere = { ...asking("write_stdin", typed), cwd: world.root, session_id: "other", transcript_path: null };
  expect(await answer(elsewhere, { cwd: world.root, isGuardedOnly: true, policy: undefined })).toBe("");
});

test("Qwen removes a worktree unasked only if no work is lost", async () => {
  const world = testWorld({ policy: "version: 1\nextends: [coding]", git: true });
  world.git("worktree", "add", "-b", "worktree-side", ".qwen/worktrees/side");
  const removal = callsOf("qwen", world).tool("exit_worktree", {
    name: "side",
    action: "remove",
    discard_changes: true,
  });
  expect((await hook("qwen", world, removal)).verdict).toBe("pass");
  world.write(".qwen/worktrees/side/draft.txt", "unsaved");
  expect((await hook("qwen", world, removal)).verdict).toBe("ask");
});
