import type { SpawnSyncReturns } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Environment, folderHolding, INSTALL_FOLDER } from "../os/places.ts";
import { isRoot } from "../os/processes.ts";
import { findOnPath, systemProgram } from "../os/programs.ts";
import { runtimeFailureOf } from "./macos/runtime-trial.ts";

/** `supervised` judges each change before it is made, `snapshot` can only undo them, and `none` cannot confine. */
export type SandboxLevel = "supervised" | "snapshot" | "none";

export interface SandboxSupport {
  readonly level: SandboxLevel;
  /** Why the level is not `supervised`. */
  readonly problem?: string;
  readonly remedy?: string;
}

const RUNTIME_SCRIPT = "node_modules/@anthropic-ai/sandbox-runtime/dist/index.js";
const UBUNTU_RESTRICTION = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const LISTENER_REMEDIES: Readonly<Record<string, string>> = {
  EBUSY: "Another supervisor is in the way. Run Ambit outside its sandbox, or on WSL 2 turn mirrored networking off.",
  EPERM: "A process must be able to read its children's memory. Set kernel.yama.ptrace_scope to 0 or 1.",
};
const ISOLATED = ["--unshare-user", "--unshare-net", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc"];

/** The entry of `@anthropic-ai/sandbox-runtime`, if that optional dependency is installed. */
export function runtimeScript(): string | undefined {
  const folder = folderHolding(RUNTIME_SCRIPT, INSTALL_FOLDER);
  return folder && join(folder, RUNTIME_SCRIPT);
}

/** Finds the level by starting a sandbox, since versions and settings do not tell whether one will start. */
export function trySandbox(env: Environment): SandboxSupport {
  if (process.platform === "darwin") return onMac(env);
  if (process.platform !== "linux") {
    return { level: "none", problem: `Ambit has no sandbox for ${process.platform}.`, remedy: "Use Linux or WSL 2." };
  }
  const bubblewrap = findOnPath("bwrap", env);
  if (!bubblewrap) return missing("bubblewrap");
  if (!systemProgram("nsenter", env)) return missing("util-linux");
  if (!systemProgram("bash", env)) return missing("bash");
  if (isRoot() && !systemProgram("mount", env)) return missing("mount");

  const failure = failureOf(bubblewrap);
  if (failure) return { level: "none", problem: `bubblewrap cannot start: ${failure}`, remedy: namespaceRemedy() };
  const problem = listenerProblem();
  return problem ? { level: "snapshot", ...problem } : { level: "supervised" };
}

export function onMac(env: Environment, library = runtimeScript()): SandboxSupport {
  if (!library) {
    const remedy = "Install Ambit again, with its optional dependencies.";
    return { level: "none", problem: "@anthropic-ai/sandbox-runtime is not installed.", remedy };
  }
  const failure = runtimeFailureOf(library, env);
  if (failure) {
    const remedy = "Run Ambit outside any other sandbox, since macOS does not nest them.";
    return { level: "none", problem: `The trial of the sandbox failed: ${failure}`, remedy };
  }
  const problem = "macOS does not let Ambit judge a change before it is made.";
  return { level: "snapshot", problem, remedy: "For that, work in a Linux machine." };
}

function missing(name: string): SandboxSupport {
  return {
    level: "none",
    problem: `${name} is not installed.`,
    remedy: `Install it: sudo apt install ${name}, sudo dnf install ${name} or sudo pacman -S ${name}.`,
  };
}

export const APPARMOR_REMEDY =
  "Ubuntu restricts user namespaces. Give bwrap an AppArmor profile that allows them: `ambit init` offers to.";

function namespaceRemedy(): string {
  return existsSync(UBUNTU_RESTRICTION) && readFileSync(UBUNTU_RESTRICTION, "utf8").trim() === "1"
    ? APPARMOR_REMEDY
    : "Allow unprivileged user namespaces (sysctl user.max_user_namespaces; in a container, its seccomp and AppArmor profiles; on Ubuntu, an AppArmor profile for bwrap).";
}

/** A seccomp filter cannot be removed, so it is tried in a separate process. */
function listenerProblem(): Omit<SandboxSupport, "level"> | undefined {
  const { stdout, stderr, error } = runTrial(process.execPath, [join(INSTALL_FOLDER, "dist/listener-trial.cjs")]);
  const cause = error?.message ?? (stdout || stderr).trim();
  if (cause === "works") return undefined;
  return {
    problem: `Changes cannot be supervised: ${cause || "the trial ended without a message"}.`,
    remedy:
      LISTENER_REMEDIES[cause.split(" ")[0] ?? ""] ??
      "Use Linux 5.19 or later on x86-64 or arm64, and in a container let seccomp filters be installed.",
  };
}

function runTrial(program: string, args: readonly string[]): SpawnSyncReturns<string> {
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  return spawnSync(program, args, { cwd: "/", env: {}, encoding: "utf8", timeout: 20_000 });
}

function failureOf(bubblewrap: string): string | undefined {
  const { stdout, stderr, error } = runTrial(bubblewrap, [...ISOLATED, "/bin/sh", "-c", "echo started"]);
  return stdout === "started\n" ? undefined : (error?.message ?? (stderr.trim() || "it ended without a message"));
}
