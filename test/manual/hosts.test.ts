import { expect } from "vitest";
import { clientsPath } from "../support/clients.ts";
import { testPage } from "./page.ts";

const SETTINGS = "~/.claude/settings.json";

testPage("docs/hosts.md", {
  supervised: true,
  git: true,
  setup(world) {
    world.env.PATH = clientsPath();
  },
  after: {
    "ambit init": (world) => expect(world.read(SETTINGS)).toContain("PreToolUse"),
    "ambit uninstall": (world) => expect(world.exists(SETTINGS)).toBe(false),
  },
});
