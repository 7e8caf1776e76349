import {
  chmodSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { AmbitError } from "../model/errors.ts";

/** A planned change to a file that belongs to the user. `undefined` stands for no file. */
export interface FileEdit {
  readonly file: string;
  readonly before: string | undefined;
  readonly after: string | undefined;
}

export function readText(file: string): string | undefined {
  return existsSync(file) ? readFileSync(file, "utf8") : undefined;
}

/** Writes through a symlink, keeps the file's mode, and never leaves it half written. */
export function applyEdit({ file, before, after }: FileEdit): void {
  if (readText(file) !== before) throw new AmbitError(`${file} changed meanwhile. Run the command again.`);
  if (after === undefined) {
    rmSync(file, { force: true });
    return;
  }
  const target = before === undefined ? file : realpathSync(file);
  const mode = before === undefined ? undefined : statSync(target).mode;
  const draft = `${target}.${process.pid}.tmp`;
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(draft, after, { mode, flag: "wx" });
  if (mode !== undefined) chmodSync(draft, mode);
  renameSync(draft, target);
}
