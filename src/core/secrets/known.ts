import type { Environment } from "../os/places.ts";
import { starMatcher } from "../policy/glob.ts";
import type { Policy } from "../policy/policy.ts";
import { bannedFiles } from "./banned-files.ts";
import { dotenvSecrets } from "./dotenv.ts";
import { gitLogins } from "./git-logins.ts";
import { type Secret, standInFor } from "./secret.ts";
import { everyDotenvValue, fileSecrets } from "./secret-files.ts";
import { registryVariables, userSettings } from "./user-settings.ts";
import { isOrdinaryVariable, looksSecret } from "./variables.ts";

/** Where secrets are looked for: a policy's project and home folder, and the caller's variables. */
export interface SecretSources {
  readonly policy: Policy;
  readonly env: Environment;
  /** The process decides one call and ends, so it trusts an earlier search of all but the nearest folders. */
  readonly oneCall?: boolean;
}

/** Every secret that Ambit knows now. The proxy takes those that have hosts, and masking takes them all. */
export function knownSecrets(sources: SecretSources): Secret[] {
  const settings = [...userSettings(sources), ...registryVariables(sources.env)];
  const banned = bannedFiles(sources);
  return [
    ...namedVariables(sources),
    ...listedCredentials(sources),
    ...(sources.oneCall ? everyDotenvValue(banned) : dotenvSecrets(sources)),
    ...gitLogins(sources),
    ...settings.flatMap(({ secrets }) => secrets),
    ...fileSecrets(sources, banned),
  ];
}

/** The caller's variables that the policy's `secrets` names. */
export function namedVariables({ policy, env }: SecretSources): Secret[] {
  return Object.entries(policy.settings.secrets).flatMap(([name, use]): Secret | [] => {
    const value = env[name];
    if (!value) return [];
    return use === "plain" ? { name, value, hosts: [] } : { name, value, standIn: standInFor(name, ""), ...use };
  });
}

/** Of the variables that `sandbox.env` passes as they are, those whose name speaks of a credential. */
function listedCredentials({ policy, env }: SecretSources): Secret[] {
  return (policy.settings.sandbox.env ?? [])
    .map(starMatcher)
    .flatMap((pattern) =>
      Object.entries(env).flatMap(([name, value = ""]) =>
        pattern.test(name) && looksSecret(name) && !isOrdinaryVariable(name, value) ? { name, value, hosts: [] } : [],
      ),
    );
}
