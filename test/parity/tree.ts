import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { join } from "node:path";

export interface Entry {
  /** The kind and the permissions. */
  readonly mode: string;
  readonly hash: string;
  /** The content, if it is text and there was room to keep it. */
  text?: string;
}

/** What a step changed, by path. A path that went away is `null`. */
export type Changes = Record<string, Entry | null>;

const TEXT_PER_FILE = 256 * 1024;
const TEXT_PER_STEP = 4 * 1024 * 1024;
/** What is compared of a `.git` folder, beside git's own account of it. */
const GIT_FILES = new Set(["config", "hooks"]);
const GIT_VIEWS = {
  "(refs)": ["for-each-ref", "--format=%(refname) %(objectname) %(upstream)"],
  "(status)": ["status", "--porcelain=v2", "--branch", "--show-stash"],
};

export const hashOf = (data: string | Buffer): string => createHash("sha1").update(data).digest("hex");

function kindOf(stats: Stats): string {
  if (stats.isFile()) return "file";
  if (stats.isDirectory()) return "folder";
  return stats.isSymbolicLink() ? "link" : "special";
}

/** A running job can remove a file at any moment, and a mode can forbid reading it. */
function unless<T>(fallback: T, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "EACCES"].includes((error as NodeJS.ErrnoException).code ?? "")) return fallback;
    throw error;
  }
}

/** Follows a folder from step to step. A file is read again only when its inode has changed. */
export class Tree {
  readonly #root: string;
  readonly #env: NodeJS.ProcessEnv;
  #known = new Map<string, { stamp: string; entry: Entry }>();

  constructor(root: string, env: NodeJS.ProcessEnv) {
    this.#root = root;
    this.#env = env;
  }

  changes(): Changes {
    const before = this.#known;
    const now: typeof before = new Map();
    const changes: Changes = Object.create(null);
    let room = TEXT_PER_STEP;

    const note = (path: string, mode: string, stamp: string, read: () => Buffer): void => {
      const old = before.get(path);
      if (old?.stamp === stamp) return void now.set(path, old);
      const content = read();
      const entry = { mode, hash: hashOf(content) };
      now.set(path, { stamp, entry });
      if (old?.entry.mode === mode && old.entry.hash === entry.hash) return;
      const isKept = content.length <= Math.min(room, TEXT_PER_FILE) && !content.includes(0);
      if (isKept) room -= content.length;
      changes[path] = isKept ? { ...entry, text: content.toString() } : entry;
    };

    // Breadth first, so that the project's own files get the room for text before its dependencies do.
    const folders = [""];
    for (const folder of folders) {
      for (const name of unless([], () => readdirSync(join(this.#root, folder))).sort()) {
        if (folder.endsWith("/.git") && !GIT_FILES.has(name)) continue;
        const path = folder ? `${folder}/${name}` : name;
        const file = `${this.#root}/${path}`;
        const stats = unless(undefined, () => lstatSync(file));
        if (!stats) continue;
        const stamp = `${stats.ino} ${stats.size} ${stats.mode} ${stats.ctimeMs}`;
        note(path, `${kindOf(stats)} ${(stats.mode & 0o7777).toString(8)}`, stamp, () => contentOf(file, stats));
        if (stats.isDirectory()) folders.push(path);
        if (name !== ".git") continue;
        for (const [view, words] of Object.entries(GIT_VIEWS)) {
          const answer = this.#git(folder, words);
          note(`${path}/${view}`, "git", answer, () => Buffer.from(answer));
        }
      }
    }
    for (const path of before.keys()) if (!now.has(path)) changes[path] = null;
    this.#known = now;
    return changes;
  }

  #git(folder: string, words: readonly string[]): string {
    const { stdout, stderr } = spawnSync("git", ["--no-optional-locks", "-c", "core.fsmonitor=false", ...words], {
      cwd: join(this.#root, folder),
      env: this.#env,
      encoding: "utf8",
      maxBuffer: 1 << 28,
    });
    return `${stdout}${stderr}`;
  }
}

function contentOf(file: string, stats: Stats): Buffer {
  return unless(Buffer.alloc(0), () => {
    if (stats.isSymbolicLink()) return readlinkSync(file, "buffer");
    return stats.isFile() ? readFileSync(file) : Buffer.alloc(0);
  });
}
