import { isWithin } from "../model/paths.ts";
import type { Environment } from "../os/places.ts";

const TIMEOUT_MS = 10_000;
const SYSTEM_PATH = "/usr/bin:/usr/local/bin:/bin:/run/current-system/sw/bin";
/** With these, reading runs nothing that a repository names, so it does not matter whose it is. */
const INERT_SETTINGS = {
  "core.fsmonitor": "false",
  "core.hooksPath": "/dev/null",
  "log.showSignature": "false",
  "safe.directory": "*",
};
export const PASSED_VARIABLES: readonly string[] = [
  "HOME",
  "XDG_CONFIG_HOME",
  "GIT_CONFIG_GLOBAL",
  "GIT_CONFIG_SYSTEM",
  "GIT_CONFIG_NOSYSTEM",
];

export interface GitOptions {
  /** The user's environment, for where git and its settings are. */
  readonly env?: Environment;
  readonly settings?: Readonly<Record<string, string>>;
  readonly variables?: Environment;
  readonly input?: string | Buffer;
}

/** The NUL-separated output of a git command that only reads; `undefined` if it fails. */
export function readGit(cwd: string, args: readonly string[], options: GitOptions = {}): string[] | undefined {
  return readGitBytes(cwd, args, options)?.toString().split("\0").filter(Boolean);
}

export function readGitBytes(cwd: string, args: readonly string[], options: GitOptions = {}): Buffer | undefined {
  const { status, stdout } = process.getBuiltinModule("node:child_process").spawnSync("git", args, {
    cwd,
    env: gitEnvironment(cwd, options),
    input: options.input,
    stdio: ["pipe", "pipe", "ignore"],
    timeout: TIMEOUT_MS,
    maxBuffer: 1 << 28,
  });
  return status === 0 ? stdout : undefined;
}

function gitEnvironment(cwd: string, { env = {}, settings, variables }: GitOptions): Environment {
  // A `git` that an agent could have put on the path must not be the one that answers.
  const path = (env.PATH ?? "")
    .split(":")
    .filter((folder) => folder.startsWith("/") && !isWithin(folder, cwd) && !folder.includes("/node_modules/"));
  const pairs = Object.entries({ ...settings, ...INERT_SETTINGS });
  return Object.fromEntries([
    ...PASSED_VARIABLES.map((name) => [name, env[name]]),
    ...Object.entries(variables ?? {}),
    ["PATH", [SYSTEM_PATH, ...path].join(":")],
    ["GIT_OPTIONAL_LOCKS", "0"],
    // No transport is allowed, so a partial clone cannot fetch what it lacks.
    ["GIT_ALLOW_PROTOCOL", ""],
    ["GIT_CONFIG_COUNT", String(pairs.length)],
    ...pairs.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]),
  ]);
}
