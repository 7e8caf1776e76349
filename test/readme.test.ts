import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { sandboxLevel } from "../src/core/sandbox/level.ts";
import { docExamples } from "./support/docs.ts";
import { describeWith } from "./support/needs.ts";
import { AMBIT, REPOSITORY, testWorld } from "./support/world.ts";

test("the library example runs on the policy beside it", () => {
  const files = { "agent.mjs": docExamples("README.md", "js")[0], "debug.log": "", ".env": "" };
  const world = testWorld({ policy: docExamples("README.md", "yaml")[0], files });
  mkdirSync(world.path("node_modules"));
  symlinkSync(REPOSITORY, world.path("node_modules/ambit-guard"));
  const { stdout } = spawnSync(process.execPath, ["agent.mjs"], {
    cwd: world.project,
    env: world.env,
    encoding: "utf8",
  });
  expect(stdout).toBe("deny\n");
  expect(world.exists("debug.log")).toBe(false);
});

describeWith("the supervised level", sandboxLevel(process.env) === "supervised", "the opening transcript", () => {
  test("is what Ambit prints", async () => {
    const files = {
      ...Object.fromEntries(["a", "b", "c"].map((name) => [`src/${name}.ts`, ""])),
      "cleanup.py": 'import shutil; shutil.rmtree("src")',
      "package.json": '{"scripts":{"test":"echo 12 tests passed"}}',
      "~/.npmrc": "update-notifier=false",
    };
    const world = testWorld({ policy: "extends: [coding]", files, git: true });
    world.write("src/a.ts", "changed");
    await world.ambit(["trust"]);
    const steps = docExamples("README.md", "console")[0].split(/^\$ /m).slice(1);
    expect(steps).not.toEqual([]);
    for (const step of steps) {
      const [command, shown] = step.split("\n");
      const script = `ambit() { "${process.execPath}" "${AMBIT}" "$@" 2>&1; }\n${command}`;
      const { stdout } = spawnSync("bash", ["-c", script], { cwd: world.project, env: world.env, encoding: "utf8" });
      expect(stdout).toContain(shown.replace("/home/me/app", world.project));
    }
    expect(world.read("src/a.ts")).toBe("changed");
  });
});
