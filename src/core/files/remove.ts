import { lstatSync, type PathLike, type RmOptions } from "node:fs";
import * as plain from "node:fs/promises";
import { codeOf } from "../model/errors.ts";
import type { Gate } from "../model/gate.ts";
import { startingFrom } from "../model/paths.ts";
import { entriesIn, type Listed } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import type { PinnedFolder } from "../os/pinned.ts";
import { pathText } from "./arguments.ts";
import { nodeError, systemError } from "./node-errors.ts";
import { carryOut, mustCover, type PermittedStep, type Step, withChecked, withCheckedParent } from "./step.ts";

export async function unlink(gate: Gate, file: PathLike): Promise<void> {
  const path = pathText(file);
  return carryOut(gate, { syscall: "unlink", path, effects: [{ op: "delete", target: path }] }, ({ target }) =>
    withChecked(target, plain.unlink),
  );
}

export async function rmdir(gate: Gate, folder: PathLike, options?: { recursive?: boolean }): Promise<void> {
  if (options?.recursive) return rm(gate, folder, { recursive: true });
  const path = pathText(folder);
  const step: Step = { syscall: "rmdir", path, effects: [{ op: "delete", target: path, folder: true }] };
  return carryOut(gate, step, ({ target }) => {
    refuseDots(path);
    return withChecked(target, plain.rmdir);
  });
}

export async function rm(gate: Gate, file: PathLike, { recursive, force }: RmOptions = {}): Promise<void> {
  const path = pathText(file);
  const step: Step = {
    syscall: "lstat",
    path,
    effects: [{ op: "delete", target: path, ...(recursive && { reach: "tree" }) }],
  };
  const removal = carryOut(gate, step, (permitted) =>
    withCheckedParent(permitted.target, async (parent, name) => {
      if (!lstatSync(parent.at(name)).isDirectory()) return plain.unlink(parent.at(name));
      if (!recursive)
        throw nodeError("ERR_FS_EISDIR", `Path is a directory: rm returned EISDIR (is a directory) ${path}`);
      refuseDots(path);
      return removeEntry(permitted, parent, name, true);
    }),
  );
  return force ? removal.catch(unlessGone) : removal;
}

async function removeEntry(
  permitted: PermittedStep,
  parent: PinnedFolder,
  name: string,
  isFolder: boolean,
): Promise<void> {
  mustCover(permitted, "delete", startingFrom(parent.path, name), isFolder);
  if (!isFolder) return plain.unlink(onDisk(parent.at(name)));
  await parent.enter(name).closeAfter(async (folder) => {
    const entries = entriesIn(folder.here);
    const remove = (entry: Listed): Promise<void> =>
      removeEntry(permitted, folder, entry.name, entry.isDirectory()).catch(unlessGone);
    // All must have ended before the folder is let go, or a late one would reach whatever gets its descriptor next.
    const results = await Promise.allSettled(entries.filter((entry) => !entry.isDirectory()).map(remove));
    for (const result of results) if (result.status === "rejected") throw result.reason;
    for (const entry of entries) if (entry.isDirectory()) await remove(entry);
  });
  await plain.rmdir(onDisk(parent.at(name)));
}

function unlessGone(error: unknown): void {
  if (codeOf(error) !== "ENOENT") throw error;
}

/** As the kernel does, so that a path which was built wrongly does not take the working folder with it. */
function refuseDots(path: string): void {
  if (/(^|\/)\.\.?\/*$/.test(path)) throw systemError("EINVAL", { syscall: "rmdir", path });
}
