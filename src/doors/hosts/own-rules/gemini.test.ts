import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { testWorld } from "../../../../test/support/world.ts";
import { geminiRules } from "./gemini.ts";

const DENYING = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch"\ndecision = "deny"\npriority = 1\n';

/** The pid of a hook whose host was started with `words`. */
async function hookOf(words) {
  const script = 'console.log(require("child_process").spawn("cat", { stdio: "inherit" }).pid)';
  const host = spawn(process.execPath, ["-e", script, "--", ...words]);
  onTestFinished(() => void host.stdin.end());
  return Number.parseInt(String((await once(host.stdout, "data"))[0]), 10);
}

test.runIf(process.platform === "linux").each([
  [[], {}, []],
  [["--admin-policy=none.toml,~/rules/a.toml"], {}, ["deny"]],
  [[], { policyPaths: ["~/rules"] }, ["deny"]],
  [[], { adminPolicyPaths: ["../rules/a.toml"] }, ["deny"]],
  [["--policy", "none.toml"], { policyPaths: ["~/rules"] }, []],
])("Gemini's policies are found by %j and %j", async (words, settings, verdicts) => {
  const files = { "~/rules/a.toml": DENYING, "~/.gemini/settings.json": JSON.stringify(settings) };
  const { project, env } = testWorld({ files });
  const rules = await geminiRules({ cwd: project, project, env, pid: await hookOf(words) });
  expect(rules.filter((rule) => rule.matches("touch a")).map(({ verdict }) => verdict)).toEqual(verdicts);
});
