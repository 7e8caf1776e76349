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
  ["gemini", "grep_search", { pattern: "x" }, true],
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
