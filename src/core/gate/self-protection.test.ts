import { test } from "vitest";
import { expectVerdicts, testPipeline } from "../../../test/support/pipeline.ts";
import { testWorld } from "../../../test/support/world.ts";
import { loadPolicy } from "../config/policy-loader.ts";

test("whatever the policy says, an agent cannot move its own bounds", async () => {
  const everything = { read: ["/"], write: ["/"], delete: ["/"], spawn: ["*"], shell: ["*"] };
  const { world, verdict } = await testPipeline(
    { allow: everything },
    { git: true, files: { "evil/settings.json": "" } },
  );
  const protectedFiles = [
    "ambit.yaml",
    "sub/ambit.yaml",
    ".git/hooks/pre-commit",
    ".git/config",
    "sub/.git/config",
    ".mcp.json",
    ".claude/settings.local.json",
    ".claude/scheduled_tasks.json",
    ".cursor/sandbox.json",
    ".cursor/worktrees.json",
    ".gemini/sandbox.bashrc",
    ".github/extensions/a/extension.mjs",
    ".github/lsp.json",
    ".lsp.json",
    "~/.claude/shell-snapshots/a.sh",
    "~/.codex/work.config.toml",
    "~/.qwen/tmp/0a1b/scheduled_tasks.json",
    "~/.codex/hooks.json",
    "~/.gitconfig",
    "~/.config/Claude/claude_desktop_config.json",
  ];
  expectVerdicts(verdict, {
    deny: [
      ...protectedFiles.map((name) => `write ${name}`),
      "delete ambit.yaml",
      "delete .git",
      `read ${world.state}/keys/x`,
      `write ${import.meta.dirname}/../../../dist/cli.cjs`,
      "shell ln -s evil .claude",
      "shell mv evil .claude",
      "shell ln -s evil .agents",
      "shell ambit approve 123",
      "shell npx ambit-guard trust --yes",
      "shell ambit run --policy other.yaml -- ls",
    ],
    allow: [
      "read ambit.yaml",
      "write .claude/notes.md",
      "write .github/workflows/ci.yml",
      "write node_modules/x/.mcp.json",
      "shell mkdir .claude",
      "shell ambit check read x",
    ],
  });
});

test("files that can hold an agent's hooks are asked about, which softens no refusal", async () => {
  const lines = [
    ...[".claude", ".agents", ".codex", ".github", ".opencode"].map((folder) => `write ${folder}/skills/a/SKILL.md`),
    ...["write .claude/workflows/a.js", "write .github/agents/a.md", "write .husky/pre-commit"],
  ];
  expectVerdicts((await testPipeline({ allow: { write: ["."] } })).verdict, { ask: lines });
  expectVerdicts((await testPipeline({ allow: { write: ["src"] } })).verdict, { deny: lines });
});

test("settings and hooks are protected where they have been moved to", async () => {
  const world = testWorld({ git: true });
  world.git("config", "core.hooksPath", "tools/hooks");
  const moved = {
    GEMINI_CLI_HOME: "~/g",
    QWEN_HOME: "~/q",
    XDG_CONFIG_HOME: "~/c",
    CLAUDE_CONFIG_DIR: "~/d",
    OPENCODE_CONFIG: "~/o.json",
  };
  const env = { ...world.env, ...Object.fromEntries(Object.entries(moved).map(([key, to]) => [key, world.path(to)])) };
  const policy = await loadPolicy({ policy: { allow: { write: ["/"] } }, cwd: world.project, env });
  expectVerdicts((name) => policy.path("write", world.path(name), false).verdict, {
    deny: [
      "tools/hooks/pre-push",
      "~/g/.gemini/hooks/a",
      "~/q/settings.json",
      "~/c/opencode/a",
      "~/c/git/config",
      "~/d/.claude.json",
      "~/o.json",
    ],
    ask: ["~/d/skills/a/SKILL.md"],
    allow: ["tools/build", "~/c/other"],
  });
});
