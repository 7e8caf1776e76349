import { constants } from "node:fs";
import type * as plain from "node:fs/promises";
import type { Gate } from "../model/gate.ts";
import { appendFile, open, readFile, writeFile } from "./content.ts";
import { cp } from "./copy-tree.ts";
import { mkdir, mkdtemp, readdir } from "./folders.ts";
import { access, chmod, lstat, readlink, realpath, stat, truncate, utimes } from "./metadata.ts";
import { rm, rmdir, unlink } from "./remove.ts";
import { copyFile, link, rename, symlink } from "./transfer.ts";

const OPERATIONS = {
  access,
  appendFile,
  chmod,
  copyFile,
  cp,
  link,
  lstat,
  mkdir,
  mkdtemp,
  open,
  readFile,
  readdir,
  readlink,
  realpath,
  rename,
  rm,
  rmdir,
  stat,
  symlink,
  truncate,
  unlink,
  utimes,
  writeFile,
};

/**
 * The part of `node:fs/promises` that agents use. Relative paths start from the guard's `cwd`.
 *
 * Unlike in Node: a recursive `readdir` follows no symlinks and enters no folder that may not be read; opening a FIFO
 * fails with `ENXIO`; a handle that was opened for reading refuses `chmod`, `chown` and `utimes`; and a path must be
 * valid UTF-8. `access` reports the file's permissions, and `guard.check` the policy's.
 *
 * `stat` and its like need `read` on the entry or on its folder. `symlink` needs `read` on what it points to, and
 * `link` both `read` and `write` on its source.
 */
export type GuardedFs = Pick<typeof plain, keyof typeof OPERATIONS | "constants">;

export function guardedFs(gate: Gate): GuardedFs {
  const bound = Object.entries<(gate: Gate, ...args: never[]) => unknown>(OPERATIONS).map(([name, operation]) => [
    name,
    operation.bind(undefined, gate),
  ]);
  return { ...Object.fromEntries(bound), constants };
}
