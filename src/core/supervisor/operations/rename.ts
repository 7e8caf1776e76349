import { constants, readFileSync, type Stats, writeFileSync } from "node:fs";
import { entriesIn } from "../../os/entries.ts";
import { onDisk } from "../../os/file-name.ts";
import { HOST_DISK } from "../../os/host-disk.ts";
import { fileIdentity } from "../../os/identity.ts";
import { checked } from "../../os/native.ts";
import type { SupervisedCommand } from "../command.ts";
import { keep, keepMove } from "../keep.ts";
import {
  cPath,
  failure,
  openat2,
  RENAME_EXCHANGE,
  RENAME_NOREPLACE,
  RESOLVE_NO_SYMLINKS,
  renameat2,
  unlinkat,
} from "../kernel/libc.ts";
import type { Found } from "../lookup.ts";
import { type Answer, type PathArgument, type StoppedCall, type Target, TO_KERNEL } from "../stopped-call.ts";
import { openDecided } from "./open.ts";

const { O_NONBLOCK, O_RDONLY, O_TRUNC, O_WRONLY, S_IFREG } = constants;

export function rename(call: StoppedCall, from: PathArgument, to: PathArgument, flags: number): Answer {
  if (flags !== 0 && flags !== RENAME_NOREPLACE && flags !== RENAME_EXCHANGE) return TO_KERNEL;
  const [start, end] = [call.find(from, "name"), call.find(to, "name")];
  if (!start || !end) return TO_KERNEL;
  // In the kernel's order: the folders of both ends, and the source before the length of the new name.
  const failed = [start, end].find(({ error }) => error);
  if (failed && !call.targetOf(failed)) return TO_KERNEL;
  const [here, there] = [start, end].map((found) => call.shared.mounts.treeOf(found));
  if (!here && there?.isWritable && flags === 0 && start.inode?.type === S_IFREG)
    return writeThrough(call, start, call.targetOf(end) as Target);
  if (!here?.isWritable && !there?.isWritable) call.outside.push(start, end);
  if (!here?.isWritable || !there?.isWritable || here.command !== there.command) return TO_KERNEL;
  const source = call.targetOf(start) as Target;
  if (!source.stats) throw failure("ENOENT");
  const target = call.targetOf(end) as Target;

  const { command } = source;
  const isExchange = flags === RENAME_EXCHANGE;
  const nameOf = ({ name, found }: Target): string => (found.asFolder ? `${name}/` : name);
  const act = (): number => checked(renameat2(source.folder, nameOf(source), target.folder, nameOf(target), flags));
  if (isExchange && !target.stats) throw failure("ENOENT");
  if (target.stats && flags === RENAME_NOREPLACE) throw failure("EEXIST");
  // The kernel refuses these, or has nothing to do.
  if (target.path.startsWith(`${source.path}/`) || source.path.startsWith(`${target.path}/`)) return act();
  if (target.stats && fileIdentity(target.stats) === fileIdentity(source.stats)) return act();
  if (target.stats && !isExchange && target.stats.isDirectory() !== source.stats.isDirectory()) return act();
  if (!isExchange && source.stats.isFile() && command.rules.isJudgedByContent(target.path))
    return replaceByContent(call, source, target);
  if (!isExchange && source.stats.isFile() && !call.caller.isGit && command.hooks.takes(target.path))
    return renameToHook(call, source, target);

  const moves = [[source, target], ...(isExchange ? [[target, source]] : [])] as [Target, Target][];
  for (const tree of [source, target]) if (tree.stats?.isDirectory()) openUpTree(call, tree, tree.pinned);
  const escapes = moves.map(([moved, replaced]) =>
    command.rules.needTransfer("move", moved, replaced.path, call.caller),
  );
  if (target.stats && !isExchange) command.rules.needReplace(target, source);
  const planned = moves.map(([moved, replaced], index) =>
    keepMove(command, moved, replaced.path, escapes[index] ? call.caller : undefined),
  );
  if (target.stats && !isExchange) keep(command, target, "content");
  act();
  if (source.stats.isDirectory() || target.stats?.isDirectory()) call.shared.folders.clear();
  command.changes.moved(planned.flat());
  return 0;
}

/** A folder is judged by its content, which a program could hide with `chmod`. Another user's folder is asked about. */
function openUpTree(call: StoppedCall, tree: Target, path: string): void {
  if (!HOST_DISK.canList(path))
    call.lookup.openUp(call.lookup.holdFolder(tree.folder, tree.name + path.slice(tree.pinned.length)));
  if (!HOST_DISK.canList(path))
    tree.command.rules.need([
      { op: "unknown", target: tree.path, why: "It holds a folder that Ambit cannot list.", alwaysAsk: true },
    ]);
  else for (const entry of entriesIn(path)) if (entry.isDirectory()) openUpTree(call, tree, `${path}/${entry.name}`);
}

/** The program may still have the source open, so the protected path gets a fresh copy of the judged content. */
function replaceByContent(call: StoppedCall, source: Target, target: Target): Answer {
  const command: SupervisedCommand = source.command;
  command.rules.needReadable(source.path, false);
  const how = command.deletes.need(source, call.caller);
  // A rename cannot be only pretended.
  if (how === "deferred" || how === "hook") command.ask([{ op: "delete", target: source.path }]);
  keep(command, source, how);
  command.drafts.replace(target.path, readFileSync(onDisk(source.pinned)), (source.stats as Stats).mode);
  checked(unlinkat(source.folder, cPath(source.name), 0));
  command.changes.deleted(source.path, how === "provisional" ? call.caller : undefined);
  return 0;
}

/** Installers save a hook by renaming a temp file, and move the hook that was there aside. */
function renameToHook(call: StoppedCall, source: Target, target: Target): Answer {
  const command: SupervisedCommand = source.command;
  command.rules.needReadable(source.path, false);
  const how = command.deletes.need(source, call.caller);
  if (how === "deferred") command.ask([{ op: "delete", target: source.path }]);
  if (how !== "hook") keep(command, source, how);
  command.drafts.copyToHook(source, target.path);
  if (how === "hook") return command.drafts.deferDelete(source.path, true);
  checked(unlinkat(source.folder, cPath(source.name), 0));
  command.changes.deleted(source.path, how === "provisional" ? call.caller : undefined);
  return 0;
}

/** `sed -i` and editors save by renaming a temp file. If the target has its own mount, that crosses mounts. */
function writeThrough(call: StoppedCall, draft: Found, target: Target): Answer {
  if (!target.stats?.isFile() || !target.command.order.trees.writable.includes(target.path)) return TO_KERNEL;
  const source = checked(call.lookup.keep(openat2(draft.at, draft.name, O_RDONLY | O_NONBLOCK, RESOLVE_NO_SYMLINKS)));
  const content = readFileSync(source);
  writeFileSync(call.lookup.keep(openDecided(call, target, O_WRONLY | O_TRUNC, 0)), content);
  return checked(unlinkat(draft.at, cPath(draft.name), 0));
}
