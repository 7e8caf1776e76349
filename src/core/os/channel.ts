import { closeSync, constants, openSync } from "node:fs";
import { connect, type Server, type Socket } from "node:net";
import { basename, dirname } from "node:path";
import { readLines } from "./lines.ts";

const LONGEST_MESSAGE = 32 << 20;
const LONGEST_SOCKET_PATH = 100;

/** Messages over a Unix socket, one JSON value a line. */
export class Channel<In, Out> {
  readonly socket: Socket;

  constructor(socket: Socket, onMessage: (message: In) => void) {
    this.socket = socket;
    const onLine = (line: string): void => {
      try {
        if (!socket.destroyed) onMessage(JSON.parse(line));
      } catch {
        socket.destroy();
      }
    };
    readLines(socket, onLine, LONGEST_MESSAGE).catch(() => {});
  }

  /** False while the other side is behind. */
  send(message: Out): boolean {
    return this.socket.write(`${JSON.stringify(message)}\n`);
  }

  /** Sends what a stream gives, no faster than the other side takes it. */
  relay(stream: NodeJS.ReadableStream, wrap: (base64: string) => Out): void {
    stream.on("data", (chunk: Buffer) => {
      if (this.send(wrap(chunk.toString("base64")))) return;
      stream.pause();
      this.socket.once("drain", () => stream.resume());
    });
  }

  /** Writes what `relay` sent, and reads no more until the stream has taken it. */
  deliver(base64: string, stream: NodeJS.WritableStream): void {
    if (!stream.writable || stream.write(Buffer.from(base64, "base64")) || this.socket.isPaused()) return;
    this.socket.pause();
    const resume = (): void => {
      stream.off("drain", resume).off("close", resume);
      this.socket.resume();
    };
    stream.on("drain", resume).on("close", resume);
  }
}

/** A socket's path may have about 100 bytes. Linux can reach a longer one through its folder's descriptor. */
export function shortSocketPath(path: string): { path: string; release(): void } {
  if (Buffer.byteLength(path) <= LONGEST_SOCKET_PATH || process.platform !== "linux") return { path, release() {} };
  const folder = openSync(dirname(path), constants.O_RDONLY | constants.O_DIRECTORY);
  return { path: `/proc/self/fd/${folder}/${basename(path)}`, release: () => closeSync(folder) };
}

/** Node's own `signal` option can keep a closed socket, and all that it refers to, for as long as the signal lives. */
export function destroyedOnAbort(socket: Socket, signal: AbortSignal): Socket {
  const destroy = (): void => void socket.destroy();
  if (signal.aborted) return socket.destroy();
  signal.addEventListener("abort", destroy);
  return socket.on("close", () => signal.removeEventListener("abort", destroy));
}

export function listenAt(server: Server, path: string): Promise<void> {
  const short = shortSocketPath(path);
  return new Promise(
    (done, fail) =>
      void server.on("close", short.release).once("error", fail).listen({ path: short.path, exclusive: true }, done),
  );
}

export async function connectTo(path: string): Promise<Socket> {
  const short = shortSocketPath(path);
  return new Promise<Socket>((done, fail) => {
    const socket: Socket = connect(short.path, () => done(socket)).once("error", fail);
  }).finally(short.release);
}
