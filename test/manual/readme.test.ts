import { expect } from "vitest";
import { testPage } from "./page.ts";

testPage("README.md", {
  supervised: true,
  policy: "extends: [coding]",
  files: { "debug.log": "", ".env": "" },
  git: true,
  notRun: { "npm run build": "test/package.test.ts installs the package", "$ ambit run": "It is shortened" },
  setup: (world) => world.standIn("ambit verify", "ambit verify --only redirects"),
  after: { createGuard: (world) => expect(world.exists("debug.log")).toBe(false) },
});
