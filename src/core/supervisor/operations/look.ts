import { constants, fstatSync } from "node:fs";
import { basename } from "node:path";
import { startingFrom } from "../../model/paths.ts";
import { descriptorPath } from "../../os/pinned.ts";
import { memoryFile } from "../drafts.ts";
import { AT_FDCWD, close, O_PATH, openat2, RESOLVE_NO_MAGICLINKS, readLink } from "../kernel/libc.ts";
import { type Answer, type PathArgument, type StoppedCall, TO_KERNEL } from "../stopped-call.ts";

// Calls that only read. The mounts bound them, and the supervisor watches in order to say what they hid.

/** For `stat`, `access` and their kin. */
export function look(call: StoppedCall, path: PathArgument): Answer {
  if (call.syscall.reads === "all") isSeenAsItIs(call, path, false);
  return TO_KERNEL;
}

/** Also hides a secret that no mask covers, because it was saved after the mounts were made. Hostile code can race this. */
export function openToRead(call: StoppedCall, path: PathArgument, flags: number): Answer {
  const isPlain = call.syscall.reads !== "all" || isSeenAsItIs(call, path, true);
  if (isPlain && !call.shared.isMaskedName(basename(path.text ?? ""))) return TO_KERNEL;
  const found = call.find(path, flags & constants.O_NOFOLLOW ? "link" : "follow");
  const isFile = found?.inode?.type === constants.S_IFREG && !found.error;
  const command = isFile ? call.shared.mounts.treeOf(found)?.command : undefined;
  if (!found || !command) return TO_KERNEL;
  call.isClaimed = true;
  const opened = call.lookup.pathOf(found);
  const isCovered = !call.shared.mounts.withId(found.inode?.mount ?? -1);
  if (isCovered && command.order.scrubbedFiles.includes(opened)) return TO_KERNEL;
  const standIn = command.secrets.standInFor(opened, call.caller);
  return standIn ? call.give(memoryFile(standIn, flags), flags) : TO_KERNEL;
}

/** Compares what a path leads to in the sandbox with what it would lead to outside, and has a difference told. */
function isSeenAsItIs(call: StoppedCall, argument: PathArgument, isOpened: boolean): boolean {
  const { folder, text } = argument;
  const command = text && call.shared.commandOf(call.caller);
  if (!command) return false;
  const path = text[0] === "/" ? text : startingFrom(call.caller.pathOf(folder), text);
  if (command.wants.isPlain(path)) return true;
  const real = realPathOutside(path);
  if (command.wants.sees(path, real ?? path, isOpened)) return true;
  const found = call.find(argument, "follow");
  const seen = found?.error ? undefined : found?.inode;
  if (found && seen) {
    // What is there may be a mask, or the empty file that an earlier command's mount left in the private home.
    const isEmpty = (): boolean => fstatSync(call.lookup.keep(openat2(found.at, found.name || ".", O_PATH))).size === 0;
    const isMask = call.shared.mounts.treeOf(found) && !call.shared.mounts.withId(seen.mount);
    const isStandIn = isMask
      ? seen.type === constants.S_IFDIR || command.secrets.showsNothingOf(real ?? path)
      : seen.type === constants.S_IFREG && isEmpty();
    if (!isOpened || !isStandIn || command.changes.isOwn(real ?? path) || (isMask && call.caller.isGit)) return false;
  }
  command.wants.missed(real ?? path);
  return false;
}

function realPathOutside(path: string): string | undefined {
  const descriptor = path.startsWith("/proc/") ? -1 : openat2(AT_FDCWD, path, O_PATH, RESOLVE_NO_MAGICLINKS);
  if (descriptor < 0) return undefined;
  try {
    return readLink(AT_FDCWD, descriptorPath(descriptor));
  } finally {
    close(descriptor);
  }
}
