import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Environment } from "../os/places.ts";
import { realPathOrItself } from "../os/resolve.ts";
import type { Policy } from "../policy/policy.ts";
import { steers } from "../shell/kinds.ts";

/**
 * The user's environment for a `$STATUS` command, with nothing in its search paths that an agent can write. It runs in
 * `/`, since these programs and the shims of version managers take settings from the working folder.
 */
export function statusEnvironment(
  program: string,
  env: Environment,
  policy: Policy,
): { readonly env: Environment } | { readonly obstacle: string } {
  const isWritable = (path: string): boolean =>
    policy.path("write", realPathOrItself(resolve(policy.project, path)), undefined).verdict === "allow";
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
