import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { entryAt } from "../../system/entries.ts";
import { folderHolding } from "../../system/places.ts";

/** The project's own programs may be on the user's PATH, and an agent can write those. */
const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin";
const INERT = ["core.fsmonitor=false", "core.hooksPath=/dev/null", "protocol.allow=never", "safe.directory=*"];

/** The NUL-separated output of a git command that only reads; `undefined` if it fails. */
export function readGit(cwd: string, args: readonly string[], env: Record<string, string> = {}): string[] | undefined {
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const { status, stdout } = spawnSync("git", [...INERT.flatMap((setting) => ["-c", setting]), ...args], {
    cwd,
    env: { PATH: SYSTEM_PATH, GIT_OPTIONAL_LOCKS: "0", ...env },
    encoding: "utf8",
    maxBuffer: 1 << 30,
    timeout: 30_000,
  });
  return status === 0 ? stdout.split("\0").filter(Boolean) : undefined;
}

export interface Repository {
  readonly worktree: string;
  /** Holds this worktree's `HEAD` and index. */
  readonly own: string;
  /** Holds the objects and refs, which linked worktrees share. */
  readonly common: string;
}

/** Reads git's pointer files itself, since starting git would double the cost of a short command. */
export function repositoryOf(folder: string): Repository | undefined {
  const worktree = folderHolding(".git", folder);
  if (worktree === undefined) return undefined;
  const own = pointedTo(worktree, ".git") ?? join(worktree, ".git");
  return { worktree, own, common: pointedTo(own, "commondir") ?? own };
}

function pointedTo(folder: string, name: string): string | undefined {
  const file = join(folder, name);
  if (!entryAt(file)?.isFile()) return undefined;
  return resolve(
    folder,
    readFileSync(file, "utf8")
      .replace(/^gitdir: /, "")
      .trimEnd(),
  );
}
