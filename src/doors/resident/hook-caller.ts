import { closeSync, constants, existsSync, openSync, readFileSync, readlinkSync, type Stats, writeSync } from "node:fs";
import { Socket } from "node:net";
import { reachableTarget } from "../../core/os/entries.ts";
import { fileIdentity } from "../../core/os/identity.ts";
import { INSTALL_FOLDER } from "../../core/os/places.ts";
import { environmentOf } from "../../core/os/processes.ts";
import { HOOK_SCRIPT_NAME } from "../hosts/folders.ts";
import type { HookCall } from "../hosts/hook.ts";
import { HOST_NAMES } from "../hosts/host.ts";

/** The file descriptors that `bin/ambit-hook.bash` holds while it waits. */
const [REPLY, CALL, REQUEST_FIFO] = [3, 4, 5];

/** Whether this process is a hook script that is still waiting. The pid alone could have been reused. */
export function holdsRequestFifo(pid: number, fifo: Stats): boolean {
  const held = reachableTarget(`/proc/${pid}/fd/${REQUEST_FIFO}`);
  return held !== undefined && fileIdentity(held) === fileIdentity(fifo);
}

export function openReply(pid: number): number {
  return openSync(`/proc/${pid}/fd/${REPLY}`, constants.O_WRONLY | constants.O_NONBLOCK);
}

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
  const [script, node = "", state, name] = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0").slice(-5);
  const host = HOST_NAMES.find((each) => each === name);
  if (!host || script !== `${INSTALL_FOLDER}/bin/${HOOK_SCRIPT_NAME}`) return undefined;
  return {
    host,
    pid,
    node: existsSync(node) ? node : process.execPath,
    cwd: readlinkSync(`/proc/${pid}/cwd`),
    env: { ...environmentOf(pid), AMBIT_HOME: state },
    input: () => readFileSync(`/proc/${pid}/fd/${CALL}`, "utf8"),
    isGuardedOnly: true,
  };
}
