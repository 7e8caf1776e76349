import type { Socket } from "node:net";
import { cFunction } from "./native.ts";

const [SOL_SOCKET, SO_PEERCRED] = [1, 17];
const getsockopt = cFunction("int getsockopt(int, int, int, void *, void *)");

/** The process that made the other end of a Unix socket. `undefined` for any other descriptor. Linux only. */
export function peerOf(socket: Socket | number): number | undefined {
  const descriptor =
    typeof socket === "number" ? socket : (socket as unknown as { _handle: { fd: number } })._handle.fd;
  const credentials = new Int32Array(3);
  const isKnown = getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, credentials, Int32Array.of(12)) === 0;
  return (isKnown && credentials[0]) || undefined;
}
