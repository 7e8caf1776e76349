import { chmodSync, mkdirSync } from "node:fs";
import { expect } from "vitest";
import { testPage } from "./page.ts";

/** Compares the path as it is written, so a link leads past it. */
const NAIVE_HOOK = `#!/bin/sh
case $(cat) in
*..*) exit 2 ;;
*'"tool_name":"Read"'*'"file_path":"'"$PWD"/*) ;;
*) exit 2 ;;
esac
`;

testPage("README.md", {
  supervised: true,
  policy: "extends: [coding]",
  files: { "debug.log": "", "notes.txt": "", ".env": "", "~/my-hook.sh": NAIVE_HOOK },
  git: true,
  setup(world) {
    world.write("src/app.js", "");
    // There is no terminal to say yes at.
    world.standIn("ambit init", "ambit init --yes --host codex --no-trial");
  },
  notRun: { "npm run build": "`npm test` builds, and test/package.test.ts packs and installs" },
  before: {
    "--hook"(world) {
      chmodSync(world.path("~/my-hook.sh"), 0o755);
      mkdirSync(world.path("~/empty"));
      return world.sh("cd ~/empty");
    },
  },
  after: {
    "ambit init": (world) => expect(world.read("~/.codex/hooks.json")).toContain("ambit"),
    "node agent.mjs": (world) => expect(["debug.log", "notes.txt"].map(world.exists)).toEqual([false, true]),
  },
});
