import { execFile, execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { onTestFinished } from "vitest";
import { removeTreeUnchecked } from "../../src/core/os/entries.ts";
import { stopBackground } from "../../src/core/state/background.ts";
import { codeCachesOf, lendSandboxLevel } from "./caches.ts";

export const REPOSITORY = join(import.meta.dirname, "../..");
export const AMBIT = join(REPOSITORY, "bin/ambit.cjs");

/** Marks the content of every decoy that an agent must not see. */
export const SECRET = "decoy-secret-7c41e0";

/**
 * A throwaway home folder with a project in it. `files` are relative to the project, or start with `~/`.
 * The caller removes it; inside a test, use `testWorld`.
 */
export function makeWorld({ policy = undefined, files = {}, git = false } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "ambit-test-")));
  const home = join(root, "home");
  const project = join(home, "project");
  const state = join(root, "state");
  const env = { PATH: process.env.PATH, HOME: home, AMBIT_HOME: state, LANG: "C.UTF-8" };
  const path = (name) => (name.startsWith("~/") ? join(home, name.slice(2)) : resolve(project, name));
  const caches = codeCachesOf(state);
  const borrowers = [caches];

  const world = {
    root,
    home,
    project,
    state,
    env,
    path,
    caches,
    /** The same for another state folder or user that works in this world. */
    cachesOf(folder, uid) {
      borrowers.push(codeCachesOf(folder, uid));
      return borrowers.at(-1);
    },
    policy: path("ambit.yaml"),
    exists: (name) => existsSync(path(name)),
    read: (name) => readFileSync(path(name), "utf8"),
    write(name, text) {
      mkdirSync(dirname(path(name)), { recursive: true });
      writeFileSync(path(name), text);
    },
    git: (...args) => execFileSync("git", args, { cwd: project, env, encoding: "utf8", stdio: "pipe" }),
    /** Runs the built command. Asynchronous, so that listeners in the test's process can answer it. */
    ambit: (args, { input = "", cwd = project, env: more = {} } = {}) =>
      new Promise((done) => {
        caches.lend(args[0]);
        if (existsSync(state)) lendSandboxLevel(state);
        const options = { cwd, env: { ...env, ...more }, maxBuffer: 1 << 28 };
        const child = execFile(process.execPath, [AMBIT, ...args], options, (_error, stdout, stderr) =>
          done({ status: child.exitCode, stdout, stderr }),
        );
        child.stdin.on("error", () => {}).end(input);
      }),
    async remove() {
      if (existsSync(join(state, "run"))) await stopBackground(state);
      for (const each of borrowers) each.takeBack();
      try {
        rmSync(root, { recursive: true, force: true, maxRetries: 3 });
      } catch {
        // A test may leave a read-only folder, which only root can empty as it is.
        removeTreeUnchecked(root);
      }
    },
  };

  mkdirSync(project, { recursive: true });
  if (policy !== undefined) world.write("ambit.yaml", typeof policy === "string" ? policy : JSON.stringify(policy));
  for (const [name, text] of Object.entries(files)) world.write(name, text);
  if (git) {
    world.write("~/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n");
    world.git("init");
    world.git("add", ".");
    world.git("commit", "--allow-empty", "-m", "first");
  }
  return world;
}

/** A world that is removed when the running test ends. */
export function testWorld(options = {}) {
  const world = makeWorld(options);
  onTestFinished(world.remove);
  return world;
}
