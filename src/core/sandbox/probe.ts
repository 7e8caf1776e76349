import type { Environment } from "../os/places.ts";
import { findOnPath } from "../os/programs.ts";
import { findLevel } from "./level.ts";
import type { SandboxSupport } from "./trial.ts";

/** Starts a real sandbox to find this machine's level, and says how to get a better one. */
export async function probeSandbox(env: Environment): Promise<SandboxSupport & { readonly remark?: string }> {
  return { ...findLevel(env), remark: bubblewrapRemark(env) };
}

function bubblewrapRemark(env: Environment): string | undefined {
  const bubblewrap = process.platform === "linux" ? findOnPath("bwrap", env) : undefined;
  if (!bubblewrap) return undefined;
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const { stdout } = spawnSync(bubblewrap, ["--version"], { cwd: "/", env: {}, encoding: "utf8", timeout: 20_000 });
  const [, version, minor] = /^bubblewrap (0\.(\d+)\S*)/.exec(stdout ?? "") ?? [];
  return Number(minor) < 12
    ? `bubblewrap ${version} has CVE-2026-87766 unless your distribution has patched it: making a mount point can follow a link out of the sandbox. Use 0.12 or later.`
    : undefined;
}
