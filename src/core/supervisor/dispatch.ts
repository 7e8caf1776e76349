import { constants } from "node:fs";
import { WRITING_FLAGS } from "./kernel/filter.ts";
import { AT_EMPTY_PATH, AT_FDCWD, AT_REMOVEDIR, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW } from "./kernel/libc.ts";
import type { Syscall } from "./kernel/listener.ts";
import type { StoppedName } from "./kernel/syscalls.ts";
import type { LastName } from "./lookup.ts";
import { connectSocket } from "./operations/connect.ts";
import { link, makeFolder, makeNode, symlink } from "./operations/create.ts";
import { look } from "./operations/look.ts";
import { access, changeMode, changeOwner, changeTimes, removeAttribute, setAttribute } from "./operations/metadata.ts";
import { open, truncate } from "./operations/open.ts";
import { remove } from "./operations/remove.ts";
import { rename } from "./operations/rename.ts";
import { bindSocket } from "./operations/sockets.ts";
import type { Answer, PathArgument, StoppedCall } from "./stopped-call.ts";

const CREAT = constants.O_CREAT | constants.O_WRONLY | constants.O_TRUNC;

const path = (s: Syscall, index: number): PathArgument => ({ folder: AT_FDCWD, text: s.text(index) });
const descriptor = (s: Syscall): PathArgument => ({ folder: s.int(0), text: undefined, mustBeOpen: true });
const last = (flags: number): LastName => (flags & AT_SYMLINK_NOFOLLOW ? "link" : "follow");

/** A `dirfd` argument, and the path in the next argument. */
function pathAt(s: Syscall, index: number, flags = 0): PathArgument {
  const text = s.text(index + 1);
  return { folder: s.int(index), text: text === "" && flags & AT_EMPTY_PATH ? undefined : text };
}

/** Two times as `utimensat` takes them, from the seconds or microseconds of an older call. */
function times(s: Syscall, index: number, unit: "s" | "us" | "ns"): Buffer | null {
  if (s.long(index) === 0) return null;
  const given = s.bytes(index, unit === "s" ? 16 : 32);
  if (unit === "ns") return given;
  const read = (at: number): bigint => given.readBigInt64LE(8 * at);
  const fields = unit === "s" ? [read(0), 0n, read(1), 0n] : [read(0), read(1) * 1000n, read(2), read(3) * 1000n];
  return Buffer.from(BigInt64Array.from(fields).buffer);
}

function openHow(call: StoppedCall, s: Syscall): Answer {
  const how = s.bytes(2, 24);
  return open(call, pathAt(s, 0), how.readInt32LE(0), how.readInt32LE(8), how.readInt32LE(16));
}

const attribute = (s: Syscall): [string, Buffer, number] => [s.text(1), s.bytes(2, s.long(3)), s.int(4)];

/** Whether it is one of the hundreds with which bubblewrap sets up. Without a command's mounts, they need no answer. */
export function isOfSetUp(s: Syscall): boolean {
  return s.name === "openat" ? !(s.int(2) & WRITING_FLAGS) : /^(mkdir|symlink|stat|newfstatat|access)/.test(s.name);
}

/** Reads each stopped call's arguments, and names the operation that it is. */
export const HANDLERS: Readonly<Record<StoppedName, (call: StoppedCall, s: Syscall) => Answer>> = {
  open: (call, s) => open(call, path(s, 0), s.int(1), s.int(2)),
  creat: (call, s) => open(call, path(s, 0), CREAT, s.int(1)),
  openat: (call, s) => open(call, pathAt(s, 0), s.int(2), s.int(3)),
  openat2: openHow,
  truncate: (call, s) => truncate(call, path(s, 0), s.long(1)),
  mkdir: (call, s) => makeFolder(call, path(s, 0), s.int(1)),
  mkdirat: (call, s) => makeFolder(call, pathAt(s, 0), s.int(2)),
  mknod: (call, s) => makeNode(call, path(s, 0), s.int(1)),
  mknodat: (call, s) => makeNode(call, pathAt(s, 0), s.int(2)),
  symlink: (call, s) => symlink(call, s.text(0), path(s, 1)),
  symlinkat: (call, s) => symlink(call, s.text(0), pathAt(s, 1)),
  link: (call, s) => link(call, path(s, 0), "link", path(s, 1)),
  linkat: (call, s) =>
    link(call, pathAt(s, 0, s.int(4)), s.int(4) & AT_SYMLINK_FOLLOW ? "follow" : "link", pathAt(s, 2)),
  rmdir: (call, s) => remove(call, path(s, 0), AT_REMOVEDIR),
  unlink: (call, s) => remove(call, path(s, 0), 0),
  unlinkat: (call, s) => remove(call, pathAt(s, 0), s.int(2)),
  rename: (call, s) => rename(call, path(s, 0), path(s, 1), 0),
  renameat: (call, s) => rename(call, pathAt(s, 0), pathAt(s, 2), 0),
  renameat2: (call, s) => rename(call, pathAt(s, 0), pathAt(s, 2), s.int(4)),
  chmod: (call, s) => changeMode(call, () => path(s, 0), "follow", s.int(1)),
  fchmod: (call, s) => changeMode(call, () => descriptor(s), "follow", s.int(1)),
  fchmodat: (call, s) => changeMode(call, () => pathAt(s, 0), "follow", s.int(2)),
  fchmodat2: (call, s) => changeMode(call, () => pathAt(s, 0, s.int(3)), last(s.int(3)), s.int(2)),
  chown: (call, s) => changeOwner(call, path(s, 0), "follow", s.int(1), s.int(2)),
  fchown: (call, s) => changeOwner(call, descriptor(s), "follow", s.int(1), s.int(2)),
  lchown: (call, s) => changeOwner(call, path(s, 0), "link", s.int(1), s.int(2)),
  fchownat: (call, s) => changeOwner(call, pathAt(s, 0, s.int(4)), last(s.int(4)), s.int(2), s.int(3)),
  utime: (call, s) => changeTimes(call, path(s, 0), "follow", times(s, 1, "s")),
  utimes: (call, s) => changeTimes(call, path(s, 0), "follow", times(s, 1, "us")),
  futimesat: (call, s) => changeTimes(call, s.long(1) ? pathAt(s, 0) : descriptor(s), "follow", times(s, 2, "us")),
  utimensat: (call, s) =>
    changeTimes(call, s.long(1) ? pathAt(s, 0, s.int(3)) : descriptor(s), last(s.int(3)), times(s, 2, "ns")),
  setxattr: (call, s) => setAttribute(call, path(s, 0), "follow", ...attribute(s)),
  lsetxattr: (call, s) => setAttribute(call, path(s, 0), "link", ...attribute(s)),
  fsetxattr: (call, s) => setAttribute(call, descriptor(s), "follow", ...attribute(s)),
  removexattr: (call, s) => removeAttribute(call, path(s, 0), "follow", s.text(1)),
  lremovexattr: (call, s) => removeAttribute(call, path(s, 0), "link", s.text(1)),
  fremovexattr: (call, s) => removeAttribute(call, descriptor(s), "follow", s.text(1)),
  access: (call, s) => access(call, path(s, 0), "follow", s.int(1)),
  faccessat: (call, s) => access(call, pathAt(s, 0), "follow", s.int(2)),
  faccessat2: (call, s) => access(call, pathAt(s, 0, s.int(3)), last(s.int(3)), s.int(2)),
  stat: (call, s) => look(call, path(s, 0)),
  newfstatat: (call, s) => look(call, pathAt(s, 0)),
  statx: (call, s) => look(call, pathAt(s, 0)),
  chdir: (call, s) => look(call, path(s, 0)),
  execve: (call, s) => look(call, path(s, 0)),
  bind: (call, s) => bindSocket(call, s.int(0), s.bytes(1, s.int(2))),
  connect: (call, s) => connectSocket(call, s.int(0), s.bytes(1, s.int(2))),
};
