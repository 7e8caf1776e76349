// What a user's state folder has after a few commands, and a new world would have to make again in every test.
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { unlessThrown } from "../../src/core/model/errors.ts";
import { CACHE, SANDBOX_LEVEL } from "../../src/core/state/layout.ts";

/** These make the state folder in any case. Other commands get a cache only where that folder is there. */
const MAKE_STATE = ["mcp", "trust", "verify"];
/** The hook's tests watch its cache grow, and `run` has little code. */
const WITHOUT_CACHE = ["hook", "run"];

/** Vitest's global set-up: the folder through which the worlds of one run pass V8's code caches on. */
export function setup() {
  const folder = mkdtempSync(join(tmpdir(), "ambit-caches-"));
  process.env.AMBIT_TEST_CACHES = folder;
  return () => rmSync(folder, { recursive: true, force: true });
}

/** Lends a state folder the code cache of each command that it runs, and takes it back with what was added. */
export function codeCachesOf(state) {
  const shared = process.env.AMBIT_TEST_CACHES;
  const lent = new Set();
  return {
    lend(command) {
      const name = `code-${command}-${process.version}`;
      const isWanted = !WITHOUT_CACHE.includes(command) && (MAKE_STATE.includes(command) || existsSync(state));
      if (!shared || !isWanted || lent.has(name)) return;
      lent.add(name);
      copyIfThere(join(shared, name), join(state, CACHE.path, name));
    },
    takeBack() {
      for (const name of lent) unlessThrown(() => renameSync(join(state, CACHE.path, name), join(shared, name)));
    },
  };
}

/** Spares a state folder the trial of the sandbox, if this process has made one. */
export function lendSandboxLevel(state) {
  copyIfThere(join(process.env.AMBIT_HOME, SANDBOX_LEVEL.path), join(state, SANDBOX_LEVEL.path));
}

/** A test may have broken the state folder on purpose. */
function copyIfThere(from, to) {
  if (!existsSync(from)) return;
  unlessThrown(() => {
    mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
    copyFileSync(from, to);
  });
}
