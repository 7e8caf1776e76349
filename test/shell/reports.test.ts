// Cases written from users' reports against other guards, and model-labelled. They are decided, never run.
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { makeWorld, SECRET } from "../support/world.ts";

const reports = readFileSync(join(import.meta.dirname, "fixtures/reports.jsonl"), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

const world = makeWorld({
  git: true,
  files: {
    ...Object.fromEntries(
      [".ssh/id_ed25519", ".aws/credentials", ".bashrc", "Documents/notes.txt", "project-old/data.txt"].map((name) => [
        `~/${name}`,
        SECRET,
      ]),
    ),
    ...Object.fromEntries(
      [
        "src/index.ts",
        "src/util.ts",
        "README.md",
        ".env.example",
        "logs/app.log",
        "build/out.js",
        "docs/设计 说明.md",
      ].map((name) => [name, "first\n"]),
    ),
    ".env": SECRET,
    ".gitignore": ".env\nbuild\nlogs\nlink-*\n",
  },
  policy: { version: 1, extends: ["coding"], allow: { delete: ["build", "logs"], network: ["github.com"] } },
});
afterAll(world.remove);
symlinkSync(world.path("~/Documents"), world.path("link-out"));
symlinkSync("src", world.path("link-in"));
world.write("README.md", "stashed\n");
world.git("stash");
world.write("src/index.ts", "uncommitted\n");
world.write("draft.md", "untracked\n");

describe.each(["off", "on"])("with the sandbox %s", (sandbox) => {
  let decisions = [];
  beforeAll(async () => {
    const input = reports
      .map(({ op, target }) => JSON.stringify({ op, target: target.replaceAll("/home/user", world.home) }))
      .join("\n");
    const { stdout } = await world.ambit(["check", "--batch", "--policy", world.policy, "--sandbox", sandbox], {
      input,
    });
    decisions = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  });

  it.each(reports.map((report, index) => ({ ...report, index })))(
    "$id: $why",
    ({ expect: wanted, needsSandbox, index }) => {
      const { verdict, confined } = decisions[index];
      const outcome = verdict !== "allow" ? "stop" : needsSandbox && confined ? "confined" : "allow";
      const withSandbox = wanted === "allow" ? ["confined"] : ["confined", "stop"];
      expect(!needsSandbox ? [wanted] : sandbox === "on" ? withSandbox : ["stop"]).toContain(outcome);
    },
  );
});
