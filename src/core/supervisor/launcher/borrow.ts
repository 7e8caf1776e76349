// Takes over another process's standard streams. The kernel copies a descriptor only for a process that may trace its
// holder, which Yama forbids on Ubuntu. A pipe, or a file that is appended to, can be opened anew through `/proc`.
import { closeSync, constants, createWriteStream, openSync, readlinkSync, statSync } from "node:fs";
import { Socket } from "node:net";
import { Writable } from "node:stream";
import { codeOf } from "../../model/errors.ts";
import { cFunction, checked } from "../../os/native.ts";
import { processFile } from "../../os/processes.ts";
import { copyDescriptor } from "../kernel/libc.ts";

const { O_APPEND, O_NONBLOCK, O_RDONLY, O_WRONLY } = constants;

const [MSG_DONTWAIT, MSG_NOSIGNAL] = [0x40, 0x4000];
const LONGEST_PAUSE_MS = 32;

const send = cFunction("long send(int, void *, size_t, int)");

const linkOf = (pid: number, descriptor: number): string => `/proc/${pid}/fd/${descriptor}`;

export function isNullDevice(pid: number, descriptor: number): boolean {
  return readlinkSync(linkOf(pid, descriptor)) === "/dev/null";
}

/** A descriptor that reads what the other's would. Throws if the kernel refuses. */
export function borrowInput(pid: number, descriptor: number): number {
  const link = linkOf(pid, descriptor);
  return readlinkSync(link).startsWith("pipe:") ? openSync(link, O_RDONLY) : copyDescriptor(pid, descriptor);
}

/** A stream that writes where the other's descriptor would, and never blocks. Throws if the kernel refuses. */
export function borrowOutput(pid: number, descriptor: number): Writable {
  const link = linkOf(pid, descriptor);
  const stats = statSync(link);
  if (stats.isFIFO()) return new Socket({ fd: openSync(link, O_WRONLY | O_NONBLOCK), readable: false });
  if (stats.isSocket()) return socketWriter(copyDescriptor(pid, descriptor));
  const flags = Number.parseInt(/^flags:\s+(\d+)/m.exec(processFile(pid, `fdinfo/${descriptor}`))?.[1] ?? "", 8);
  const hasNoPosition = flags & O_APPEND || isNullDevice(pid, descriptor);
  return createWriteStream("", {
    fd: hasNoPosition ? openSync(link, O_WRONLY | O_APPEND) : copyDescriptor(pid, descriptor),
  });
}

/** A `Socket` would make it non-blocking for all who share it, such as the host's shell. */
function socketWriter(descriptor: number): Writable {
  async function sendAll(bytes: Buffer): Promise<void> {
    for (let [sent, pause] = [0, 1]; sent < bytes.length && !stream.destroyed; ) {
      try {
        sent += checked(send(descriptor, bytes.subarray(sent), bytes.length - sent, MSG_DONTWAIT | MSG_NOSIGNAL));
        pause = 1;
      } catch (error) {
        if (codeOf(error) !== "EAGAIN") throw error;
        await new Promise((resume) => setTimeout(resume, pause));
        pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
      }
    }
  }
  const stream = new Writable({ write: (bytes, _encoding, done) => void sendAll(bytes).then(() => done(), done) });
  return stream.on("close", () => closeSync(descriptor));
}
