import type { Environment } from "../os/places.ts";
import type { Policy } from "../policy/policy.ts";
import { type Secret, standInFor } from "./secret.ts";
import { registryVariables, userSettings } from "./user-settings.ts";

/** Where secrets are looked for: a policy's project and home folder, and the caller's variables. */
export interface SecretSources {
  readonly policy: Policy;
  readonly env: Environment;
}

/** Every secret that Ambit knows now. The proxy takes those that have hosts, and masking takes them all. */
export function knownSecrets(sources: SecretSources): Secret[] {
  const settings = [...userSettings(sources), ...registryVariables(sources.env)];
  return [...namedVariables(sources), ...settings.flatMap(({ secrets }) => secrets)];
}

/** The caller's variables that the policy's `secrets` names. */
export function namedVariables({ policy, env }: SecretSources): Secret[] {
  return Object.entries(policy.settings.secrets).flatMap(([name, use]): Secret | [] => {
    const value = env[name];
    if (!value) return [];
    return use === "plain" ? { name, value, hosts: [] } : { name, value, standIn: standInFor(name, ""), ...use };
  });
}
