import { stateFolder } from "../os/places.ts";
import { starMatcher } from "../policy/glob.ts";
import { bannedFiles } from "./banned-files.ts";
import { DotenvFiles, dotenvSecrets } from "./dotenv/files.ts";
import { mayBeSecret } from "./names.ts";
import { type Secret, type SecretSources, standInFor } from "./secret.ts";
import { fileSecrets } from "./secret-files.ts";
import { gitLogins, gitSettings } from "./settings/git-logins.ts";
import { registryVariables, userSettings } from "./settings/user-settings.ts";
import { isOrdinaryVariable } from "./variables.ts";

export interface Known {
  /** The proxy takes those that have hosts, and masking takes them all. */
  readonly secrets: readonly Secret[];
  /** The files that they were sought in: settings first, then the project's, nearest first. */
  readonly files: readonly string[];
}

/** Every secret that Ambit knows now. */
export function knownSecrets(sources: SecretSources): Known {
  const [banned, git, user] = [bannedFiles(sources), gitSettings(sources), userSettings(sources)];
  const secrets = [
    ...namedVariables(sources),
    ...listedCredentials(sources),
    ...dotenvSecrets(sources, banned),
    ...gitLogins(git.entries),
    ...[...user, ...registryVariables(sources.env)].flatMap((settings) => settings.secrets),
    ...fileSecrets(sources, banned),
  ];
  return { secrets, files: [...new Set([...git.files, ...user.map(({ path }) => path), ...banned])] };
}

/** The secrets that the proxy may send for a confined command. Its view has found the dotenv files, so there is no search. */
export function commandTokens(sources: SecretSources): Secret[] {
  const settings = [...userSettings(sources), ...registryVariables(sources.env)];
  return [
    ...namedVariables(sources),
    ...DotenvFiles.of(sources.policy, stateFolder(sources.env)).tokens(),
    ...settings.flatMap(({ secrets }) => secrets),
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
        pattern.test(name) && mayBeSecret(name) && !isOrdinaryVariable(name, value) ? { name, value, hosts: [] } : [],
      ),
    );
}
