// `ambit hook` is started for every tool call, so its usual forms have a bundle without the other commands.
import { join } from "node:path";
import { cFunction } from "../../core/os/native.ts";
import { HOST_NAMES } from "../../doors/hosts/host.ts";
import hook from "./commands/hook.ts";

/** The answer and its record are written, so the host need not wait for Node to tear down its heap and threads. */
function exitAtOnce(status: number): never {
  process.on("exit", () => {
    try {
      cFunction("void _exit(int)")(status);
    } catch {
      // Without koffi the answer was a refusal, and Node's own exit must deliver it.
    }
  });
  process.exit(status);
}

const [host = "", flag, value, ...more] = process.argv.slice(3);
const isInstalled = flag === "--installed" && value === undefined;
const hasPolicy = flag === "--policy" && value !== undefined && more.length === 0;

if (HOST_NAMES.some((name) => name === host) && (flag === undefined || isInstalled || hasPolicy)) {
  const status = hook.run({ operands: [host], options: { installed: isInstalled, policy: value }, rest: [] });
  Promise.resolve(status).then(exitAtOnce);
} else {
  require(join(import.meta.dirname, "cli.cjs"));
}
