import { constants, fstatSync, ftruncateSync } from "node:fs";
import { codeOf } from "../../model/errors.ts";
import { fileIdentity } from "../../os/identity.ts";
import { checked } from "../../os/native.ts";
import { memoryFile } from "../drafts.ts";
import { WRITING_FLAGS } from "../kernel/filter.ts";
import { failure, O_PATH, O_TMPFILE_BIT, openat2, RESOLVE_NO_SYMLINKS } from "../kernel/libc.ts";
import { GREETING } from "../protocol.ts";
import {
  type Answer,
  type PathArgument,
  Postponed,
  type StoppedCall,
  type Target,
  TO_KERNEL,
} from "../stopped-call.ts";
import { prepareChange, withoutSetId } from "./change.ts";
import { openToRead } from "./look.ts";

const { O_CREAT, O_DIRECTORY, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_RDWR, O_TRUNC, O_WRONLY } = constants;
/** `open` ignores other bits, and `openat2` refuses them. */
const KNOWN_FLAGS = 0o37777703;

/** Passes in the real descriptor, so that reading, writing, locking and mapping are the kernel's own work. */
export function open(call: StoppedCall, path: PathArgument, flags: number, mode: number, resolve = 0): Answer {
  const greeted = path.text?.startsWith(GREETING) && call.shared.greet(path.text.slice(GREETING.length), call);
  if (greeted) return call.give(greeted.takeInput() ?? memoryFile(Buffer.of(), flags), flags);
  if (flags & O_PATH || (flags & O_CREAT && (flags & O_DIRECTORY || path.text?.endsWith("/")))) return TO_KERNEL;
  const isExclusive = (flags & (O_CREAT | O_EXCL)) === (O_CREAT | O_EXCL);
  const last = flags & O_NOFOLLOW || isExclusive ? "link" : "follow";
  if (!(flags & WRITING_FLAGS)) return openToRead(call, path, flags);
  const target = resolve
    ? call.targetOf(call.lookup.findWithin(path.folder, path.text ?? "", last, resolve))
    : call.target(path, last);
  if (!target) return TO_KERNEL;

  const {
    command,
    stats,
    found: { asFolder },
  } = target;
  if (flags & O_TMPFILE_BIT) return openUnnamed(call, target, flags, mode);
  if (flags & O_CREAT && asFolder) throw failure("EISDIR");
  if (!stats && !(flags & O_CREAT)) throw failure("ENOENT");
  if (stats && isExclusive && !command.drafts.isDeleted(target.path)) throw failure("EEXIST");
  if (stats && (asFolder || flags & O_DIRECTORY) && !stats.isDirectory()) throw failure("ENOTDIR");
  if (stats?.isSymbolicLink()) throw failure("ELOOP");
  if (stats?.isDirectory()) return TO_KERNEL;
  if (stats && !(flags & (O_WRONLY | O_RDWR | O_TRUNC))) return openToRead(call, path, flags);
  if (stats && !stats.isFile()) {
    command.rules.needWrite(target.path, false);
    // Any other open of a FIFO waits for its other end. The kernel opens special files on a read-only mount too.
    if (!stats.isFIFO() || !(flags & (O_NONBLOCK | O_RDWR)) || !command.secrets.isReadable(target.path))
      return TO_KERNEL;
    return call.give(
      checked(openat2(target.folder, target.name, flags & KNOWN_FLAGS & ~O_CREAT, RESOLVE_NO_SYMLINKS)),
      flags,
    );
  }
  if (command.drafts.takes(target.path, call.caller))
    return call.give(command.drafts.open(target, flags, mode & ~call.caller.umask, call.caller), flags);
  return call.give(openDecided(call, target, flags, mode), flags);
}

export function truncate(call: StoppedCall, path: PathArgument, length: number): Answer {
  const target = length < 0 ? undefined : call.existing(path, "follow");
  if (!target?.stats?.isFile()) return TO_KERNEL;
  ftruncateSync(call.lookup.keep(openDecided(call, target, O_WRONLY, 0)), length);
  return 0;
}

/** A file descriptor outlives its decision and can be reopened for reading, so each counts as a read and a write. */
export function openDecided(call: StoppedCall, target: Target, flags: number, mode: number): number {
  const { command, path, folder, name, stats } = target;
  command.rules.needWrite(path, false);
  if (stats) {
    command.rules.needReadable(path, (flags & O_TRUNC) !== 0);
    prepareChange(call, target, "content");
  }
  const known = flags & KNOWN_FLAGS;
  if (stats) return checked(openat2(folder, name, known & ~(O_CREAT | O_EXCL), RESOLVE_NO_SYMLINKS));
  try {
    const descriptor = call.creating(() =>
      openat2(folder, name, known | O_EXCL, RESOLVE_NO_SYMLINKS, withoutSetId(target, mode)),
    );
    command.changes.created(path, call.caller);
    return descriptor;
  } catch (error) {
    // Somebody created the file just now, and its content has not been saved for undo.
    throw codeOf(error) === "EEXIST" ? new Postponed(Promise.resolve()) : error;
  }
}

function openUnnamed(call: StoppedCall, target: Target, flags: number, mode: number): Answer {
  if (!(flags & (O_WRONLY | O_RDWR))) return TO_KERNEL;
  // An `O_TMPFILE` file is judged when it gets a name. Python tries this in each candidate temp folder.
  if (!target.command.rules.allows("write", `${target.path}/tmp`, false)) throw failure("EOPNOTSUPP");
  const descriptor = call.creating(() =>
    openat2(target.folder, target.name, flags & KNOWN_FLAGS, RESOLVE_NO_SYMLINKS, withoutSetId(target, mode)),
  );
  target.command.unnamedFiles.add(fileIdentity(fstatSync(descriptor)));
  return call.give(descriptor, flags);
}
