// Runs before every test file, so that a test which forgets its world still cannot reach the real home folder.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { afterAll } from "vitest";
import { lendSandboxLevel } from "./caches.ts";

const CLIENTS = ["claude", "codex", "gemini", "qwen", "copilot", "opencode", "cursor", "cursor-agent"];

const home = mkdtempSync(join(tmpdir(), "ambit-home-"));
process.env.HOME = home;
process.env.AMBIT_HOME = join(home, "state");
lendSandboxLevel(process.env.AMBIT_HOME);
for (const name of Object.keys(process.env)) {
  if (/^(XDG_|DBUS_|(WAYLAND_)?DISPLAY$|XPC_|CLAUDE|ANTHROPIC|CODEX|GEMINI|npm_)/.test(name)) delete process.env[name];
}
// A worker may have run other files, whose links are gone.
process.env.AMBIT_TEST_PATH ??= process.env.PATH;
process.env.PATH = process.env.AMBIT_TEST_PATH.split(":").map(withoutClients).join(":");
afterAll(() => rmSync(home, { recursive: true, force: true }));

/** `ambit init` and `doctor` start the clients that they find, and a test must never find this machine's own. */
function withoutClients(folder, index) {
  if (!CLIENTS.some((name) => existsSync(join(folder, name)))) return folder;
  const links = join(home, `.path-${index}`);
  mkdirSync(links);
  for (const name of readdirSync(folder).filter((each) => !CLIENTS.includes(each)))
    symlinkSync(resolve(folder, name), join(links, name));
  // The sandbox shows what is on the PATH, and the links lead into this installation.
  return `${links}:${dirname(folder)}`;
}
