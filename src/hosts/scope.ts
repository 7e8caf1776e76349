import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { hasStarted } from "../guard/session.ts";
import { type Environment, stateFolder } from "../system/places.ts";
import { findPolicy, layersAboveOf, POLICY_NAME } from "../system/policy-loader.ts";
import { realPath } from "../system/resolve.ts";
import { trustRecordPath } from "../system/trust.ts";

/**
 * An installed hook is called in every folder, and leaves alone the work that nobody asked it to guard.
 * A session that was ever guarded stays so, and so does a project whose policy has gone missing.
 */
export function isGuarded(cwd: string, session: string, env: Environment): boolean {
  return (
    hasStarted(stateFolder(env), session) ||
    findPolicy(cwd) !== undefined ||
    layersAboveOf(env).some((file) => existsSync(file)) ||
    hadPolicy(realPath(cwd), env)
  );
}

function hadPolicy(folder: string, env: Environment): boolean {
  if (existsSync(trustRecordPath(join(folder, POLICY_NAME), env))) return true;
  return folder !== "/" && hadPolicy(dirname(folder), env);
}
