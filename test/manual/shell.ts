import { spawn } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { unlessThrown } from "../../src/core/model/errors.ts";
import { AMBIT } from "../support/world.ts";

const END = /\0end (\d+) (\d)\n/;
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** One bash for a whole page, so that `cd`, `export`, `$?` and jobs carry over as they do for a reader. */
export function shellIn(world) {
  const bin = join(world.root, "bin");
  mkdirSync(bin);
  symlinkSync(AMBIT, join(bin, "ambit"));
  const env = { ...world.env, PATH: `${bin}:${world.env.PATH}` };
  // Detached, so that nothing can ask on the terminal of whoever runs the tests.
  const bash = spawn("bash", ["--norc"], { cwd: world.project, env, detached: true });
  let printed = "";
  let check = () => {};
  bash.stdout.setEncoding("utf8").on("data", (chunk) => {
    printed += chunk;
    check();
  });
  bash.on("exit", () => {
    printed += "The shell has ended.\0end 1 1\n";
    check();
  });
  bash.stdin.write("exec 2>&1; trap '_failed=1' ERR; _status=0; _restore() { return $_status; }\n");

  return {
    /** `failed` tells whether any command of the script failed, and `status` is that of the last. */
    run: (script) =>
      new Promise((done) => {
        for (const [, command] of script.matchAll(/\bambit ([a-z]+)/g)) world.caches.lend(command);
        check = () => {
          const end = END.exec(printed);
          if (!end) return;
          done({ output: printed.slice(0, end.index), status: Number(end[1]), failed: end[2] === "1" });
          printed = printed.slice(end.index + end[0].length);
        };
        bash.stdin.write(`_failed=0; _restore && :; eval ${quoted(script)} </dev/null\n`);
        bash.stdin.write(`_status=$?; printf '\\0end %d %d\\n' $_status $_failed\n`);
      }),
    close: () => unlessThrown(() => process.kill(-bash.pid, "SIGKILL")),
  };
}
