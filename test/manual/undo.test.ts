import { expect } from "vitest";
import { testPage } from "./page.ts";

const CONFIG = "export const port = 3000;\n";

testPage("docs/undo.md", {
  supervised: true,
  policy: "extends: [coding]",
  files: { "config.js": CONFIG },
  git: true,
  after: { "ambit undo": (world) => expect(world.read("config.js")).toBe(CONFIG) },
});
