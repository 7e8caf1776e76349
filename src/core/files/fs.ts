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

/** The part of `node:fs/promises` that agents use. Relative paths start from the guard's `cwd`. */
export type GuardedFs = Pick<typeof plain, keyof typeof OPERATIONS | "constants">;

export function guardedFs(gate: Gate): GuardedFs {
  const bound = Object.entries<(gate: Gate, ...args: never[]) => unknown>(OPERATIONS).map(([name, operation]) => [
    name,
    operation.bind(undefined, gate),
  ]);
  return { ...Object.fromEntries(bound), constants };
}
