import { chmodSync, constants, type Stats } from "node:fs";
import { isToolsPart } from "../../model/paths.ts";
import { checked } from "../../os/native.ts";
import { descriptorPath } from "../../os/pinned.ts";
import {
  AT_FDCWD,
  AT_SYMLINK_NOFOLLOW,
  accessAt,
  cPath,
  failure,
  fchownat,
  inodeAt,
  lremovexattr,
  lsetxattr,
  O_PATH,
  openat2,
  RESOLVE_NO_SYMLINKS,
  utimensat,
} from "../kernel/libc.ts";
import type { LastName } from "../lookup.ts";
import { type Answer, type PathArgument, type StoppedCall, type Target, TO_KERNEL } from "../stopped-call.ts";
import { prepareChange, SET_ID, withoutSetId } from "./change.ts";
import { look } from "./look.ts";

const UTIME_OMIT = 2 ** 30 - 2;
const { O_NOFOLLOW, S_IFDIR, S_IFLNK } = constants;

export function changeMode(call: StoppedCall, readPath: () => PathArgument, last: LastName, mode: number): Answer {
  call.isClaimed = (mode & SET_ID) !== 0;
  const path = readPath();
  const target = call.existingOrMoot(path, last);
  if (target === "moot") return 0;
  if (!target) return mode & SET_ID ? changeModeElsewhere(call, path, last, mode) : TO_KERNEL;
  const stats = target.stats as Stats;
  const wanted = stats.isDirectory() ? mode & 0o7777 : withoutSetId(target, mode);
  if (stats.isFile() && target.command.drafts.changeHookMode(target, wanted)) return 0;
  const difference = (stats.mode ^ wanted) & 0o7777;
  // `git init` toggles the owner's mode bits on its config, to test the file system.
  const isHarmless =
    difference === 0 || (!(difference & 0o7077) && target.command.rules.isJudgedByContent(target.path));
  if (!isHarmless) target.command.rules.needWrite(target.path, stats.isDirectory());
  const closes = stats.isDirectory() && !(wanted & 0o100);
  // The folder's content cannot be inspected once it is unsearchable.
  if (closes) target.command.changes.settle(() => target.command.filesOpenForWriting());
  if (difference !== 0 && !stats.isSymbolicLink()) prepareChange(call, target, "mode");
  const answer = setMode(call, target.folder, target.name, wanted);
  if (closes) call.shared.folders.clear();
  return answer;
}

/** A passed descriptor is on a writable mount, so a set-id bit is never left to the kernel. */
function changeModeElsewhere(call: StoppedCall, path: PathArgument, last: LastName, mode: number): Answer {
  const found = call.find(path, last);
  if (!found?.inode || found.error) throw found?.error ?? failure("ENOENT");
  return setMode(call, found.at, found.name, mode & 0o7777);
}

function setMode(call: StoppedCall, folder: number, name: string, mode: number): Answer {
  const held =
    name === "" ? folder : checked(call.lookup.keep(openat2(folder, name, O_PATH | O_NOFOLLOW, RESOLVE_NO_SYMLINKS)));
  const type = inodeAt(held, "")?.type;
  if (type === S_IFLNK) throw failure("EOPNOTSUPP");
  chmodSync(descriptorPath(held), type === S_IFDIR ? mode : mode & ~SET_ID);
  return 0;
}

/** For metadata changes, which undo does not save because they lose no content. */
function change(call: StoppedCall, path: PathArgument, last: LastName, act: (target: Target) => number): Answer {
  const target = call.existingOrMoot(path, last);
  if (target === "moot") return 0;
  if (!target) return TO_KERNEL;
  target.command.rules.needWrite(target.path, target.stats?.isDirectory() === true);
  const result = checked(act(target));
  target.command.changes.touched(target.path, target.stats as Stats);
  return result;
}

export function changeOwner(
  call: StoppedCall,
  path: PathArgument,
  last: LastName,
  user: number,
  group: number,
): Answer {
  return change(call, path, last, ({ folder, name }) =>
    fchownat(folder, cPath(name), user, group, AT_SYMLINK_NOFOLLOW),
  );
}

export function changeTimes(call: StoppedCall, path: PathArgument, last: LastName, times: Buffer | null): Answer {
  if (times?.readInt32LE(8) === UTIME_OMIT && times.readInt32LE(24) === UTIME_OMIT) return TO_KERNEL;
  return change(call, path, last, ({ folder, name }) => utimensat(folder, cPath(name), times, AT_SYMLINK_NOFOLLOW));
}

export function setAttribute(
  call: StoppedCall,
  path: PathArgument,
  last: LastName,
  name: string,
  value: Buffer,
  flags: number,
): Answer {
  return change(call, path, last, ({ pinned }) => lsetxattr(cPath(pinned), cPath(name), value, value.length, flags));
}

export function removeAttribute(call: StoppedCall, path: PathArgument, last: LastName, name: string): Answer {
  return change(call, path, last, ({ pinned }) => lremovexattr(cPath(pinned), cPath(name)));
}

/**
 * A folder of the user's tools is read-only here. Told so, a program would quietly choose another place. Told what it
 * would hear outside, it tries, and the agent learns of the refusal.
 */
function isUsersFolder(call: StoppedCall, mode: number): boolean {
  const [found] = call.outside;
  const home = call.shared.commandOf(call.caller)?.project.policy.home;
  if (!home || found?.error || found?.inode?.type !== constants.S_IFDIR) return false;
  const path = call.lookup.pathOf(found);
  return isToolsPart(path, home) && accessAt(AT_FDCWD, path, mode) === 0;
}

/** On the read-only mount nothing would look writable. */
export function access(call: StoppedCall, path: PathArgument, last: LastName, mode: number): Answer {
  if (!(mode & constants.W_OK)) return look(call, path);
  const target = call.existingOrMoot(path, last);
  if (target === "moot") return 0;
  if (!target) return isUsersFolder(call, mode) ? 0 : TO_KERNEL;
  if (target.command.rules.bansWrite(target.path, target.stats?.isDirectory() === true)) throw failure("EACCES");
  return checked(accessAt(target.folder, target.name, mode));
}
