import { spawn } from "node:child_process";
import { closeSync, readlinkSync, writeFileSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { constants } from "node:os";
import { join } from "node:path";
import { AmbitError, messageOf } from "../../core/model/errors.ts";
import { REFUSED } from "../../core/model/exit-status.ts";
import { Channel, listenAt } from "../../core/os/channel.ts";
import { peerOf } from "../../core/os/peer.ts";
import { AMBIT_SCRIPT, type Environment, INSTALL_FOLDER } from "../../core/os/places.ts";
import { environmentOf } from "../../core/os/processes.ts";
import type { BindMount } from "../../core/sandbox/mounts/mounts.ts";
import { copyDescriptor } from "../../core/supervisor/kernel/libc.ts";
import { type FromClient, HATCH_FOLDER, HATCH_SOCKET, type ToClient } from "./hatch-protocol.ts";

const CLIENT = "client.cjs";
const MOST_CLIENTS = 256;

/** A start of Ambit inside the sandbox. Any program there can make one, so none of this is trusted. */
export interface Visit {
  readonly words: readonly string[];
  readonly node: string;
  /** As this process numbers it. */
  readonly pid: number;
  readonly cwd: string;
  readonly env: Environment;
  /** Starts Ambit outside the sandbox, on the client's streams, by default with the same words. */
  runOutside(env: Environment, words?: readonly string[]): Promise<ToClient>;
}

/** The one way from a launched agent's sandbox to Ambit: a socket, and a client that stands in for the command. */
export class Hatch {
  readonly mounts: readonly BindMount[];
  readonly #server: Server;
  readonly #clients = new Set<Socket>();
  readonly #serving = new Set<Promise<unknown>>();
  readonly #serve: (visit: Visit) => Promise<ToClient>;

  private constructor(folder: string, serve: (visit: Visit) => Promise<ToClient>) {
    this.#serve = serve;
    this.#server = createServer((socket) => this.#accept(socket));
    this.#server.maxConnections = MOST_CLIENTS;
    writeFileSync(join(folder, CLIENT), "");
    this.mounts = [
      { source: folder, at: HATCH_FOLDER, writable: false },
      { source: join(INSTALL_FOLDER, "dist/hatch-client.cjs"), at: join(HATCH_FOLDER, CLIENT), writable: false },
    ];
  }

  static async open(folder: string, serve: (visit: Visit) => Promise<ToClient>): Promise<Hatch> {
    const hatch = new Hatch(folder, serve);
    await listenAt(hatch.#server, join(folder, HATCH_SOCKET));
    return hatch;
  }

  /** Ends the commands that still run, and waits until their changes are judged. */
  async close(): Promise<void> {
    this.#server.close();
    for (const socket of this.#clients) socket.destroy();
    await Promise.all(this.#serving);
  }

  #accept(socket: Socket): void {
    let signal: ((name: NodeJS.Signals) => void) | undefined;
    this.#clients.add(socket);
    socket.on("close", () => {
      this.#clients.delete(socket);
      signal?.("SIGKILL");
    });
    const channel: Channel<FromClient, ToClient> = new Channel(socket, (message) => {
      if ("signal" in message) return signal?.(message.signal);
      if (signal) return;
      signal = () => {};
      const pid = peerOf(socket) as number;
      const runOutside = (env: Environment, words: readonly string[] = visit.words): Promise<ToClient> =>
        new Promise((done, fail) => {
          if (socket.destroyed) throw new AmbitError("The caller has gone.");
          const stdio = [0, 1, 2].map((descriptor) => copyDescriptor(pid, descriptor));
          const child = spawn(process.execPath, [AMBIT_SCRIPT, ...words], { cwd, env, stdio, detached: true });
          for (const descriptor of stdio) closeSync(descriptor);
          // On SIGUSR1, Node would open its debugger.
          signal = (name) => void (/^SIG(INT|TERM|HUP|QUIT|WINCH|KILL)$/.test(name) && child.kill(name));
          child
            .on("error", fail)
            .on("exit", (code, by) => done({ status: code ?? 128 + constants.signals[by ?? "SIGKILL"] }));
        });
      const cwd = readlinkSync(`/proc/${pid}/cwd`);
      const visit: Visit = {
        words: message.words.map(String),
        node: `${message.node}`,
        pid,
        cwd,
        env: environmentOf(pid),
        runOutside,
      };
      const serving: Promise<unknown> = this.#serve(visit)
        .catch((error): ToClient => ({ status: REFUSED, error: messageOf(error) }))
        .then((reply) => channel.send(reply))
        .finally(() => this.#serving.delete(serving));
      this.#serving.add(serving);
    });
  }
}
