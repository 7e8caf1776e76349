import { spawnSync } from "node:child_process";
import { AmbitError } from "../model/errors.ts";
import type { Environment } from "../system/places.ts";
import { systemProgram } from "./programs.ts";

/** A process in a sandbox, and the roots of that sandbox's read-only overlays. */
interface Viewer {
  readonly pid: number;
  readonly masked: readonly string[];
}

const REMEDY = "If that lasts, ask the user to start the server with `ambit mcp --direct-writes`.";

export function canRefreshViews(env: Environment): boolean {
  return ["nsenter", "mount"].every((name) => systemProgram(name, env));
}

/** An overlay remembers what it has looked up, also that a name was missing. Remounting makes it look again. */
export function refreshView({ pid, masked }: Viewer, staged: readonly string[], env: Environment): void {
  const enter = ["--target", String(pid), "--user", "--mount", "--preserve-credentials"];
  const mount = [systemProgram("mount", env) ?? "", "-in", "--options-mode=ignore"];
  for (const root of [...staged, ...masked]) {
    const options = `remount,nosuid,nodev${masked.includes(root) ? ",ro" : ""}`;
    const args = [...enter, ...mount, "-o", options, root];
    const { status, stderr } = spawnSync(systemProgram("nsenter", env) ?? "", args, { env: {} });
    if (status !== 0) {
      throw new AmbitError(`The server's view of ${root} cannot be renewed (${String(stderr).trim()}). ${REMEDY}`);
    }
  }
}
