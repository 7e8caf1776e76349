import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { tryLock } from "../../src/core/os/lock.ts";
import { REPOSITORY } from "./world.ts";

const INSTALL_LOCK = join(REPOSITORY, "node_modules/.cache/ambit-clients.lock");

/** Installs the pinned clients if they are missing, and gives a PATH on which they and their Node come first. */
export function clientsPath() {
  const release = waitForOtherInstalls();
  try {
    execFileSync(process.execPath, [join(REPOSITORY, "scripts/setup.mjs"), "test/clients"]);
  } finally {
    release();
  }
  return `${join(REPOSITORY, "test/clients/node_modules/.bin")}:${process.env.PATH}`;
}

/** An install takes longer than `withLock` waits. */
function waitForOtherInstalls() {
  for (;;) {
    const release = tryLock(INSTALL_LOCK);
    if (release) return release;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
  }
}
