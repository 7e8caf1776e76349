// Takes over another process's standard streams. The kernel copies a descriptor only for a process that may trace its
// holder, which Yama forbids on Ubuntu. A pipe, or a file that is appended to, can be opened anew through `/proc`.
import { constants, createWriteStream, openSync, readlinkSync, statSync } from "node:fs";
import { Socket } from "node:net";
import type { Writable } from "node:stream";
import { processFile } from "../../os/processes.ts";
import { copyDescriptor } from "../kernel/libc.ts";

const { O_APPEND, O_NONBLOCK, O_RDONLY, O_WRONLY } = constants;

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
  if (stats.isSocket()) return new Socket({ fd: copyDescriptor(pid, descriptor), readable: false });
  const flags = Number.parseInt(/^flags:\s+(\d+)/m.exec(processFile(pid, `fdinfo/${descriptor}`))?.[1] ?? "", 8);
  const hasNoPosition = flags & O_APPEND || isNullDevice(pid, descriptor);
  return createWriteStream("", {
    fd: hasNoPosition ? openSync(link, O_WRONLY | O_APPEND) : copyDescriptor(pid, descriptor),
  });
}
