import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Digest } from "../../core/alerts/digest.ts";
import type { Destination } from "../../core/alerts/outbox.ts";
import { type Environment, homeFolder } from "../../core/os/places.ts";
import { sendSignal } from "../../core/os/processes.ts";
import { isRejection } from "../export/http-failure.ts";
import { SYSLOG_TEXT_BYTES, sendToSyslog } from "../export/syslog.ts";
import { type AlertMessage, messageFor } from "./message.ts";
import { post } from "./webhook.ts";

const TIMEOUT_MS = 10_000;

/** Makes one attempt, and rejects if the destination did not take the message. */
export function deliver(destination: Destination, digest: Digest, env: Environment): Promise<void> {
  const message = messageFor(digest);
  if ("webhook" in destination) {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    return post(destination, message, env, signal).catch((error) => {
      if (!isRejection(error)) throw error;
      // An agent's text can trip a size limit or a firewall. The totals hold none, so it cannot silence an alert.
      return post(destination, messageFor({ ...digest, events: [] }), env, signal);
    });
  }
  if ("command" in destination) return run(destination.command, message, env);
  const text = Buffer.from(message.text.replaceAll("\n", " | ")).toString("utf8", 0, SYSLOG_TEXT_BYTES);
  const time = new Date().toISOString();
  return sendToSyslog(new URL(destination.syslog), [{ severity: "warning", time, kind: "alert", text }]);
}

/** An agent's text reaches the command only as JSON on standard input, never as an argument. */
async function run(command: readonly string[], message: AlertMessage, env: Environment): Promise<void> {
  const [program = "", ...args] = command.map((word) => word.replace(/^~(?=\/)/, () => homeFolder(env)));
  const child = spawn(program, args, { stdio: ["pipe", "ignore", "ignore"], detached: true });
  const timer = setTimeout(() => child.pid && sendSignal(-child.pid, "SIGKILL"), TIMEOUT_MS);
  // A command need not read its input.
  child.stdin.on("error", () => {}).end(`${JSON.stringify(message)}\n`);
  const [status, signal] = await once(child, "exit").finally(() => clearTimeout(timer));
  if (status !== 0) throw new Error(`${program} ended with ${signal ?? `status ${status}`}`);
}
