import { readdirSync, type Stats } from "node:fs";
import { isRecordOfLiveWorktree } from "../../git/folder.ts";
import { onDisk } from "../../os/file-name.ts";
import { checked } from "../../os/native.ts";
import { keep } from "../keep.ts";
import { AT_REMOVEDIR, cPath, unlinkat } from "../kernel/libc.ts";
import { type Answer, type PathArgument, type StoppedCall, TO_KERNEL } from "../stopped-call.ts";

export function remove(call: StoppedCall, path: PathArgument, flags: number): Answer {
  const target = call.existing(path, "name");
  if (!target) return TO_KERNEL;
  const { command, found } = target;
  const stats = target.stats as Stats;
  const act = (): number =>
    checked(unlinkat(target.folder, cPath(found.asFolder ? `${target.name}/` : target.name), flags));
  // These fail whatever is decided, and the kernel picks the right errno.
  if (stats.isDirectory() ? flags !== AT_REMOVEDIR : flags !== 0 || found.asFolder) return act();
  // Git would prune each worktree that it cannot see.
  if (isRecordOfLiveWorktree(target.path) && call.caller.isGit) return 0;
  if (stats.isDirectory() && stats.mode & 0o400 && readdirSync(onDisk(target.pinned)).length > 0) return act();

  const how = command.deletes.need(target, call.caller);
  if (how === "deferred" || how === "hook") return command.drafts.deferDelete(target.path, how === "hook");
  keep(command, target, how);
  act();
  command.changes.deleted(target.path, how === "provisional" ? call.caller : undefined);
  if (stats.isDirectory()) call.shared.folders.forget(target.path);
  // A tree with its own mount would stay visible to the command until its mount point is removed too.
  if (command.order.trees.writable.includes(target.path)) unlinkat(found.at, cPath(found.name), flags);
  return 0;
}
