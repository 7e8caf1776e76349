import { isUtf8 } from "node:buffer";
import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { AmbitError, codeOf } from "../../core/model/errors.ts";
import { realPath } from "../../core/os/resolve.ts";

/** A planned change to a file that belongs to the user. `undefined` stands for no file. */
export interface FileEdit {
  readonly file: string;
  readonly before: string | undefined;
  readonly after: string | undefined;
}

export function readText(file: string): string | undefined {
  return existsSync(file) ? readFileSync(file, "utf8") : undefined;
}

/** For a file that will be written back: bytes that are not UTF-8 would be lost on the way. */
export function readEditableText(file: string): string | undefined {
  if (existsSync(file) && !isUtf8(readFileSync(file))) throw new AmbitError(`${file} is not UTF-8. Save it as that.`);
  return readText(file);
}

export function existingFolderOf(path: string): string {
  const folder = dirname(path);
  return existsSync(folder) ? folder : existingFolderOf(folder);
}

/** Lets a set of changes fail before the first is made. A tool that manages dotfiles may keep them read-only. */
export function checkWritable(file: string): void {
  const target = realPath(file);
  try {
    accessSync(existingFolderOf(target), constants.W_OK);
  } catch (error) {
    throw new AmbitError(`${target} cannot be written (${codeOf(error)}), so nothing was changed. Make it writable.`);
  }
}

/** Writes through a symlink, even a dangling one. Keeps the file's mode, and never leaves it half written. */
export function applyEdit({ file, before, after }: FileEdit): void {
  if (readText(file) !== before) throw new AmbitError(`${file} changed meanwhile. Run the command again.`);
  const target = realPath(file);
  if (after === undefined) {
    rmSync(target, { force: true });
    return;
  }
  const mode = before === undefined ? undefined : statSync(target).mode;
  const draft = `${target}.${process.pid}.tmp`;
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(draft, after, { mode: mode ?? (after.startsWith("#!") ? 0o755 : undefined), flag: "wx" });
  if (mode !== undefined) chmodSync(draft, mode);
  renameSync(draft, target);
}
