import type { Environment } from "../system/places.ts";
import { findLevel } from "./level.ts";
import type { Finding } from "./trial.ts";

/** Starts a real sandbox to find this machine's level, and says how to get a better one. */
export async function probeSandbox(env: Environment): Promise<Finding> {
  return findLevel(env);
}
