import { constants } from "node:fs";
import { constants as system } from "node:os";
import ipaddr from "ipaddr.js";
import { cFunction, checked, errno } from "../../os/native.ts";
import { bind, close, O_CLOEXEC, poll } from "./libc.ts";

// Steps on the supervisor's copy of a program's socket. The socket stays in the sandbox's network namespace.

export const [AF_UNIX, AF_INET, AF_INET6, SOCK_STREAM, SOCK_DGRAM] = [1, 2, 10, 1, 2];
const [SOL_SOCKET, SO_TYPE, IPPROTO_IPV6, IPV6_V6ONLY, F_GETFL, F_SETFL] = [1, 3, 41, 26, 3, 4];
const [POLLOUT, POLLERR] = [4, 8];
/** The loopback answers within the call, unless the kernel defers the packet to another processor. */
const LOOPBACK_MS = 2;
const { EINPROGRESS, ECONNREFUSED } = system.errno;

const socket = cFunction("int socket(int, int, int)");
const connect = cFunction("int connect(int, void *, int)");
const fcntl = cFunction("int fcntl(int, int, long)");
const getsockname = cFunction("int getsockname(int, void *, void *)");
const getsockopt = cFunction("int getsockopt(int, int, int, void *, void *)");
const setsockopt = cFunction("int setsockopt(int, int, int, void *, int)");

/** The address and port in a `sockaddr_in` or `sockaddr_in6`. IPv4 inside IPv6 counts as itself. */
export function inetIn(address: Buffer): { family: number; host: string; port: number } | undefined {
  const family = address.length >= 16 ? address.readUInt16LE(0) : 0;
  if (family !== AF_INET && (family !== AF_INET6 || address.length < 24)) return undefined;
  const bytes = family === AF_INET ? address.subarray(4, 8) : address.subarray(8, 24);
  const host = ipaddr.process(ipaddr.fromByteArray([...bytes]).toString()).toString();
  return { family, host, port: address.readUInt16BE(2) };
}

/** A port of 127.0.0.1, as a socket of either family names it. */
export function loopbackAddress(family: number, port: number): Buffer {
  const address = Buffer.alloc(family === AF_INET ? 16 : 28);
  address.writeUInt16BE(port, address.writeUInt16LE(family));
  if (family === AF_INET) address.set([127, 0, 0, 1], 4);
  else address.set([255, 255, 127, 0, 0, 1], 18);
  return address;
}

export function typeOf(descriptor: number): number {
  const type = Int32Array.of(0);
  checked(getsockopt(descriptor, SOL_SOCKET, SO_TYPE, type, Int32Array.of(4)));
  return type[0] as number;
}

export function isBlocking(descriptor: number): boolean {
  return (checked(fcntl(descriptor, F_GETFL, 0)) & constants.O_NONBLOCK) === 0;
}

/** Gives 0 or the negative error number, and never waits for a server. After a refusal the socket can be used again. */
export function tryConnect(descriptor: number, address: Buffer): number {
  const attempt = (): number => (connect(descriptor, address, address.length) < 0 ? -errno() : 0);
  const flags = checked(fcntl(descriptor, F_GETFL, 0));
  fcntl(descriptor, F_SETFL, flags | constants.O_NONBLOCK);
  try {
    const result = attempt();
    if (result !== -EINPROGRESS) return result;
    const polled = Int32Array.of(descriptor, POLLOUT);
    poll(polled, 1, LOOPBACK_MS);
    return (polled[1] as number) & (POLLERR << 16) ? attempt() : result;
  } finally {
    fcntl(descriptor, F_SETFL, flags);
  }
}

/** Readies a socket for `loopbackAddress`, and gives the port that it will come from. */
export function takeSourcePort(descriptor: number, family: number): number {
  const address = Buffer.alloc(family === AF_INET ? 16 : 28);
  address.writeUInt16LE(family);
  // Both fail on a socket that the program has bound itself.
  if (family === AF_INET6) setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, Int32Array.of(0), 4);
  bind(descriptor, address, address.length);
  checked(getsockname(descriptor, address, Int32Array.of(address.length)));
  return address.readUInt16BE(2);
}

/** Whether a program still holds a Unix socket's file. It does not notice: a datagram socket's `connect` sends nothing. */
export function isBound(address: Buffer): boolean {
  const probe = checked(socket(AF_UNIX, SOCK_DGRAM | O_CLOEXEC, 0));
  const result = tryConnect(probe, address);
  close(probe);
  return result !== -ECONNREFUSED;
}
