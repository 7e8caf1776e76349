// Steps on files that an agent can replace with symlinks or FIFOs at any moment.
import {
  closeSync,
  fstatSync,
  lutimesSync,
  readFileSync,
  renameSync,
  rmdirSync,
  type Stats,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname } from "node:path";
import { LimitError, unlessThrown } from "../../core/model/errors.ts";
import { entryAt, namesIn, openToRead } from "../../core/os/entries.ts";
import { onDisk } from "../../core/os/file-name.ts";
import type { PinnedFolder } from "../../core/os/pinned.ts";
import { newRecordId } from "../../core/state/ids.ts";

const LARGEST_COPIED = 256 << 20;

export interface FileContent {
  readonly bytes: Buffer;
  readonly stats: Stats;
}

/** A regular file's content. `undefined` for anything else, and for nothing. */
export function contentAt(entry: string): FileContent | undefined {
  const descriptor = unlessThrown(() => openToRead(entry));
  if (descriptor === undefined) return undefined;
  try {
    const stats = fstatSync(descriptor);
    if (stats.size > LARGEST_COPIED) throw new LimitError(`The file is over ${LARGEST_COPIED >> 20} MB.`);
    return stats.isFile() ? { bytes: readFileSync(descriptor), stats } : undefined;
  } finally {
    closeSync(descriptor);
  }
}

/** The files below one folder. No step follows a symlink. */
export class PrivateFiles {
  readonly #top: () => PinnedFolder;

  constructor(top: () => PinnedFolder) {
    this.#top = top;
  }

  stats(path: string): Stats | undefined {
    return unlessThrown(() => this.#at(path, false, entryAt));
  }

  read(path: string): FileContent | undefined {
    return this.stats(path) && this.#at(path, false, contentAt);
  }

  /** Keeps the time of the last change, by which programs and `isNewer` tell versions apart. */
  write(path: string, { bytes, stats }: Pick<FileContent, "bytes"> & Partial<FileContent>): void {
    this.#at(path, true, (entry) => {
      const draft = `${entry}.${newRecordId()}`;
      writeFileSync(draft, bytes, { flag: "wx", mode: (stats?.mode ?? 0o600) & 0o777 });
      try {
        if (stats) lutimesSync(draft, stats.atime, stats.mtimeMs / 1000);
        renameSync(draft, entry);
      } catch (error) {
        unlinkSync(draft);
        throw error;
      }
    });
  }

  makeFolderOf(path: string): void {
    this.#at(path, true, () => {});
  }

  remove(path: string): void {
    if (this.stats(path)) this.#inFolder(path, false, (folder) => removeFrom(folder, basename(path)));
  }

  #at<T>(path: string, create: boolean, work: (entry: string) => T): T {
    return this.#inFolder(path, create, (folder) => work(folder.at(basename(path))));
  }

  #inFolder<T>(path: string, create: boolean, work: (folder: PinnedFolder) => T): T {
    const names = dirname(path).split("/").filter(Boolean);
    return names
      .reduce((above, name) => above.closeAfter(() => above.enter(name, { create })), this.#top())
      .closeAfter(work);
  }
}

function removeFrom(parent: PinnedFolder, name: string): void {
  const entry = parent.at(name);
  if (!entryAt(entry)?.isDirectory()) {
    unlinkSync(onDisk(entry));
    return;
  }
  parent.enter(name).closeAfter((folder) => {
    for (const inner of namesIn(folder.here)) removeFrom(folder, inner);
  });
  rmdirSync(onDisk(entry));
}

/** A copy's time is rounded, so less than a millisecond is no difference. */
export function isNewer(stats: Stats | undefined, than: Stats | undefined): boolean {
  return stats !== undefined && (!than || stats.mtimeMs - than.mtimeMs > 0.5);
}
