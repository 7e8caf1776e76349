// What a user's state folder has after a few commands, and a new world would have to make again in every test.
import { chmodSync, copyFileSync, existsSync, lchownSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { unlessThrown } from "../../src/core/model/errors.ts";
import { CACHE, SANDBOX_LEVEL } from "../../src/core/state/layout.ts";

/** These make the state folder in any case. Other commands get a cache only where that folder is there. */
const MAKE_STATE = ["mcp", "trust", "verify"];
/** The programs with a cache of their own that a command may start. */
const STARTS = {
  hook: ["resident", "supervisor"],
  run: ["resident", "supervisor"],
  mcp: ["supervisor"],
  launch: ["supervisor"],
};

/** Makes the folder for what the tests of one run share, and gives the function that removes it. */
export function shareCaches() {
  const folder = mkdtempSync(join(tmpdir(), "ambit-caches-"));
  // Another user must be able to reach its copy of Ambit.
  chmodSync(folder, 0o755);
  process.env.AMBIT_TEST_CACHES = folder;
  return () => rmSync(folder, { recursive: true, force: true });
}

/**
 * Lends a state folder V8's code cache of each command that it runs, and takes it back with what was added.
 * A cache fits one install, and must belong to its user: with `uid` it is for that user's copy of Ambit.
 */
export function codeCachesOf(state, uid = undefined) {
  const shared = process.env.AMBIT_TEST_CACHES;
  const lent = new Set();
  const kept = (name) => join(shared, `${name}-${uid ?? "own"}`);
  return {
    lend(command) {
      const name = `code-${command}-${process.version}`;
      const isWanted = existsSync(state) || (!uid && MAKE_STATE.includes(command));
      if (!shared || !isWanted || lent.has(name)) return;
      lent.add(name);
      copyIfThere(kept(name), join(state, CACHE.path, name), uid);
      for (const program of STARTS[command] ?? []) this.lend(program);
    },
    takeBack() {
      for (const name of lent) unlessThrown(() => renameSync(join(state, CACHE.path, name), kept(name)));
    },
  };
}

/** Spares a state folder the trial of the sandbox. */
export function lendSandboxLevel(state) {
  const [shared, own] = [process.env.AMBIT_TEST_CACHES, join(state, SANDBOX_LEVEL.path)];
  if (shared && !existsSync(own)) copyIfThere(join(shared, SANDBOX_LEVEL.path), own);
}

/** A test may have broken the state folder on purpose. */
function copyIfThere(from, to, uid = undefined) {
  if (!existsSync(from)) return;
  unlessThrown(() => {
    mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
    copyFileSync(from, to);
    if (uid) for (const path of [dirname(to), to]) lchownSync(path, uid, uid);
  });
}
