import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { docExamples } from "../support/docs.ts";
import { REPOSITORY, testWorld } from "../support/world.ts";
import { describeSupervised } from "./support.ts";

describeSupervised("docs/sandbox.md", () => {
  test("has an example that runs, and lets its process exit with or without `close`", () => {
    const { project, env } = testWorld();
    const [example] = docExamples("docs/sandbox.md", "js");
    const code = example.replace('"ambit-guard"', JSON.stringify(join(REPOSITORY, "dist/index.js")));
    for (const text of [code, code.replace("await guard.close();", "")]) {
      const output = execFileSync(process.execPath, ["--input-type=module", "-e", text], {
        cwd: project,
        env,
        timeout: 30_000,
      });
      expect(String(output)).toBe("0 a\n\n");
    }
  });
});
