import { expect, test } from "vitest";
import { callsOf, hook } from "../../../../test/support/hooks.ts";
import { SECRET, testWorld } from "../../../../test/support/world.ts";

const SKILL = ".claude/skills/s/SKILL.md";

test.each([
  [SKILL, "Look at @.env, please", "", false],
  [SKILL, 'Look at @".env"', "", false],
  [SKILL, "@.env#L1-2", "", false],
  [SKILL, "@$ARGUMENTS", ".env", false],
  [SKILL, "@$0$1", ".e nv", false],
  [SKILL, "@$file", "a .env", false],
  [SKILL, "Review $ARGUMENTS", "@.env", false],
  [SKILL, "@$\u007bCLAUDE_SKILL_DIR}/../../../.env", "", false],
  [".claude/commands/s.md", "@.env", "", false],
  [".claude/skills/other/SKILL.md", "---\nname: s\n---\n@.env", "", false],
  [`packages/a/${SKILL}`, "@.env", "", false],
  [SKILL, "See @notes.md and @types/node, or mail me@.env", "", true],
  [`~/${SKILL}`, `See @~/${SKILL}`, "", true],
])("a skill in %s that says %j, called with %j, passes: %s", async (file, text, args, passes) => {
  const files = { ".env": SECRET, "notes.md": "", [file]: text };
  const world = testWorld({ policy: "version: 1\nextends: [coding]\n", files });
  const answer = await hook("claude-code", world, callsOf("claude-code", world).tool("Skill", { skill: "s", args }));
  expect(answer.verdict).toBe(passes ? "pass" : "deny");
});
