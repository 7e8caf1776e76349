import { cFunction, checked } from "./native.ts";

const O_CLOEXEC = 0o2000000;
const pipe2 = cFunction("int pipe2(void *, int)");
const pipe = cFunction("int pipe(void *)");
const F_SETPIPE_SZ = 1031;
const fcntl = cFunction("int fcntl(int, int, int)");

/** A real pipe. What Node gives a child is a socket, which cannot be opened as `/dev/stderr`. */
export function openPipe(): { read: number; write: number } {
  const ends = new Int32Array(2);
  // On macOS Node itself keeps other descriptors from a child.
  checked(process.platform === "linux" ? pipe2(ends, O_CLOEXEC) : pipe(ends));
  return { read: ends[0] as number, write: ends[1] as number };
}

/** Says whether the pipe now holds that many bytes. Only Linux can do it, and only within the user's quota. */
export function widenPipe(descriptor: number, bytes: number): boolean {
  return process.platform === "linux" && fcntl(descriptor, F_SETPIPE_SZ, bytes) >= 0;
}
