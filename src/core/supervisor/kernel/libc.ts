import { constants, Stats } from "node:fs";
import { constants as system } from "node:os";
import { decodeName, onDisk } from "../../os/file-name.ts";
import { cFunction, checked, errno } from "../../os/native.ts";
import { numberOf, OWN, STOPPED } from "./syscalls.ts";

// The Linux calls that the supervisor makes and Node lacks. Each gives -1 on failure: see `checked`.

export const [AT_FDCWD, AT_SYMLINK_NOFOLLOW, AT_REMOVEDIR, AT_SYMLINK_FOLLOW, AT_EMPTY_PATH] = [
  -100, 0x100, 0x200, 0x400, 0x1000,
];
export const [O_CLOEXEC, O_PATH, O_TMPFILE_BIT] = [0o2000000, 0o10000000, 0o20000000];
export const [RESOLVE_NO_MAGICLINKS, RESOLVE_NO_SYMLINKS, RESOLVE_BENEATH, RESOLVE_IN_ROOT] = [2, 4, 8, 16];
export const [RENAME_NOREPLACE, RENAME_EXCHANGE] = [1, 2];
const AT_EACCESS = 0x200;
const STATX_WANTED = 0x1fff;

export const close = cFunction("int close(int)");
export const ioctl = cFunction("int ioctl(int, unsigned long, void *)");
export const ioctlWithNumber = cFunction("int ioctl(int, unsigned long, long)");
export const poll = cFunction("int poll(void *, unsigned long, int)");
export const prctl = cFunction("int prctl(int, long, long, long, long)");
export const umask = cFunction("int umask(int)");
export const unshare = cFunction("int unshare(int)");
export const fchdir = cFunction("int fchdir(int)");
export const bind = cFunction("int bind(int, void *, int)");
export const memfdCreate = cFunction("int memfd_create(const char *, int)");
export const readMemory = cFunction("long process_vm_readv(int, void *, long, void *, long, long)");
export const mkdirat = cFunction("int mkdirat(int, const char *, int)");
export const unlinkat = cFunction("int unlinkat(int, const char *, int)");
export const symlinkat = cFunction("int symlinkat(const char *, int, const char *)");
export const linkat = cFunction("int linkat(int, const char *, int, const char *, int)");
export const fchownat = cFunction("int fchownat(int, const char *, int, int, int)");
export const utimensat = cFunction("int utimensat(int, const char *, void *, int)");
export const lsetxattr = cFunction("int lsetxattr(const char *, const char *, void *, size_t, int)");
export const lremovexattr = cFunction("int lremovexattr(const char *, const char *)");
export const syscallWithBuffer = cFunction("long syscall(long, long, long, void *)");
export const syscallWithNumbers = cFunction("long syscall(long, long, long, long)");
const syscallWithBuffers = cFunction("long syscall(long, void *, void *)");
const syscallAt = cFunction("long syscall(long, long, const char *, long, long, void *)");
const syscallOpen = cFunction("long syscall(long, long, const char *, void *, long)");
const syscallRename = cFunction("long syscall(long, long, const char *, long, const char *, long)");
const readlinkat = cFunction("long readlinkat(int, const char *, void *, size_t)");

const [OPENAT2 = -1, RENAMEAT2 = -1, MKNODAT = -1, STATX = -1, FACCESSAT2 = -1] = [
  STOPPED.openat2,
  STOPPED.renameat2,
  STOPPED.mknodat,
  STOPPED.statx,
  STOPPED.faccessat2,
].map((each) => numberOf(each));
const how = new Uint32Array(6);
const scratch = Buffer.alloc(4096);

/** Made once, since capturing a stack takes longer than most calls. */
const failures: Record<string, Error> = {};

/** An error that carries the errno to answer a system call with. */
export function failure(code: keyof typeof system.errno): Error {
  failures[code] ??= Object.assign(new Error(code), { errno: -system.errno[code], code });
  return failures[code];
}

/** A path as C takes it. */
export function cPath(path: string): string | Buffer {
  const bytes = onDisk(path);
  return typeof bytes === "string" ? bytes : Buffer.concat([bytes, Buffer.of(0)]);
}

export function openat2(folder: number, path: string, flags: number, resolve = 0, mode = 0): number {
  how[0] = flags | O_CLOEXEC;
  how[2] = mode;
  how[4] = resolve;
  return syscallOpen(OPENAT2, folder, cPath(path), how, how.byteLength);
}

export function renameat2(from: number, name: string, to: number, newName: string, flags: number): number {
  return syscallRename(RENAMEAT2, from, cPath(name), to, cPath(newName), flags);
}

export function mknodat(folder: number, name: string, mode: number): number {
  return syscallAt(MKNODAT, folder, cPath(name), mode, 0, null);
}

/** Checks with the effective ids, as plain `access` would give root its capabilities back. */
export function accessAt(folder: number, name: string, mode: number): number {
  return syscallAt(FACCESSAT2, folder, cPath(name), mode, AT_EACCESS | AT_SYMLINK_NOFOLLOW, null);
}

export function readLink(folder: number, name: string): string {
  return decodeName(scratch.subarray(0, checked(readlinkat(folder, cPath(name), scratch, scratch.length))));
}

/** What `statx` says of an entry. */
export interface Inode {
  /** The id of the mount through which it was reached. */
  readonly mount: number;
  /** One of the `S_IF` constants. */
  readonly type: number;
  readonly links: number;
  /** The inode number as its two halves, since it may have more bits than a double. */
  readonly number: string;
}

function statx(folder: number, name: string, flags: number): number {
  return syscallAt(STATX, folder, cPath(name), flags | AT_EMPTY_PATH, STATX_WANTED, scratch);
}

/** An empty name means the file descriptor itself. */
export function inodeAt(folder: number, name: string, follows = false): Inode | undefined {
  if (statx(folder, name, follows ? 0 : AT_SYMLINK_NOFOLLOW) < 0) return undefined;
  const number = `${word(32)} ${word(36)}`;
  return { mount: word(144), type: scratch.readUInt16LE(28) & constants.S_IFMT, links: word(16), number };
}

const word = (at: number): number => scratch.readUInt32LE(at);
const long = (at: number): number => word(at) + scratch.readInt32LE(at + 4) * 2 ** 32;
const time = (at: number): number => long(at) * 1000 + word(at + 8) / 1e6;

/** `lstat` relative to a folder's file descriptor, with the fields that Ambit reads. Node's own takes only a path. */
export function statsAt(folder: number, name: string): Stats | undefined {
  if (statx(folder, name, AT_SYMLINK_NOFOLLOW) < 0)
    return errno() === system.errno.ENOENT ? undefined : (checked(-1) as never);
  const [major, minor, stats] = [word(136), word(140), Object.create(Stats.prototype)];
  stats.dev = (minor & 0xff) + (major & 0xfff) * 2 ** 8 + (minor >>> 8) * 2 ** 20 + (major >>> 12) * 2 ** 44;
  stats.ino = word(32) + word(36) * 2 ** 32;
  stats.mode = scratch.readUInt16LE(28);
  stats.nlink = word(16);
  stats.uid = word(20);
  stats.gid = word(24);
  stats.size = long(40);
  stats.atimeMs = time(64);
  stats.birthtimeMs = time(80);
  stats.ctimeMs = time(96);
  stats.mtimeMs = time(112);
  return stats;
}

/** A copy of a descriptor of another process, also of one that hides its `/proc/PID/fd`. */
export function copyDescriptor(pid: number, descriptor: number): number {
  const handle = checked(syscallWithNumbers(numberOf(OWN.pidfd_open) ?? -1, pid, 0, 0));
  try {
    return checked(syscallWithNumbers(numberOf(OWN.pidfd_getfd) ?? -1, handle, descriptor, 0));
  } finally {
    close(handle);
  }
}

const CAPABILITY_HEADER = Uint32Array.of(0x20080522, 0);

/** Runs synchronous work with no more rights than a confined program has, which even as root has no capabilities. */
export function withoutCapabilities(work: () => void): void {
  const [get = -1, set = -1] = [numberOf(OWN.capget), numberOf(OWN.capset)];
  const sets = new Uint32Array(6);
  checked(syscallWithBuffers(get, CAPABILITY_HEADER, sets));
  // Each half holds the effective, permitted and inheritable set.
  checked(
    syscallWithBuffers(
      set,
      CAPABILITY_HEADER,
      sets.map((bits, index) => (index % 3 === 0 ? 0 : bits)),
    ),
  );
  try {
    work();
  } finally {
    syscallWithBuffers(set, CAPABILITY_HEADER, sets);
  }
}
