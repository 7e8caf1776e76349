// Runs before every test file, so that a test which forgets its world still cannot reach the real home folder.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

const home = mkdtempSync(join(tmpdir(), "ambit-home-"));
process.env.HOME = home;
process.env.AMBIT_HOME = join(home, "state");
for (const name of Object.keys(process.env)) {
  if (/^(XDG_|CLAUDE|ANTHROPIC|CODEX|GEMINI|npm_)/.test(name)) delete process.env[name];
}
afterAll(() => rmSync(home, { recursive: true, force: true }));
