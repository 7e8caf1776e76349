import { symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { SECRET, testWorld } from "../../../test/support/world.ts";
import { decideTyped } from "../../doors/library/typed-call.ts";
import { openPipeline } from "../gate/pipeline.ts";
import { trustPolicy } from "./trust.ts";

const USER = "~/.config/ambit/ambit.yaml";

async function decide(world, call, options = {}) {
  const [op, ...words] = call.split(" ");
  const pipeline = await openPipeline({ cwd: world.project, env: world.env, sandbox: true, ...options });
  try {
    return decideTyped(pipeline, { op, target: words.join(" ").replace(/^~/, world.home) });
  } finally {
    await pipeline.close();
  }
}

async function verdicts(world, calls, options) {
  const found = [];
  for (const call of calls) found.push((await decide(world, call, options)).verdict);
  return found.join(" ");
}

async function trusted(policy, files = {}) {
  const world = testWorld({ policy, files });
  await trustPolicy(world.policy, world.env);
  return world;
}

describe.each([false, true])("exempt (one call: %s)", (oneCall) => {
  test.each(["deny", "ask"])("lifts part of a %s rule of each operation, and leaves the rest", async (verdict) => {
    const base = {
      allow: { read: ".", write: ".", delete: ".", network: "*.example.com", spawn: "*", tool: "*" },
      [verdict]: { read: "r", write: "w", delete: "d", network: "*.example.com", spawn: "ls", shell: "id", tool: "t*" },
    };
    const exempt = {
      read: "r/a",
      write: "w/a",
      delete: "d/a",
      network: "a.example.com",
      spawn: "ls a",
      shell: "id a",
      tool: "ta",
    };
    const world = await trusted({ extends: "./base.yaml", exempt }, { "base.yaml": JSON.stringify(base) });
    const calls = (x) => [
      `read r/${x}`,
      `write w/${x}`,
      `delete d/${x}`,
      `network ${x}.example.com`,
      `shell ls ${x}`,
      `shell id ${x}`,
      `tool t${x}`,
    ];
    expect(await verdicts(world, calls("a"), { oneCall })).toBe(Array(7).fill("allow").join(" "));
    expect(await verdicts(world, calls("b"), { oneCall })).toBe(Array(7).fill(verdict).join(" "));
  });

  test("counts only once trusted, and for its own operation", async () => {
    const world = await trusted("extends: [coding]", { ".env.test": `TOKEN=${SECRET}` });
    world.write("ambit.yaml", "extends: [coding]\nexempt: { read: [.env.test, test/fixtures] }");
    const calls = ["read .env.test", "read test/fixtures/a/b.pem", "read .env", "write .env.test"];
    expect(await verdicts(world, calls, { oneCall })).toBe("deny deny deny deny");
    await trustPolicy(world.policy, world.env);
    expect(await verdicts(world, calls, { oneCall })).toBe("allow allow deny deny");
  });
});

test("exempt reaches no higher layer, built-in rule, sibling, heir or rule of its own file, and grants nothing", async () => {
  const all = ["above", "sibling", "heir", "own", "base", "~/.ssh/config"];
  const world = await trusted("extends: [./sibling.yaml, ./middle.yaml]\ndeny: { read: [heir] }", {
    [USER]: "deny: { read: [above] }",
    "sibling.yaml": "deny: { read: [sibling] }",
    "middle.yaml": JSON.stringify({
      extends: "./base.yaml",
      exempt: { read: all, write: "ambit.yaml" },
      deny: { read: "own" },
    }),
    "base.yaml": "extends: [ci]\ndeny: { read: [base] }",
  });
  const calls = [...all.map((name) => `read ${name}`), "write ambit.yaml"];
  expect(await verdicts(world, calls)).toBe("deny deny deny deny allow deny deny");
});

test("a link in the project does not carry an exemption to a secret", async () => {
  const world = await trusted("extends: [coding]\nexempt: { read: [.env.test] }", { ".env": "" });
  symlinkSync(".env", world.path(".env.test"));
  expect(await verdicts(world, ["read .env.test", "read .env"])).toBe("deny deny");
});

test.each([
  ["read .env.test", "exempt: { read: [.env.test] }"],
  ["write a [b]/c.pem", 'exempt: { write: ["a \\\\[b\\\\]/c.pem"] }'],
  ["shell gh auth token", "exempt: { spawn: [gh auth token] }"],
  ["shell gh auth status -a -t", "exempt: { spawn: [gh auth status -a -t] }"],
])("the refusal of %s names a line that lifts it", async (call, line) => {
  const world = await trusted("extends: [coding]", { "a [b]/c.pem": SECRET });
  expect((await decide(world, call)).reason).toContain(`add \`${line}\` to ambit.yaml, and run`);
  world.write("ambit.yaml", `extends: [coding]\n${line}`);
  await trustPolicy(world.policy, world.env);
  expect((await decide(world, call)).verdict).toBe("allow");
});

test("a refusal says what else it takes, and names no exempt where none would help", async () => {
  const world = await trusted("extends: [coding]\ndeny: { read: [own] }", { [USER]: "extends: [secrets]" });
  const reasonOf = async (call) => (await decide(world, call)).reason;
  expect(await reasonOf("read ~/.aws/config")).toContain(
    `${world.path(USER)} and ambit.yaml, with the same under allow.read`,
  );
  expect(await reasonOf("read own/.env")).not.toContain("exempt");
});

test("rules cite the preset that the policy names", async () => {
  const world = await trusted("extends: [coding]");
  for (const call of ["read a", "write a", "read .env", "delete ~/a", "read ~/a", "shell git push"]) {
    const cited = JSON.stringify(await decide(world, call)).match(/preset \w+/g);
    expect([...new Set(cited)], call).toEqual(["preset coding"]);
  }
});
