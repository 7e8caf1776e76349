import { type ChildProcess, spawn } from "node:child_process";
import type { Socket as DatagramSocket } from "node:dgram";
import type { Server, Socket } from "node:net";
import { join } from "node:path";
import { INSTALL_FOLDER } from "../../os/places.ts";
import type { Namespaces } from "../linux/namespaces.ts";

export interface SocketRequest {
  readonly id: number;
  readonly task: "listen" | "connect" | "bind";
  readonly port: number;
}

const IDLE_MS = 20_000;

/**
 * Fetches sockets from a session's loopback. A socket stays in the namespace that it was made in, so this process
 * can serve the sandbox with no relay between. The helper that makes them runs only while it is wanted.
 */
export class SocketHelper {
  readonly #namespaces: Namespaces;
  readonly #waiting = new Map<number, (handle: unknown) => void>();
  #helper: ChildProcess | undefined;
  #idle: NodeJS.Timeout | undefined;
  #sent = 0;

  constructor(namespaces: Namespaces) {
    this.#namespaces = namespaces;
  }

  /** Port 0 takes any. `undefined` if the port is taken. */
  async listen(port: number): Promise<Server | undefined> {
    const server = (await this.#send("listen", port)) as Server | undefined;
    return server
      ?.on("connection", (socket) => allowHalfOpen(socket))
      .on("error", () => {})
      .unref();
  }

  /** `undefined` if nothing listens there. */
  async connect(port: number): Promise<Socket | undefined> {
    const socket = (await this.#send("connect", port)) as Socket | undefined;
    return socket && allowHalfOpen(socket);
  }

  /** A datagram socket on any port. */
  async bind(): Promise<DatagramSocket | undefined> {
    const socket = (await this.#send("bind", 0)) as DatagramSocket | undefined;
    return socket?.on("error", () => {}).unref();
  }

  close(): void {
    clearTimeout(this.#idle);
    this.#helper?.kill("SIGKILL");
    this.#helper = undefined;
    for (const answer of this.#waiting.values()) answer(undefined);
  }

  #send(task: SocketRequest["task"], port: number): Promise<unknown> {
    if (!this.#namespaces.isOpen) return Promise.resolve(undefined);
    const id = this.#sent++;
    const helper = this.#helper ?? this.#start();
    clearTimeout(this.#idle);
    helper.ref();
    return new Promise((done) => {
      this.#waiting.set(id, (handle) => {
        this.#waiting.delete(id);
        done(handle);
        if (this.#waiting.size > 0) return;
        helper.unref();
        this.#idle = setTimeout(() => this.close(), IDLE_MS).unref();
      });
      helper.send({ id, task, port } satisfies SocketRequest, () => {});
    });
  }

  #start(): ChildProcess {
    const args = [
      ...this.#namespaces.entering("network"),
      process.execPath,
      join(INSTALL_FOLDER, "dist/socket-helper.cjs"),
    ];
    const helper = spawn(this.#namespaces.tools.nsenter, args, {
      cwd: "/",
      env: {},
      detached: true,
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    const forget = (): void => {
      if (this.#helper === helper) this.close();
    };
    helper
      .on("message", ({ id }: SocketRequest, handle) => this.#waiting.get(id)?.(handle))
      .on("exit", forget)
      .on("error", forget);
    helper.channel?.unref();
    this.#helper = helper;
    return helper;
  }
}

function allowHalfOpen(socket: Socket): Socket {
  socket.allowHalfOpen = true;
  return socket.on("error", () => {}).setNoDelay();
}
