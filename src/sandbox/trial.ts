import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../model/errors.ts";
import { type Environment, folderHolding, INSTALL_FOLDER, privateFolder, stateFolder } from "../system/places.ts";
import { findOnPath, systemProgram } from "./programs.ts";
import { runtimeFailureOf } from "./runtime-trial.ts";

/** `staged` judges changes before they land, `snapshot` can only undo them, and `none` cannot confine. */
export type SandboxLevel = "staged" | "snapshot" | "none";

export interface Finding {
  readonly level: SandboxLevel;
  /** Why the level is not `staged`. */
  readonly problem?: string;
  readonly remedy?: string;
}

const RUNTIME_SCRIPT = "node_modules/@anthropic-ai/sandbox-runtime/dist/index.js";
const UBUNTU_RESTRICTION = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const ISOLATED = ["--unshare-user", "--unshare-net", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc"];

/** The entry of `@anthropic-ai/sandbox-runtime`, if that optional dependency is installed. */
export function runtimeScript(): string | undefined {
  const folder = folderHolding(RUNTIME_SCRIPT, INSTALL_FOLDER);
  return folder && join(folder, RUNTIME_SCRIPT);
}

/** Finds the level by starting a sandbox, since versions and settings do not tell whether one will start. */
export function trySandbox(env: Environment): Finding {
  if (process.platform === "darwin") return onMac(env);
  if (process.platform !== "linux") {
    return { level: "none", problem: `Ambit has no sandbox for ${process.platform}.`, remedy: "Use Linux or WSL 2." };
  }
  const bubblewrap = findOnPath("bwrap", env);
  if (!bubblewrap) return missing("bubblewrap");
  if (!systemProgram("nsenter", env)) return missing("util-linux");
  if (!systemProgram("bash", env)) return missing("bash");
  if (process.getuid?.() === 0 && !systemProgram("mount", env)) return missing("mount");

  const failure = failureOf(bubblewrap, []);
  if (failure) return { level: "none", problem: `bubblewrap cannot start: ${failure}`, remedy: namespaceRemedy() };
  const overlayFailure = overlayFailureOf(bubblewrap, env);
  if (!overlayFailure) return { level: "staged" };
  return /unknown option/i.test(overlayFailure)
    ? { level: "snapshot", problem: "This bubblewrap has no overlays.", remedy: "Install bubblewrap 0.11 or later." }
    : {
        level: "snapshot",
        problem: `An overlay cannot be mounted: ${overlayFailure}`,
        remedy: "Use Linux 5.11 or later, and keep AMBIT_HOME on a local file system such as ext4, xfs or btrfs.",
      };
}

export function onMac(env: Environment, library = runtimeScript()): Finding {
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

function missing(name: string): Finding {
  return {
    level: "none",
    problem: `${name} is not installed.`,
    remedy: `Install it: sudo apt install ${name}, sudo dnf install ${name} or sudo pacman -S ${name}.`,
  };
}

function namespaceRemedy(): string {
  return existsSync(UBUNTU_RESTRICTION) && readFileSync(UBUNTU_RESTRICTION, "utf8").trim() === "1"
    ? "Ubuntu restricts user namespaces. Give bwrap an AppArmor profile that allows them: see docs/sandbox.md."
    : "Allow unprivileged user namespaces (sysctl user.max_user_namespaces; in a container, its seccomp and AppArmor profiles; on Ubuntu, an AppArmor profile for bwrap).";
}

/** Tried in the state folder, where stages are kept: not every file system can hold one. */
function overlayFailureOf(bubblewrap: string, env: Environment): string | undefined {
  let folder: string | undefined;
  try {
    folder = mkdtempSync(join(privateFolder(stateFolder(env), "cache"), "trial-"));
    const [lower, upper, work] = [join(folder, "lower"), join(folder, "upper"), join(folder, "work")];
    for (const layer of [lower, upper, work]) mkdirSync(layer);
    const failure = failureOf(bubblewrap, ["--overlay-src", lower, "--overlay", upper, work, lower]);
    // The kernel leaves it with no permissions, so it cannot be listed.
    if (existsSync(join(work, "work"))) rmdirSync(join(work, "work"));
    return failure;
  } catch (error) {
    return messageOf(error);
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true });
  }
}

function failureOf(bubblewrap: string, mounts: readonly string[]): string | undefined {
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const args = [...ISOLATED, ...mounts, "/bin/sh", "-c", "echo started"];
  const { stdout, stderr, error } = spawnSync(bubblewrap, args, {
    cwd: "/",
    env: {},
    encoding: "utf8",
    timeout: 20_000,
  });
  return stdout === "started\n" ? undefined : (error?.message ?? (stderr.trim() || "it ended without a message"));
}
