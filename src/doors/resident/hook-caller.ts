import { closeSync, existsSync, readFileSync, readlinkSync, writeSync } from "node:fs";
import { Socket } from "node:net";
import { environmentOf } from "../../core/os/processes.ts";
import { HOOK_SCRIPT_NAME } from "../hosts/folders.ts";
import type { HookCall } from "../hosts/hook.ts";
import { HOST_NAMES } from "../hosts/host.ts";
import { BASH_CLIENT } from "../hosts/rewrite.ts";
import { argumentsOf } from "./bell.ts";

/** The descriptor on which `bin/ambit-hook.bash` holds its input. */
const CALL = 4;

/** Writes a line and closes the pipe. Bytes that do not fit at once are sent asynchronously, so this never blocks. */
export function sendReply(fd: number, line: string): void {
  const bytes = Buffer.from(line);
  let rest: Buffer | undefined;
  try {
    rest = bytes.subarray(writeSync(fd, bytes));
  } finally {
    if (rest?.length) new Socket({ fd, readable: false }).on("error", () => {}).end(rest);
    else closeSync(fd);
  }
}

/** Reads the script's call from `/proc`. `undefined` if the script belongs to another installation of Ambit. */
export function callOf(pid: number): HookCall | undefined {
  const [node = "", state, name, client] = argumentsOf(pid, HOOK_SCRIPT_NAME) ?? [];
  const host = HOST_NAMES.find((each) => each === name);
  if (!host) return undefined;
  return {
    host,
    pid,
    node: existsSync(node) ? node : process.execPath,
    runsWithBash: client === BASH_CLIENT,
    cwd: readlinkSync(`/proc/${pid}/cwd`),
    env: { ...environmentOf(pid), AMBIT_HOME: state },
    input: () => readFileSync(`/proc/${pid}/fd/${CALL}`, "utf8"),
    isGuardedOnly: true,
  };
}
