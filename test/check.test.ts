import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { describeWith, hasProgram } from "./support/needs.ts";
import { AMBIT, testWorld } from "./support/world.ts";

const POLICY = "version: 1\nallow:\n  read: [.]\n  spawn: ['*']\n  delete: [build, logs]\nask:\n  delete: [src]\n";

test("check explains, and its exit status is the verdict", async () => {
  const world = testWorld({ policy: POLICY, files: { "src/a": "", "src/b": "" }, git: true });
  world.write("src/a", "changed");
  const check = async (...args) => {
    const { status, stdout } = await world.ambit(["check", "--policy", "ambit.yaml", "--sandbox", "off", ...args]);
    return `${stdout.replaceAll(world.project, "PROJECT")}exit ${status}`;
  };
  expect(await check("read", "src/a")).toBe("allow read PROJECT/src/a\n      allow.read . (ambit.yaml:3)\nexit 0");
  expect(await check("delete", "docs")).toBe(
    "deny  delete PROJECT/docs\n      No rule allows it. Deleting is allowed in build and logs (ambit.yaml:5).\nexit 1",
  );
  const asked = await check("shell", "ls && rm -r src");
  expect(asked).toContain("ask   delete PROJECT/src (2 files, 1 with uncommitted changes)  ← rm -r src\n");
  expect(asked).toMatch(/exit 3$/);
  expect(await check("read", "\u001b[2Jx")).toContain("PROJECT/\\u001b[2Jx");
  expect((await world.ambit(["--policy", "ambit.yaml", "check", "read", "src/a"])).status).toBe(0);
  expect(world.exists(`${world.state}/audit`)).toBe(false);
});

test("a batch gets one decision a line, bad lines too", async () => {
  const world = testWorld({ policy: POLICY });
  const input =
    '\ufeff{"op":"read","target":"a"}\r\n\nnot json\n{"op":"reed","target":"a"}\n{"op":"read"}\nnull\n{"op":"delete","target":"src"}';
  const { status, stdout } = await world.ambit(["check", "--batch", "--policy", "ambit.yaml"], { input });
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).verdict),
  ).toEqual(["allow", "deny", "deny", "deny", "deny", "ask"]);
  expect(status).toBe(0);
});

test("a policy grants nothing until it is trusted, and trust shows what changed", async () => {
  const world = testWorld({ policy: POLICY });
  expect(await world.ambit(["check", "read", "a"])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("ambit trust"),
  });
  await world.ambit(["trust"]);
  expect((await world.ambit(["check", "read", "a"])).status).toBe(0);
  world.write("ambit.yaml", POLICY.replace("build, logs", "."));
  expect((await world.ambit(["check", "delete", "a"])).status).toBe(1);
  expect((await world.ambit(["trust", "--yes"])).stdout).toContain("-  delete: [build, logs]\n+  delete: [.]\n");
  expect((await world.ambit(["check", "delete", "a"])).status).toBe(0);
});

test.each([
  [["chek"], 'Did you mean "check"?'],
  [["init", "--host", "claude"], 'Did you mean "claude-code"?'],
  [["check", "spawn", "rm", "-rf", "a"], "put -- before that command"],
  [["check", "--jsn"], 'Did you mean "--json"?'],
  [["check", "--sandbox", "maybe"], "Use on or off."],
  [["check", "--policy", "good.yaml", "reed", "a"], 'Did you mean "read"?'],
  [["check", "read"], "Name an operation and its target"],
  [["check", "--policy", "none.yaml", "read", "a"], "no such policy file"],
  [["check", "read", "a"], 'ambit.yaml:2: Unknown key "raed" in allow. Did you mean "read"?'],
])("ambit %j is a wrong call", async (args, message) => {
  const world = testWorld({ policy: "allow:\n  raed: [.]", files: { "good.yaml": POLICY } });
  expect(await world.ambit(args)).toEqual({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
});

const COMPLETE = {
  bash: 'source <(ambit completion bash); COMP_WORDS=(ambit check --sandbox ""); COMP_CWORD=3; _ambit; echo $COMPREPLY',
  zsh: 'compdef() { :; }; compadd() { echo $2; }; source <(ambit completion zsh); words=(ambit check --sandbox ""); CURRENT=4; _ambit',
  fish: 'ambit completion fish | source; complete -C "ambit check --sandbox " | string match on',
};

for (const [shell, script] of Object.entries(COMPLETE)) {
  describeWith(shell, hasProgram(shell), `completion in ${shell}`, () => {
    test("offers an option's values", () => {
      const world = testWorld({ files: { "bin/ambit": `#!/bin/sh\nexec "${process.execPath}" "${AMBIT}" "$@"\n` } });
      execFileSync("chmod", ["+x", world.path("bin/ambit")]);
      const env = { ...world.env, PATH: `${world.path("bin")}:${world.env.PATH}` };
      expect(execFileSync(shell, ["-c", script], { cwd: world.project, env, encoding: "utf8" })).toBe("on\n");
    });
  });
}
