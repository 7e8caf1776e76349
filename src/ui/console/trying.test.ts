import { expect, test } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { tryCall } from "./trying.ts";

test("typed text is read as what it looks like, without the spaces around it, or not at all", async () => {
  const files = { ".env": "KEY=sk-0123456789abcdef", "my notes.txt": "", "src/a.js": "", test: "" };
  const world = testWorld({ policy: { extends: ["coding"] }, files });
  const place = { cwd: world.project, policy: world.policy };
  const expected = {
    ".env": "read deny",
    " .env\n": "read deny",
    "~/.ssh/id_ed25519": "read deny",
    "src/a.js": "read allow",
    "my notes.txt": "read allow",
    "https://example.com/?a=1&b=2": "network ask",
    "POST https://example.com": "network ask",
    "cat .env": "shell deny",
    ls: "shell allow",
    "example.com": null,
    "tracker/create_issue": null,
    test: null,
  };
  const answers = {};
  for (const target of Object.keys(expected)) {
    const trial = await tryCall({ target, sandbox: true }, place, world.env);
    answers[target] = trial && `${trial.op} ${trial.decision.verdict}`;
  }
  expect(answers).toEqual(expected);
  expect((await tryCall({ op: "read", target: ".env " }, place, world.env)).decision.verdict).toBe("deny");
});

test("a tool is decided on the input and context that were typed", async () => {
  const when = 'input.amount <= 100 && context.role == "agent"';
  const world = testWorld({ policy: { allow: { tool: [{ match: "refund", when }] } } });
  const refund = (input, context) =>
    tryCall({ op: "tool", target: "refund", input, context }, { cwd: world.project, policy: world.policy }, world.env);
  const trials = [await refund('{"amount": 50}', '{"role": "agent"}'), await refund('{"amount": 50}', '{"role": "x"}')];
  expect(trials.map(({ decision }) => decision.verdict)).toEqual(["allow", "deny"]);
  expect(trials[1].remedy.edits[0].yaml).toContain('context.role == "x"');
  await expect(refund("[1]")).rejects.toThrow("must be an object");
});
