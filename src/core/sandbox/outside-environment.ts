import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { TrustedCommand } from "../model/run-plan.ts";
import type { Environment } from "../os/places.ts";
import { realPathOrItself } from "../os/resolve.ts";
import type { Policy } from "../policy/policy.ts";
import { steers } from "../shell/kinds.ts";

function agentCanWrite(path: string, policy: Policy): boolean {
  return policy.path("write", realPathOrItself(resolve(policy.project, path)), undefined).verdict === "allow";
}

/**
 * The environment for commands that run outside the sandbox. A preset's rule for `gh` must not run a `gh` that an agent
 * left in `.venv/bin`. So such folders leave `PATH`, or come last where a person chose to run one of the commands.
 */
export function outsideEnvironment(commands: readonly TrustedCommand[], env: Environment, policy: Policy): Environment {
  if (env.PATH === undefined || !commands.some(({ isByPreset }) => isByPreset)) return env;
  const folders = env.PATH.split(":");
  const writable = folders.filter((folder) => agentCanWrite(folder, policy));
  const isChosen = commands.some(({ isByPreset, isOnce }) => isOnce || !isByPreset);
  const kept = [...folders.filter((folder) => !writable.includes(folder)), ...(isChosen ? writable : [])];
  // An empty search path means the working folder.
  return { ...env, PATH: kept.join(":") || "/usr/bin:/bin" };
}

/**
 * The user's environment for a `$STATUS` command, with nothing in its search paths that an agent can write. It runs in
 * `/`, since these programs and the shims of version managers take settings from the working folder.
 */
export function statusEnvironment(
  program: string,
  env: Environment,
  policy: Policy,
): { readonly env: Environment } | { readonly obstacle: string } {
  const isWritable = (path: string): boolean => agentCanWrite(path, policy);
  const kept: Record<string, string | undefined> = { ...env, PWD: "/" };
  for (const [name, value = ""] of Object.entries(env)) {
    const entries = value.split(":");
    const namesPath = !value.includes("://") && steers(program, name);
    if (namesPath && entries.some((entry) => entry.includes("/") && isWritable(entry)))
      return { obstacle: `${name} names a place that an agent can write` };
    if (name.endsWith("PATH")) kept[name] = entries.filter((entry) => !isWritable(entry)).join(":");
  }
  const holdsProgram = (folder: string): boolean => existsSync(join(folder, program));
  const found = kept.PATH?.split(":").find(holdsProgram);
  const isOnlyWritable = found ? isWritable(join(found, program)) : env.PATH?.split(":").some(holdsProgram);
  return isOnlyWritable ? { obstacle: "an agent can change that program" } : { env: kept };
}
