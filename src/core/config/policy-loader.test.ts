import { cpSync, rmSync, symlinkSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { SECRET, testWorld } from "../../../test/support/world.ts";
import { loadPolicy } from "./policy-loader.ts";
import { trustPolicy, trustRecordPath } from "./trust.ts";

async function verdicts(world, calls, options = {}) {
  const policy = await loadPolicy({ cwd: world.project, env: world.env, ...options });
  return calls.map((call) => policy.path(call.split(" ")[0], world.path(call.split(" ")[1]), false).verdict).join(" ");
}

describe.each([false, true])("trust (one call: %s)", (oneCall) => {
  test("a file that is not trusted can only tighten", async () => {
    const world = testWorld({
      files: { "~/.config/ambit/ambit.yaml": "allow: { read: [.] }" },
      policy:
        "extends: [coding]\notherwise: ask\nallow: { write: [.] }\nask: { read: [a], delete: [.] }\ndeny: { read: [b] }",
    });
    const calls = ["write x", "delete x", "read a", "read b", "read c"];
    expect(await verdicts(world, calls, { oneCall })).toBe("deny deny ask deny allow");
    await trustPolicy(world.policy, world.env);
    expect(await verdicts(world, calls, { oneCall })).toBe("allow ask ask deny allow");
  });

  test("the bans of a preset hold before the file that names it is trusted, and its grants do not", async () => {
    const world = testWorld({
      files: { "~/.config/ambit/ambit.yaml": "allow: { read: [.] }" },
      policy: "extends: [ci]",
    });
    const calls = ["read .env", "read a", "write a"];
    expect(await verdicts(world, calls, { oneCall })).toBe("deny allow deny");
    world.write("ambit.yaml", "version: 1");
    await trustPolicy(world.policy, world.env);
    expect(await verdicts(world, calls, { oneCall })).toBe("allow allow deny");
    world.write("ambit.yaml", "extends: [ci]");
    expect(await verdicts(world, calls, { oneCall })).toBe("deny allow deny");
  });

  test("after a change, the trusted content stays in force with the new tightenings", async () => {
    const world = testWorld({
      policy: "extends: [./base.yaml]\ndeny: { read: [a] }",
      files: { "base.yaml": "allow: { read: [.] }" },
    });
    await trustPolicy(world.policy, world.env);
    world.write("ambit.yaml", "allow: { write: [.] }\ndeny: { read: [b] }");
    world.write("base.yaml", "allow: { delete: [.] }\ndeny: { read: [c] }");
    const calls = ["read a", "read b", "read c", "read d", "write d", "delete d"];
    expect(await verdicts(world, calls, { oneCall })).toBe("deny deny deny allow deny deny");
  });
});

test("a policy whose record path is that of a trusted one does not hide the project above it", async () => {
  const world = testWorld({
    policy: "allow: { read: [.] }\ndeny: { read: [sub/a] }",
    files: { "sub/ambit.yaml": "version: 1" },
  });
  await trustPolicy(world.policy, world.env);
  cpSync(trustRecordPath(world.policy, world.env), trustRecordPath(world.path("sub/ambit.yaml"), world.env));
  expect((await loadPolicy({ cwd: world.path("sub"), env: world.env })).project).toBe(world.project);
  expect(await verdicts(world, ["read sub/a", "read sub/b"], { cwd: world.path("sub") })).toBe("deny allow");
  await expect(trustPolicy(world.path("sub/ambit.yaml"), world.env)).rejects.toThrow("another policy");
});

test("a file that is not trusted sets no alerts, tools or other settings", async () => {
  const world = testWorld({
    policy: { alerts: [{ webhook: "https://hooks.example.com" }], tools: { x: {} }, undo: { skip: ["."] } },
  });
  const policy = await loadPolicy({ cwd: world.project, env: world.env });
  expect(policy.settings).toMatchObject({ alerts: [], tools: {}, undo: {} });
  expect(policy.notices.join()).toContain("ambit trust");
});

test("a ban or question in any layer holds, and so does a stated `otherwise: deny`", async () => {
  const world = testWorld({
    files: { "~/system.yaml": "otherwise: deny\ndeny: { read: ['**/a'] }\nask: { read: [b] }" },
    policy: "otherwise: ask\nallow: { read: [.] }",
  });
  const options = { policy: world.policy, layersAbove: [world.path("~/system.yaml")] };
  expect(await verdicts(world, ["read x/a", "read b", "read c", "write c"], options)).toBe("deny ask allow deny");
});

test("paths start from the folder of the file that names them", async () => {
  const world = testWorld({
    policy: "extends: [./team/base.yaml]",
    files: { "team/base.yaml": "allow: { read: [docs] }" },
  });
  expect(await verdicts(world, ["read team/docs/a", "read docs/a"], { policy: world.policy })).toBe("allow deny");
});

test("a rule's root is resolved like a target, once", async () => {
  const world = testWorld({ policy: "allow: { read: [data] }", files: { "~/real/a": "", "~/other/a": "" } });
  symlinkSync(world.path("~/real"), world.path("data"));
  const policy = await loadPolicy({ policy: world.policy, cwd: world.project, env: world.env });
  rmSync(world.path("data"));
  symlinkSync(world.path("~/other"), world.path("data"));
  expect(["~/real/a", "~/other/a"].map((name) => policy.path("read", world.path(name), false).verdict)).toEqual([
    "allow",
    "deny",
  ]);
});

test("wildcards in the project's own path are not wildcards", async () => {
  const world = testWorld({ files: { "[a] {b,c}*/ambit.yaml": "allow: { read: ['*.{md,txt}'] }" } });
  const policy = await loadPolicy({ policy: world.path("[a] {b,c}*/ambit.yaml"), cwd: world.project, env: world.env });
  expect(["[a] {b,c}*/x.md", "a b/x.md"].map((name) => policy.path("read", world.path(name), false).verdict)).toEqual([
    "allow",
    "deny",
  ]);
});

test.each([
  ["extends: [codng]", /ambit.yaml:1: There is no preset "codng". Did you mean "coding"\?/],
  ["extends: [./ambit.yaml]", /leads back/],
  ["extends: [./none.yaml]", /does not exist/],
])("%s is an error", async (policy, message) => {
  const world = testWorld({ policy });
  await expect(loadPolicy({ policy: world.policy, cwd: world.project, env: world.env })).rejects.toThrow(message);
});

test("a policy knows when its files or its trust have changed", async () => {
  const world = testWorld({ policy: "allow: { read: [.] }" });
  const load = () => loadPolicy({ cwd: world.project, env: world.env });
  const first = await load();
  expect(first.isCurrent()).toBe(true);
  await trustPolicy(world.policy, world.env);
  expect(first.isCurrent()).toBe(false);
  const second = await load();
  world.write("ambit.yaml", "allow: { read: [src] }");
  expect(second.isCurrent()).toBe(false);
});

test("registries come from the user's settings, never the project's", async () => {
  const files = {
    "~/.npmrc": "registry=https://mirror.example.com:8443/npm\n",
    ".npmrc": "registry=https://other.example.com\n",
  };
  const world = testWorld({ policy: "extends: [ci]", files });
  const policy = await loadPolicy({ policy: world.policy, cwd: world.project, env: world.env });
  expect(["mirror.example.com:8443", "other.example.com"].map((host) => policy.network(host).verdict)).toEqual([
    "allow",
    "deny",
  ]);
});

describe("a file that was never trusted", () => {
  test("does not hide the bans of a trusted one above it", async () => {
    const world = testWorld({
      policy: "allow: { read: [.] }\ndeny: { read: ['**/a'] }",
      files: { "sub/ambit.yaml": "deny: { read: [b] }", "~/.config/ambit/ambit.yaml": "allow: { read: [.] }" },
    });
    await trustPolicy(world.policy, world.env);
    const calls = ["read sub/a", "read sub/b", "read sub/c"];
    expect(await verdicts(world, calls, { cwd: world.path("sub") })).toBe("deny deny allow");
  });

  test("does not widen the project, and neither does a repository of dotfiles", async () => {
    const files = { "~/ambit.yaml": "", "~/.git/HEAD": "", "~/.config/ambit/ambit.yaml": "allow: { write: [.] }" };
    expect(await verdicts(testWorld({ files }), ["write a", "write ~/a"])).toBe("allow deny");
  });

  const braces = "{0,1,2,3,4,5,6,7,8,9}".repeat(3);
  test.each([
    ["length", `# ${"x".repeat(300_000)}`, "256 KB"],
    ["patterns", { deny: { read: Array(30).fill(braces) } }, "over 20000 patterns"],
    ["exceptions", { deny: { read: { match: Array(30).fill("a"), except: braces } } }, "over 20000 patterns"],
  ])("is refused past a limit on its %s", async (_name, policy, message) => {
    await expect(verdicts(testWorld({ policy }), [])).rejects.toThrow(message);
  });

  test("is not quoted when it is a link to something else", async () => {
    const world = testWorld({ files: { "~/.vault-token": SECRET } });
    symlinkSync("../.vault-token", world.policy);
    await expect(verdicts(world, [])).rejects.toThrow(/must be keys with values\.$/);
  });
});

test("escaped wildcards and backslashes are names", async () => {
  const policy = { allow: { read: ["a\\\\b", "\\{1..3\\}"] } };
  expect(await verdicts(testWorld(), ["read a\\b", "read {1..3}", "read 2"], { policy })).toBe("allow allow deny");
});

test("a cached policy has the same rules and settings, fresh or expired", async () => {
  const world = testWorld({ policy: "extends: [coding]\nallow:\n  network: [a.test]\ndeny:\n  tool: [b]" });
  const load = async (oneCall) => {
    const { rules, settings } = await loadPolicy({ policy: world.policy, cwd: world.project, env: world.env, oneCall });
    return { rules, settings };
  };
  const expected = await load(false);
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  for (const seconds of [1, 1, 60, 1]) {
    vi.advanceTimersByTime(seconds * 1000);
    expect(await load(true)).toEqual(expected);
    expect(world.exists(`${world.state}/cache/policies`)).toBe(true);
  }
});

test("a linked worktree has the trust of its project, and a clone has none", async () => {
  const files = { "base.yaml": "allow: { read: [.] }" };
  const world = testWorld({ policy: "extends: [./base.yaml]", files, git: true });
  await trustPolicy(world.policy, world.env);
  world.git("worktree", "add", "../topic");
  world.git("clone", ".", "../clone");
  world.write("~/topic/base.yaml", "allow: { write: [.] }\ndeny: { read: [b] }");
  const calls = ["read ~/topic/a", "read ~/topic/b", "write ~/topic/a", "read a"];
  expect(await verdicts(world, calls, { cwd: world.path("~/topic") })).toBe("allow deny deny deny");
  rmSync(world.path("~/topic/ambit.yaml"));
  expect(await verdicts(world, calls, { cwd: world.path("~/topic") })).toBe("allow deny deny deny");
  expect(await verdicts(world, ["read ~/clone/a"], { cwd: world.path("~/clone") })).toBe("deny");
});
