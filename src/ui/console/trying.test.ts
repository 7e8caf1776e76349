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
