import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AmbitError, codeOf } from "../../../core/model/errors.ts";
import { type Environment, INSTALL_FOLDER } from "../../../core/os/places.ts";
import { endpointsOf, relay } from "./relay.ts";

export interface OfflineOptions {
  readonly cwd: string;
  /** The whole environment. */
  readonly env: Environment;
  /** The ports of this machine's loopback that the program can reach, under the same numbers. */
  readonly ports: readonly number[];
  /** Milliseconds until the program is killed. */
  readonly timeout?: number;
}

export interface OfflineRun {
  /** `null` if it was killed. */
  readonly exitCode: number | null;
  /** Standard output and error together. */
  readonly output: string;
}

/** Runs a program in a network namespace of its own, so that it can reach nothing but `ports`. */
export async function runOffline(argv: readonly string[], options: OfflineOptions): Promise<OfflineRun> {
  const { cwd, env, ports, timeout = 180_000 } = options;
  const folder = mkdtempSync(join(tmpdir(), "ambit-ports-"));
  const ends = ports.map((port) => endpointsOf(folder, port));
  const relays = await Promise.all(ends.map(({ file, loopback }) => relay(file, loopback)));
  const inside = [process.execPath, join(INSTALL_FOLDER, "dist/offline.cjs"), folder, JSON.stringify(ports), ...argv];
  const child = spawn("bwrap", ["--unshare-net", "--die-with-parent", "--dev-bind", "/", "/", ...inside], {
    cwd,
    env,
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      output += text;
    });
  }
  const timer = setTimeout(() => child.pid && process.kill(-child.pid, "SIGKILL"), timeout);
  try {
    const [exitCode] = await once(child, "exit");
    return { exitCode, output };
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    throw new AmbitError("A real client is only run cut off from the network, which needs bubblewrap. Install it.");
  } finally {
    clearTimeout(timer);
    for (const each of [child.stdout, child.stderr]) each.destroy();
    for (const server of relays) server.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
