import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/**
 * A project with a home folder and Ambit state of its own, so that an example touches nothing of yours.
 * `files` are relative to the project. All of it is removed when the process ends.
 */
export function throwawayWorld(files) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "ambit-example-")));
  process.once("exit", () => rmSync(root, { recursive: true, force: true }));
  const home = join(root, "home");
  const cwd = join(home, "project");
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  const { PATH, TERM, NO_COLOR, TMPDIR } = process.env;
  return { root, cwd, env: { PATH, TERM, NO_COLOR, TMPDIR, HOME: home, AMBIT_HOME: join(root, "state") } };
}
