import { expect } from "vitest";
import { testPage } from "./page.ts";

testPage("docs/tutorial.md", {
  supervised: true,
  // There is no terminal to say yes at.
  setup: (world) => world.standIn("ambit init", "ambit init --yes"),
  after: {
    "< /dev/null": (world) => expect(world.exists("~/demo/notes.txt")).toBe(true),
    "$ ambit approve": (world) => expect(world.exists("~/demo/notes.txt")).toBe(false),
  },
});
