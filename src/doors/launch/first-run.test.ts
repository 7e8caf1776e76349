import { expect, test } from "vitest";
import { claudeState, codexConfig, withLoginMethod } from "./first-run.ts";

const bytes = (value) => Buffer.from(typeof value === "string" ? value : JSON.stringify(value));

test("Claude Code keeps its first-run answers, and no server that it added", () => {
  const last = {
    theme: "dark",
    mcpServers: { a: {} },
    projects: { "/app": { hasTrustDialogAccepted: true, mcpServers: { b: {} } } },
  };
  const state = claudeState(bytes({ projects: { "/other": {} } }), bytes(last), "/app");
  expect(JSON.parse(state)).toEqual({ theme: "dark", projects: { "/app": { hasTrustDialogAccepted: true } } });
});

test("Codex keeps its trust in the project, unless the user has said otherwise", () => {
  const trust = '[projects."/app"]\ntrust_level = "trusted"\n';
  const [last, distrust] = [
    bytes(`sandbox_mode = "danger-full-access"\n${trust}`),
    trust.replace('"trusted', '"untrusted'),
  ];
  expect(codexConfig(bytes('model = "a"'), last, "/app")).toBe(`model = "a"\n${trust}`);
  expect(codexConfig(bytes(distrust), last, "/app")).toBe(distrust);
});

test("Gemini keeps its way to log in, and gets its hooks back", () => {
  const security = { auth: { selectedType: "gemini-api-key" } };
  const settings = withLoginMethod(bytes({ hooks: { a: 1 } }), bytes({ hooks: {}, security }));
  expect(JSON.parse(settings)).toEqual({ hooks: { a: 1 }, security });
});
