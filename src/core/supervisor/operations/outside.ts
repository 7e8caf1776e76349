import { resolve } from "node:path";
import { isWithin } from "../../model/paths.ts";
import { reachableEntry } from "../../os/entries.ts";
import { cPath, failure, inodeAt, mkdirat } from "../kernel/libc.ts";
import type { Found } from "../lookup.ts";
import { Postponed, type StoppedCall } from "../stopped-call.ts";

const ONLY_ASKS = /access|connect/;
const CREATES = /^(mkdir|mknod|symlink|link|bind)/;
const MAY_CREATE = /^(open|creat|rename)/;

/**
 * A change outside the trees that the supervisor writes meets a read-only mount or a folder of the sandbox's own, so
 * it harms nothing. But the agent must learn of it, and a person's work must not vanish into a private folder.
 */
export function checkOutside(call: StoppedCall, found: Found): void {
  const { name } = call.syscall;
  const { mounts } = call.shared;
  const [exists, creates] = [found.inode !== undefined && !found.error, CREATES.test(name)];
  // These fail outside the sandbox too.
  if (ONLY_ASKS.test(name) || (exists ? creates : !creates && !MAY_CREATE.test(name))) return;
  const command = call.shared.commandOf(call.caller);
  const entry = call.lookup.pathOf(found);
  if (!command || !entry.startsWith("/") || entry.endsWith(" (deleted)")) return;
  const path = found.rest ? resolve(entry, found.rest) : entry;
  const tree = mounts.treeOf(found);
  const isOwnMount = exists && found.name !== "" && found.inode?.mount !== inodeAt(found.at, "")?.mount;
  const { agentFolders = [] } = command.order;
  const isAgents = (folder: string): boolean => isWithin(folder, path) || (!isOwnMount && isWithin(path, folder));
  if (!tree && agentFolders.some(isAgents)) return;
  const isInHome = !tree && isWithin(path, command.project.policy.home);
  const place = isOwnMount ? "read-only" : tree?.isLayered ? "layer" : isInHome ? "home" : "read-only";
  if (!command.wants.changes(path, place, name.startsWith("mkdir"))) {
    call.isClaimed = true;
    throw failure("EROFS");
  }
  // A tool counts on the folders that it has in the real home folder.
  const lacksFolder = place === "home" && found.error && !found.inode && reachableEntry(entry)?.isDirectory();
  if (lacksFolder && command.wants.changes(entry, place, true) && mkdirat(found.at, cPath(found.name), 0o700) === 0)
    throw new Postponed(Promise.resolve());
}
