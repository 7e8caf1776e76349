import { decodeName } from "../../os/file-name.ts";
import { addressOf, checked } from "../../os/native.ts";
import type { ReadStops } from "./filter.ts";
import { failure, ioctl, ioctlWithNumber, poll, readMemory } from "./libc.ts";
import { numberOf, STOPPED, type StoppedName } from "./syscalls.ts";

// The kernel's side of a stopped call: see seccomp_unotify(2).

const [RECV, SEND, ID_VALID, ADDFD, SET_FLAGS] = [0xc0502100, 0xc0182101, 0x40082102, 0x40182103, 0x40082104];
const [FLAG_CONTINUE, SYNC_WAKE_UP, POLLIN] = [1, 1, 1];
const PATH_MAX = 4096;
/** Most paths are shorter, and copying less of another process's memory is faster. */
const SHORT_PATH = 256;

const NAMES = new Map(Object.entries(STOPPED).map(([name, numbers]) => [numberOf(numbers), name as StoppedName]));

const memory = Buffer.alloc(65_536);
const [local, remote, reply] = [Buffer.alloc(16), Buffer.alloc(16), Buffer.alloc(24)];

/** One system call that waits for its answer. */
export class Syscall {
  readonly name: StoppedName;
  /** The id of the calling thread in this process's PID namespace. */
  readonly thread: number;
  readonly reads: ReadStops;
  readonly #listener: number;
  readonly #notification: Buffer;

  constructor({ descriptor, reads }: Listener, notification: Buffer) {
    this.reads = reads;
    this.name = NAMES.get(notification.readInt32LE(16)) as StoppedName;
    this.thread = notification.readUInt32LE(8);
    this.#listener = descriptor;
    this.#notification = notification;
  }

  int(index: number): number {
    return this.#notification.readInt32LE(32 + 8 * index);
  }

  long(index: number): number {
    return Number(this.#notification.readBigInt64LE(32 + 8 * index));
  }

  /** A copy of what an argument points to. The program cannot change it any more. */
  bytes(index: number, length: number): Buffer {
    if (length < 0 || length > memory.length) throw failure("E2BIG");
    if (this.#read(index, length) < length) throw failure("EFAULT");
    return Buffer.from(memory.subarray(0, length));
  }

  text(index: number): string {
    for (const length of [SHORT_PATH, PATH_MAX]) {
      const count = this.#read(index, length);
      const end = memory.indexOf(0);
      if (end >= 0 && end < count) return decodeName(memory.subarray(0, end));
      if (count < length) throw failure("EFAULT");
    }
    throw failure("ENAMETOOLONG");
  }

  /** False once the thread has died. Its id, and any data read through that id, may then be another thread's. */
  get isWaiting(): boolean {
    return ioctl(this.#listener, ID_VALID, this.#notification) === 0;
  }

  /** A negative result is an error number. */
  answer(result: number): void {
    this.#startReply().writeInt32LE(result, result < 0 ? 16 : 8);
    ioctl(this.#listener, SEND, reply);
  }

  /** Lets the kernel run the call. This allows nothing: a thread can rewrite the path, but the mounts still apply. */
  leaveToKernel(): void {
    this.#startReply().writeUInt32LE(FLAG_CONTINUE, 20);
    ioctl(this.#listener, SEND, reply);
  }

  /**
   * Copies a file descriptor into the program and returns its number there. The kernel could answer the call in the same
   * step, but if a signal or a suspend interrupts that step, the program's `open` returns 0.
   */
  give(descriptor: number, flags: number): number {
    this.#startReply().writeUInt32LE(descriptor, 12);
    reply.writeUInt32LE(flags, 20);
    return checked(ioctl(this.#listener, ADDFD, reply));
  }

  #startReply(): Buffer {
    for (let index = 0; index < reply.length; index++) reply[index] = index < 8 ? (this.#notification[index] ?? 0) : 0;
    return reply;
  }

  #read(index: number, length: number): number {
    if (local.readUInt32LE(8) === 0) local.writeBigUInt64LE(addressOf(memory));
    remote.writeUInt32LE(this.#notification.readUInt32LE(32 + 8 * index), 0);
    remote.writeUInt32LE(this.#notification.readUInt32LE(36 + 8 * index), 4);
    local.writeUInt32LE(memory.length, 8);
    remote.writeUInt32LE(length, 8);
    return readMemory(this.thread, local, 1, remote, 1, 0);
  }
}

/** The seccomp listener, which receives the system calls that one filter stops. */
export class Listener {
  readonly descriptor: number;
  readonly reads: ReadStops;
  readonly #polled: Int32Array;

  constructor(descriptor: number, reads: ReadStops) {
    this.reads = reads;
    this.descriptor = descriptor;
    this.#polled = Int32Array.of(descriptor, POLLIN);
    // From Linux 6.6 on, the program and the supervisor then hand one processor back and forth.
    ioctlWithNumber(descriptor, SET_FLAGS, SYNC_WAKE_UP);
  }

  /** The next call, if one comes within `patience` milliseconds. */
  receive(patience: number): Syscall | undefined {
    if (poll(this.#polled, 1, patience) < 1 || !((this.#polled[1] ?? 0) & (POLLIN << 16))) return undefined;
    const notification = Buffer.allocUnsafe(80).fill(0);
    return ioctl(this.descriptor, RECV, notification) === 0 ? new Syscall(this, notification) : undefined;
  }
}
