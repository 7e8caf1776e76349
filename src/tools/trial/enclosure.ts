// The sandbox of a trial. The hooks and plugins in the settings run in it, a cloned repository's too, so it shows
// nothing of the machine but programs, and nothing in it can be changed but the throwaway world.
import { spawnSync } from "node:child_process";
import { existsSync, lchownSync } from "node:fs";
import { isWithinAny, outermost } from "../../core/model/paths.ts";
import { walkEveryEntry } from "../../core/os/entries.ts";
import { allBoundSockets } from "../../core/os/host-disk.ts";
import type { Environment } from "../../core/os/places.ts";
import { isRoot } from "../../core/os/processes.ts";
import { findOnPath, systemProgram } from "../../core/os/programs.ts";
import { realPath } from "../../core/os/resolve.ts";
import { Mirror } from "./mirror.ts";

/** All paths are real paths of this machine. */
export interface Enclosure {
  /** The folder that becomes `/`. */
  readonly root: string;
  /** Folders that are the world's own, even where they lie in one that is shown. */
  readonly replaced: readonly string[];
  /** Read-only, beside the system's folders. */
  readonly shown: readonly string[];
}

const SYSTEM = "/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /sys /nix/store /run/current-system".split(" ");
const APART = ["--die-with-parent", "--new-session", "--unshare-net", "--unshare-pid", "--unshare-ipc"];
const NOBODY = 65534;

/** The start of a command line that runs the rest inside. Give it no environment: it starts outside. */
export function enclose({ root, replaced, shown }: Enclosure, env: Environment): string[] {
  const system = SYSTEM.filter(existsSync);
  const readOnly = [
    ...outermost([...system.map(realPath), ...shown.filter((path) => !isWithinAny(path, replaced))]),
    ...outermost(shown.filter((path) => isWithinAny(path, replaced))),
  ];
  // Folders that bubblewrap made would be root's, and closed to the user `nobody`.
  for (const path of [...system, ...readOnly]) new Mirror(root).leadTo(path);
  if (isRoot()) walkEveryEntry(root, (path) => lchownSync(path, NOBODY, NOBODY));
  const binds = [
    ...readOnly.map((path) => ["--ro-bind", path, path]),
    ...replaced.map((path) => ["--bind", root + path, path]),
  ].sort(([, , a = ""], [, , b = ""]) => a.length - b.length);
  return bubblewrap(env, [
    ...["--bind", root, "/"],
    ...binds.flat(),
    ...allBoundSockets()
      .filter((path) => isWithinAny(path, readOnly))
      .flatMap((path) => ["--ro-bind", "/dev/null", path]),
    // The trial has its own policy.
    ...(existsSync("/etc/ambit") ? ["--tmpfs", "/etc/ambit"] : []),
  ]);
}

/** Why no trial can be enclosed here, with Ambit's own sandbox inside. */
export function enclosureProblem(env: Environment): string | undefined {
  const inner = [findOnPath("bwrap", env) ?? "", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "/bin/sh"];
  const [program = "", ...args] = [...bubblewrap(env, ["--ro-bind", "/", "/"]), ...inner];
  const { status, stderr, error } = spawnSync(program, args, { cwd: "/", env: {}, encoding: "utf8", timeout: 20_000 });
  return status === 0 ? undefined : (error?.message ?? stderr.trim());
}

/**
 * Ambit's sandbox needs a `/proc` with nothing mounted over it. Through such a one, root could set the kernel's
 * parameters without any capability, so root's trials run as nobody.
 */
function bubblewrap(env: Environment, mounts: readonly string[]): string[] {
  const start = [findOnPath("bwrap", env) ?? "", ...APART, ...mounts, "--dev", "/dev", "--proc", "/proc"];
  if (!isRoot()) return [...start, "--unshare-user"];
  const [mount, setpriv] = ["mount", "setpriv"].map((name) => systemProgram(name, env) ?? name);
  const user = [`--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups", "--inh-caps=-all", "--no-new-privs"];
  const mounting = ["/bin/sh", "-c", '"$0" -n -t proc proc /proc && exec "$@"', mount ?? ""];
  return [...start, "--cap-add", "ALL", ...mounting, setpriv ?? "", ...user];
}
