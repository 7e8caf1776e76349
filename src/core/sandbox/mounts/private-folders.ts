import {
  constants,
  copyFileSync,
  lutimesSync,
  mkdirSync,
  readlinkSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname } from "node:path";
import { AmbitDenied, AmbitError, codeOf, messageOf, unlessThrown } from "../../model/errors.ts";
import { isWithinAny, outermost } from "../../model/paths.ts";
import { isScratchName } from "../../model/scratch.ts";
import { entryAt, pathsIn, removeTreeUnchecked, walkEveryEntry } from "../../os/entries.ts";
import { onDisk } from "../../os/file-name.ts";
import { birthIdentity, fileIdentity } from "../../os/identity.ts";
import { filesOpenForWriting } from "../../os/open-files.ts";
import { withPinnedFolderUnchecked, withPinnedUnchecked } from "../../os/pinned.ts";
import type { Workload } from "../workload.ts";
import { clearWayUnchecked } from "./clear-way.ts";
import type { MountPlan } from "./mount-plan.ts";
import type { BindMount } from "./mounts.ts";
import { NewTree } from "./new-tree.ts";
import { isTemp } from "./plan.ts";
import { SharedFile } from "./shared-file.ts";

const MOST_SHARED = 32;

/**
 * The folders of a session that stand in for some of the host's: the temp folders, and the parent of an approved
 * entry whose neighbours may not be seen. An entry that a command names is shared with the host: mounted if the host
 * has it, and otherwise moved there once the command has made it.
 */
export class PrivateFolders {
  /** Each is at its own absolute path below this folder. */
  readonly #root: string;
  /** Placeholders created in a private folder only as mount points, by the host's path. */
  readonly #mountPoints = new Map<string, string>();
  readonly #mentioned = new Set<string>();
  /** Shared entries that are not on the host yet, each with the command that named it. */
  readonly #unpublished = new Map<string, Workload>();
  /** By command, the temp paths that it names and that were not there when it began. */
  readonly #missing = new WeakMap<Workload, readonly string[]>();
  readonly #sharedFiles = new Map<string, SharedFile>();
  #shared: readonly string[] = [];

  constructor(root: string) {
    this.#root = root;
  }

  /** The temp paths that earlier commands named. They stay shared, so that a later script finds them. */
  get shared(): readonly string[] {
    return this.#shared;
  }

  /** Prepares the folders for a command. `isAlone` says that no other process of the session runs. */
  open(workload: Workload, view: MountPlan, isAlone: boolean): BindMount[] {
    const { gate } = workload;
    const folders = [
      ...view.tempFolders,
      ...outermost(view.byName.flatMap(({ folder, inTemp }) => (inTemp ? [] : folder))),
    ];
    const mounted = view.trees.filter(
      ({ root }) =>
        isWithinAny(root, folders) && (view.named.includes(root) || view.byName.some(({ path }) => path === root)),
    );
    for (const path of this.#mountPoints.keys()) {
      if (mounted.some(({ root }) => root === path) || (entryAt(path) && !isAlone)) continue;
      if (this.#isMountPoint(path)) withPinnedUnchecked(this.#root + path, removeTreeUnchecked);
      this.#mountPoints.delete(path);
    }
    for (const folder of [...gate.policy.temp, ...view.byName.map((each) => each.folder)]) this.#makeFolder(folder);
    for (const { root, isFolder } of mounted) {
      this.#makeFolder(isFolder ? root : dirname(root));
      withPinnedUnchecked(this.#root + root, (entry) => {
        if (!isFolder && !entryAt(entry)?.isFile()) {
          removeTreeUnchecked(entry);
          writeFileSync(entry, "", { flag: "wx" });
        }
        this.#mountPoints.set(root, birthIdentity(entryAt(entry)));
      });
    }
    this.#missing.set(
      workload,
      view.named.filter((path) => !entryAt(this.#root + path)),
    );
    return folders.map((at) => ({ source: this.#root + at, at, writable: true }));
  }

  /** Moves the entries that a command created at shared paths to the host. Returns notes on any that stay behind. */
  async publish(workload: Workload, view: MountPlan, isAlone: boolean, hasJobs = false): Promise<string[]> {
    const notes = this.#refreshSharedFiles();
    const named = [...view.named, ...view.byName.map((each) => each.path)];
    const earlier = new Map(isAlone ? this.#unpublished : []);
    for (const path of outermost([...named, ...earlier.keys()])) {
      const owner = earlier.get(path) ?? workload;
      this.#unpublished.delete(path);
      try {
        if (!entryAt(this.#root + path) || this.#isMountPoint(path)) continue;
        const isOwnWork = !hasJobs && this.#missing.get(workload)?.includes(path);
        if (!isAlone && isOwnWork && (await this.#shareFile(path, workload))) continue;
        if (!isAlone) this.#unpublished.set(path, owner);
        const why = await this.#publish(path, owner, isAlone);
        if (why && this.#isNews(path + why)) notes.push(`${path} ${why}`);
      } catch (error) {
        if (!(error instanceof AmbitError) && !codeOf(error)) throw error;
        notes.push(
          `${path} was made only in the sandbox${error instanceof AmbitDenied ? "." : ":"} ${messageOf(error)}`,
        );
      }
    }
    this.#shared = [...new Set([...view.named, ...this.#shared])]
      .filter((path) => entryAt(path) || entryAt(this.#root + path))
      .slice(0, MOST_SHARED);
    const left = workload.gate.policy.temp
      .flatMap((folder) => pathsIn(this.#root + folder))
      .map((path) => path.slice(this.#root.length));
    const isOutput = (path: string): boolean =>
      !isScratchName(basename(path)) &&
      !this.#shared.includes(path) &&
      this.#isNews(path) &&
      entryAt(this.#root + path)?.isFile() === true &&
      !this.#isMountPoint(path);
    const [first, ...more] = left.filter(isOutput);
    if (first)
      notes.push(
        `${first}${more.length > 0 ? ` and ${more.length} more lie` : " lies"} in the sandbox's own temp folder, which later commands share. To get a file on the host, name it in a command such as ls.`,
      );
    return notes;
  }

  async #publish(path: string, { gate, admitting }: Workload, isAlone: boolean): Promise<string | undefined> {
    const made = entryAt(this.#root + path);
    if (!made || made.isSocket() || made.isFIFO()) return undefined;
    if (entryAt(path)) return "appeared on the host during the command, and was left as it is.";
    const inTemp = isTemp(path, gate.policy, gate.policy.temp);
    const waits = inTemp
      ? "stays in the sandbox, where later commands find it, and reaches the host when the last job ends."
      : "reaches the host only when the last job ends. To get it now, find the jobs with `ps` and `kill` them.";
    // A job that opens the entry by path must still find it. An open file descriptor survives the rename.
    if (!isAlone && !(made.isFile() && filesOpenForWriting().has(fileIdentity(made))))
      return made.isFile() && inTemp ? undefined : waits;
    const permit = await gate.admit(
      { op: "write", target: path, effects: [{ op: "write", target: path, onLink: true, folder: made.isDirectory() }] },
      admitting,
    );
    try {
      if (isAlone) return this.#moveTree(path, new NewTree(path, permit, gate.policy));
      withPinnedUnchecked(this.#root + path, (from) =>
        withPinnedUnchecked(path, (to) => renameSync(from, to), { create: true }),
      );
      return undefined;
    } catch (error) {
      if (codeOf(error) === "EXDEV") return waits;
      throw error;
    } finally {
      permit.done();
    }
  }

  /** Gives the host a finished temp file while jobs run. They still find it, and later commands mount the host's. */
  async #shareFile(path: string, { gate, admitting }: Workload): Promise<boolean> {
    const made = entryAt(this.#root + path);
    if (!made?.isFile() || entryAt(path) || filesOpenForWriting().has(fileIdentity(made))) return false;
    const effects = [{ op: "write", target: path, onLink: true, folder: false }] as const;
    const permit = await gate.admit({ op: "write", target: path, effects }, admitting);
    try {
      const file = new SharedFile(path, this.#root + path);
      if (!file.copyToHost()) return false;
      this.#sharedFiles.set(path, file);
      this.#mountPoints.set(path, birthIdentity(made));
      return true;
    } finally {
      permit.done();
    }
  }

  #refreshSharedFiles(): string[] {
    return [...this.#sharedFiles].flatMap(([path, file]) => {
      const isThere = this.#isMountPoint(path) && entryAt(path);
      if (isThere && unlessThrown(() => file.refresh())) return [];
      this.#sharedFiles.delete(path);
      const remedy = "Have the job write to a file of its own, or start it again.";
      return isThere ? `A job has changed its own copy of ${path}, which other commands do not see. ${remedy}` : [];
    });
  }

  /** No process of the session runs, so nothing in the private folder can be swapped for a symlink meanwhile. */
  #moveTree(root: string, tree: NewTree): string | undefined {
    let refused: string | undefined;
    withPinnedUnchecked(this.#root + root, (top) =>
      walkEveryEntry(top, (from, stats) => {
        const path = root + from.slice(top.length);
        if (!tree.admits(path, from, stats)) {
          refused ??= path;
          return false;
        }
        const copy = (to: string | Buffer): void => {
          if (stats.isDirectory()) return void mkdirSync(to, (stats.mode & 0o777) | 0o700);
          if (stats.isSymbolicLink()) symlinkSync(readlinkSync(onDisk(from), "buffer"), to);
          else if (stats.isFile()) copyFileSync(onDisk(from), to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
          else return;
          lutimesSync(to, stats.atime, stats.mtimeMs / 1000);
        };
        return withPinnedUnchecked(path, (to) => copy(onDisk(to)), { create: true });
      }),
    );
    withPinnedUnchecked(this.#root + root, removeTreeUnchecked);
    return refused && `is on the host without ${refused}, which the policy does not let be written.`;
  }

  #makeFolder(path: string): void {
    clearWayUnchecked(this.#root, path);
    withPinnedFolderUnchecked(this.#root + path, () => {}, { create: true });
  }

  #isMountPoint(path: string): boolean {
    return this.#mountPoints.get(path) === birthIdentity(entryAt(this.#root + path));
  }

  #isNews(what: string): boolean {
    return this.#mentioned.size < this.#mentioned.add(what).size;
  }
}
