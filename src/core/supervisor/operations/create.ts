import { constants, fstatSync } from "node:fs";
import { isWithinAny } from "../../model/paths.ts";
import { fileIdentity } from "../../os/identity.ts";
import { checked } from "../../os/native.ts";
import { descriptorPath } from "../../os/pinned.ts";
import { AT_FDCWD, AT_SYMLINK_FOLLOW, cPath, failure, linkat, mkdirat, mknodat, symlinkat } from "../kernel/libc.ts";
import type { Found, LastName } from "../lookup.ts";
import { type Answer, type PathArgument, type StoppedCall, type Target, TO_KERNEL } from "../stopped-call.ts";
import { withoutSetId } from "./change.ts";

const EEXIST = 17;
const { S_IFBLK, S_IFCHR, S_IFMT } = constants;

/** Resolves the path of a new entry. A call that must fail anyway is never asked about. */
function vacancy(call: StoppedCall, path: PathArgument, isFolder = false): Target | undefined {
  const target = call.target(path, "name");
  if (target?.stats) throw failure("EEXIST");
  if (target?.found.asFolder && !isFolder) throw failure("ENOENT");
  return target;
}

function made(call: StoppedCall, { command, path }: Target): Answer {
  command.changes.created(path, call.caller);
  return 0;
}

export function makeFolder(call: StoppedCall, path: PathArgument, mode: number): Answer {
  // Unpackers call `mkdir` for each parent of each file, so most of these already exist.
  if (call.isKnownToExist(path)) return -EEXIST;
  const target = vacancy(call, path, true);
  if (!target) return TO_KERNEL;
  target.command.rules.needFolder(target.path, call.caller);
  call.creating(() => mkdirat(target.folder, cPath(target.name), mode));
  return made(call, target);
}

export function makeNode(call: StoppedCall, path: PathArgument, mode: number): Answer {
  const target = vacancy(call, path);
  if (!target) return TO_KERNEL;
  if ((mode & S_IFMT) === S_IFCHR || (mode & S_IFMT) === S_IFBLK) throw failure("EPERM");
  target.command.rules.needWrite(target.path, false);
  call.creating(() => mknodat(target.folder, target.name, (mode & S_IFMT) | withoutSetId(target, mode)));
  return made(call, target);
}

export function symlink(call: StoppedCall, text: string, path: PathArgument): Answer {
  const target = text === "" ? undefined : vacancy(call, path);
  if (!target) return TO_KERNEL;
  target.command.rules.needSymlink(target.path, text);
  checked(symlinkat(cPath(text), target.folder, cPath(target.name)));
  return made(call, target);
}

export function link(call: StoppedCall, from: PathArgument, last: LastName, to: PathArgument): Answer {
  const found = call.find(from, last);
  // In the kernel's order: a missing source, then the new name, then what keeps this source from being linked.
  if (!found?.inode || found.error || found.asFolder) call.existing(from, last);
  const target = found?.inode && !found.error ? vacancy(call, to) : undefined;
  if (!found || !target) return TO_KERNEL;
  const { command, folder, name, path } = target;
  const named = call.existing(from, last) ?? passedFile(call, found, target);

  if (named === "unnamed") {
    command.rules.needWrite(path, false);
    // Its first name is not known here, and a secret must not get a second.
    if (command.secrets.hasNew && fstatSync(found.at).nlink > 0) throw failure("EACCES");
    checked(linkat(AT_FDCWD, descriptorPath(found.at), folder, cPath(name), AT_SYMLINK_FOLLOW));
  } else {
    // The kernel refuses to link a folder, and picks the right errno.
    if (!named.stats?.isDirectory()) command.rules.needTransfer("link", named, path);
    checked(linkat(named.folder, cPath(named.name), folder, cPath(name), 0));
  }
  return made(call, target);
}

/** A file that the supervisor opened for the command. From anywhere else a link fails, and pnpm then copies. */
function passedFile(call: StoppedCall, found: Found, { command }: Target): Target | "unnamed" {
  const stats = found.name === "" ? fstatSync(found.at) : undefined;
  if (stats && command.unnamedFiles.has(fileIdentity(stats))) return "unnamed";
  const entry =
    stats && isWithinAny(call.lookup.pathOf(found), command.order.trees.writable)
      ? call.pinIn(command, found)
      : undefined;
  if (stats && entry?.stats && fileIdentity(entry.stats) === fileIdentity(stats)) return entry;
  throw failure(stats?.nlink === 0 ? "ENOENT" : "EXDEV");
}
