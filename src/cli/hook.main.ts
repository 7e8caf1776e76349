// `ambit hook` is started for every tool call, so its usual forms have a bundle without the other commands.
import { join } from "node:path";
import { HOST_NAMES } from "../hosts/host.ts";
import hook from "./commands/hook.ts";

const [host = "", flag, value, ...more] = process.argv.slice(3);
const isInstalled = flag === "--installed" && value === undefined;
const hasPolicy = flag === "--policy" && value !== undefined && more.length === 0;

if (HOST_NAMES.some((name) => name === host) && (flag === undefined || isInstalled || hasPolicy)) {
  const status = hook.run({ operands: [host], options: { installed: isInstalled, policy: value }, rest: [] });
  // Ending at once spares taking the heap apart.
  Promise.resolve(status).then(process.exit);
} else {
  require(join(import.meta.dirname, "cli.cjs"));
}
