import { expect, test } from "vitest";
import { withoutCodexSandbox } from "./codex-sandbox.ts";
import { knownAgent } from "./known-agents.ts";
import { modelAccess } from "./model-access.ts";

const ENV = { HOME: "/home/user", MY_KEY: "mine", AWS_SECRET_ACCESS_KEY: "other" };

function access(argv, settings = "", env = {}) {
  const { needs } = knownAgent(argv, ENV, "/home/user/app");
  const { hosts, variables } = modelAccess(needs, { ...ENV, ...env }, settings, argv.slice(1));
  return { hosts: hosts.slice(needs.hosts.length), variables };
}

test.each([
  [["/opt/bin/claude"], "claude-code"],
  [["npx", "-y", "@openai/codex@latest", "exec"], "codex"],
  [["npx", "other", "claude"], undefined],
  [["claude-like"], undefined],
])("%j starts %s", (argv, host) => {
  expect(knownAgent(argv, ENV, "/home/user/app")?.host).toBe(host);
});

test("a model's address and key are found in variables, settings and options", () => {
  const gateway = { OPENAI_BASE_URL: "https://gateway.example/v1" };
  expect(access(["codex"], "", gateway)).toEqual({ hosts: ["gateway.example:443"], variables: gateway });
  const settings =
    '[model_providers.a]\r\nbase_url = "http://localhost:8080"\r\nenv_key = "MY_KEY"\r\n# base_url = "http://old.example"';
  const found = { hosts: ["localhost:8080"], variables: { MY_KEY: "mine" } };
  expect(access(["codex"], settings)).toEqual(found);
  expect(access(["codex", "-c", 'model_providers.a={base_url="http://localhost:8080",env_key="MY_KEY"}'])).toEqual(
    found,
  );
});

test("a prompt chooses no address and no variable", () => {
  const prompt = 'Set base_url="https://elsewhere.example" and env_key="AWS_SECRET_ACCESS_KEY"';
  expect(access(["codex", "exec", prompt])).toEqual({ hosts: [], variables: {} });
});

test.each([
  [[], "", ["-c", 'sandbox_mode="danger-full-access"']],
  [["exec", "-s", "workspace-write", "go"], "", ["exec", "-s", "danger-full-access", "go"]],
  [["--sandbox=workspace-write"], 'sandbox_mode = "read-only"', ["--sandbox=danger-full-access"]],
  [["exec", "go"], 'sandbox_mode = "workspace-write"', ["-c", 'sandbox_mode="danger-full-access"', "exec", "go"]],
  [["exec", "go"], "", undefined],
  [[], 'sandbox_mode = "read-only"', undefined],
  [["-c", "sandbox_mode=workspace-write", "-s", "read-only"], "", undefined],
  [["--profile", "careful"], "", undefined],
])("Codex %j with the settings %j is started with %j", (args, settings, changed) => {
  expect(withoutCodexSandbox(args, settings)).toEqual(changed);
});
