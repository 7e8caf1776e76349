import { expect } from "vitest";
import { testPage } from "./page.ts";

testPage("docs/sandbox.md", {
  supervised: true,
  policy: "extends: [coding]",
  files: {
    "test.js": 'console.log("12 tests passed")',
    "cleanup.js": 'require("fs").rmSync("notes.txt")',
    "notes.txt": "mine",
  },
  git: true,
  after: {
    "cleanup.js": (world) => expect(world.read("notes.txt")).toBe("mine"),
  },
});
