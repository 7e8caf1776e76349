import { expect } from "vitest";
import { testPage } from "./page.ts";

testPage("docs/approvals.md", {
  policy: "extends: [coding]",
  files: { "notes.txt": "mine" },
  after: { "ambit approve": (world) => expect(world.exists("notes.txt")).toBe(false) },
});
