import { randomBytes } from "node:crypto";
import { type Dirent, existsSync, lstatSync, type MakeDirectoryOptions, type Mode, type PathLike } from "node:fs";
import * as plain from "node:fs/promises";
import { dirname, join } from "node:path";
import { codeOf } from "../model/errors.ts";
import type { Gate } from "../model/gate.ts";
import { startingFrom } from "../model/paths.ts";
import type { PinnedFolder } from "../os/pinned.ts";
import { type Encoded, encodedName, optionsOf, pathText } from "./arguments.ts";
import { systemError } from "./node-errors.ts";
import { carryOut, type FileEffect, type PermittedStep, withChecked, withCheckedFolder } from "./step.ts";

interface ListOptions extends Encoded {
  readonly withFileTypes?: boolean;
  readonly recursive?: boolean;
}

/** A recursive listing follows no links, and names a folder that may not be read without entering it. */
export async function readdir(gate: Gate, folder: PathLike, given?: ListOptions | string): Promise<unknown[]> {
  const [path, options] = [pathText(folder), optionsOf(given)];
  const found: unknown[] = [];

  async function list(permitted: PermittedStep, pinned: PinnedFolder, below: string): Promise<void> {
    const entries = await plain.readdir(pinned.here, { withFileTypes: true });
    const folders = options.recursive ? entries.filter((entry) => entry.isDirectory()).map(({ name }) => name) : [];
    const parentPath = below ? join(path, below) : path;
    for (const entry of entries) {
      found.push(
        options.withFileTypes
          ? shown(entry, parentPath, options)
          : encodedName(below ? `${below}/${entry.name}` : entry.name, options),
      );
    }
    for (const name of folders) {
      if (!permitted.permit.covers("read", startingFrom(pinned.path, name), true)) continue;
      await pinned.enter(name).closeAfter((inner) => list(permitted, inner, join(below, name)));
    }
  }

  await carryOut(
    gate,
    { syscall: "scandir", path, effects: [{ op: "read", target: path, folder: true }] },
    (permitted) => withCheckedFolder(permitted.target, (pinned) => list(permitted, pinned, "")),
  );
  return found;
}

/** Node 20 also has the parent under its older name, `path`. */
function shown(entry: Dirent, parentPath: string, options: Encoded): Dirent {
  const older = Object.hasOwn(entry, "path") ? { path: parentPath } : {};
  return Object.assign(entry, { name: encodedName(entry.name, options), parentPath }, older);
}

export async function mkdir(
  gate: Gate,
  folder: PathLike,
  given?: Mode | MakeDirectoryOptions | null,
): Promise<string | undefined> {
  const path = pathText(folder);
  const { mode, recursive } = typeof given === "object" ? { ...given } : { mode: given, recursive: false };
  if (!recursive) {
    const effects = [{ op: "write", target: path, folder: true, onLink: true }] as const;
    return carryOut(gate, { syscall: "mkdir", path, effects }, async ({ target }) => {
      await withChecked(target, (entry) => plain.mkdir(entry, mode));
      return undefined;
    });
  }

  const missing = missingFolders(gate, path);
  const [main = toFindFolder(gate, path), ...parents] = missing;
  const step = { syscall: "mkdir", path, effects: [main, ...parents] } as const;
  return carryOut(gate, step, async ({ permit, target }) => {
    if (missing.length > 0) await makeFolders(permit.paths, mode);
    if (!withChecked(target, (entry) => lstatSync(entry).isDirectory())) throw systemError("EEXIST", step);
    return missing.at(-1)?.target;
  });
}

export async function mkdtemp(gate: Gate, prefix: PathLike, options?: Encoded | string): Promise<string | Buffer> {
  const path = pathText(prefix) + randomBytes(3).toString("hex");
  await mkdir(gate, path, 0o700);
  return encodedName(path, optionsOf(options));
}

/** The effects of making `path` and its parents, innermost first. */
export function missingFolders(gate: Gate, path: string): FileEffect[] {
  const effects: FileEffect[] = [];
  for (let folder = path; !existsSync(startingFrom(gate.cwd, folder)); folder = dirname(folder)) {
    if (folder === dirname(folder)) break;
    effects.push({ op: "write", target: folder, folder: true });
  }
  return effects;
}

/** Makes the folders that `missingFolders` named. Another call may be making the same ones. */
export async function makeFolders(paths: PermittedStep["permit"]["paths"], mode?: Mode): Promise<void> {
  for (const { target } of paths.toReversed()) {
    await withChecked(target, (entry) => plain.mkdir(entry, mode)).catch((error) => {
      if (codeOf(error) !== "EEXIST") throw error;
    });
  }
}

/** Creating a folder that exists changes nothing, so permission to read it is enough. */
function toFindFolder(gate: Gate, target: string): FileEffect {
  const look = { op: "read", target, reach: "name" } as const;
  const mayLook = gate.check({ op: "read", target, effects: [look] }).verdict === "allow";
  return mayLook ? look : { op: "write", target, folder: true };
}
