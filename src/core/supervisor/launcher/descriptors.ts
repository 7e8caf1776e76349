import { closeSync } from "node:fs";
import { shortSocketPath } from "../../os/channel.ts";
import { addressOf, cFunction, checked } from "../../os/native.ts";
import { bind, O_CLOEXEC } from "../kernel/libc.ts";

// Passes open descriptors between processes, which Node can do only for sockets. See SCM_RIGHTS in unix(7).

const [AF_UNIX, SOCK_STREAM, SOCK_DGRAM, SOL_SOCKET, SCM_RIGHTS] = [1, 1, 2, 1, 1];
const [MSG_DONTWAIT, MSG_CMSG_CLOEXEC] = [0x40, 0x40000000];
/** Where each part lies in one buffer, after the `msghdr` itself. */
const [DATA_VECTOR, DATA, CONTROL, DESCRIPTORS, END] = [56, 72, 80, 96, 128];

const socket = cFunction("int socket(int, int, int)");
const socketpair = cFunction("int socketpair(int, int, int, void *)");
const connect = cFunction("int connect(int, void *, int)");
const sendmsg = cFunction("long sendmsg(int, void *, int)");
const recvmsg = cFunction("long recvmsg(int, void *, int)");

export function unixAddress(path: string | Buffer): Buffer {
  return Buffer.concat([Buffer.of(AF_UNIX, 0), Buffer.from(path)]);
}

export function socketPair(): [number, number] {
  const ends = new Int32Array(2);
  checked(socketpair(AF_UNIX, SOCK_STREAM | O_CLOEXEC, 0, ends));
  return [ends[0] as number, ends[1] as number];
}

function socketAt(path: string, attach: typeof bind): number {
  const short = shortSocketPath(path);
  const descriptor = checked(socket(AF_UNIX, SOCK_DGRAM | O_CLOEXEC, 0));
  try {
    const address = unixAddress(short.path);
    checked(attach(descriptor, address, address.length));
    return descriptor;
  } catch (error) {
    closeSync(descriptor);
    throw error;
  } finally {
    short.release();
  }
}

/** One byte of data, and room for eight descriptors. */
function newMessage(): Buffer {
  const message = Buffer.alloc(END);
  const point = (at: number, to: number, length: number): void => {
    message.writeBigUInt64LE(addressOf(message) + BigInt(to), at);
    message.writeUInt32LE(length, at + 8);
  };
  point(16, DATA_VECTOR, 1);
  point(32, CONTROL, END - CONTROL);
  point(DATA_VECTOR, DATA, 1);
  return message;
}

export function listenForDescriptors(path: string): number {
  return socketAt(path, bind);
}

export function sendDescriptors(path: string, descriptors: readonly number[]): void {
  const message = newMessage();
  const length = DESCRIPTORS - CONTROL + 4 * descriptors.length;
  for (const at of [40, CONTROL]) message.writeUInt32LE(length, at);
  message.writeInt32LE(SCM_RIGHTS, message.writeInt32LE(SOL_SOCKET, CONTROL + 8));
  for (const [index, descriptor] of descriptors.entries()) message.writeInt32LE(descriptor, DESCRIPTORS + 4 * index);
  const sender = socketAt(path, connect);
  try {
    checked(sendmsg(sender, message, 0));
  } finally {
    closeSync(sender);
  }
}

/** None if no message waits. */
export function receiveDescriptors(listener: number): number[] {
  const message = newMessage();
  if (recvmsg(listener, message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0) return [];
  const count = (message.readUInt32LE(CONTROL) - (DESCRIPTORS - CONTROL)) / 4;
  return Array.from({ length: count }, (_each, index) => message.readInt32LE(DESCRIPTORS + 4 * index));
}
