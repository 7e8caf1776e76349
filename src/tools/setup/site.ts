import { nearestPolicies, projectOf } from "../../core/config/locations.ts";
import { type Environment, folderHolding } from "../../core/os/places.ts";
import { realPath } from "../../core/os/resolve.ts";
import { currentLauncher } from "./hook-command.ts";
import type { Site } from "./setup.ts";

/** The project is the nearest folder with a policy, else the repository, else the folder itself. */
export function siteAt(cwd: string, env: Environment): Site {
  const folder = realPath(cwd);
  const [policy] = nearestPolicies(folder, env);
  const repository = folderHolding(".git", folder);
  // A repository below another project's policy is a project of its own.
  const nearest = [policy && projectOf(policy, env), repository]
    .filter((each) => each !== undefined)
    .sort()
    .at(-1);
  return { project: nearest ?? folder, env, launcher: currentLauncher(env) };
}
