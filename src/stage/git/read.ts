import { findRepository } from "../../system/git.ts";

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

export function repositoryOf(folder: string): Repository | undefined {
  const found = findRepository(folder, {});
  if (!found) return undefined;
  return { worktree: found.root, own: found.gitFolder, common: found.gitFolder.replace(/\/worktrees\/[^/]+$/, "") };
}
