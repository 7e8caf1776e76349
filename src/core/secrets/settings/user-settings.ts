import { basename, dirname, join, resolve } from "node:path";
import { REGISTRY_VARIABLE, registriesOf, settingsFilesOf } from "../../config/registries.ts";
import type { Environment } from "../../os/places.ts";
import type { SecretSources } from "../secret.ts";
import { cachedReader } from "../small-files.ts";
import { registryIn, type Scrubbed, scrubLogins, scrubNetrc, scrubSettings } from "./scrub-settings.ts";

const MOST_FILES = 64;
/** Settings that name a file which holds no secret, and without which the others would not apply. */
const NAMES_AUTHORITY =
  /^[ \t]*(?:cafile|cert|cainfo|(?:https)?CaFilePath|ssl_?ca_?(?:cert|info))["']?[ \t]*[=: ](.*)/gim;
/** Git's other files, and packages on the local disk. */
const NAMES_FILE =
  /^[ \t]*(?:excludesfile|attributesfile|template|hookspath|constraint|find-links|(?:extra-)?index-url|local-registry)[ \t]*=(.*)/gim;
const INCLUDES = /^[ \t]*\[include[^\n]*\]\s*path[ \t]*=(.*)/gim;

const textOf = cachedReader((text) => text);

/** One of the user's own settings files, as a confined program gets it. */
export interface UserSettings extends Scrubbed {
  readonly path: string;
  /** The files of certificate authorities that it names. */
  readonly authorities: readonly string[];
  /** The other files that it names, which a program must be able to read. */
  readonly named: readonly string[];
}

/** The settings of the user's package managers and git, less their secrets. */
export function userSettings({ policy, env, oneCall }: SecretSources): UserSettings[] {
  const { home } = policy;
  const others = [".netrc", ".gitconfig", ".config/git/config"].map((name) => join(home, name));
  const paths = new Set([...settingsFilesOf(env, home), ...others]);
  const found: UserSettings[] = [];
  for (const path of paths) {
    const text = textOf(path);
    if (!text || found.length >= MOST_FILES) continue;
    // A file that an agent can write must not choose what is shown, or where a token goes. One call does neither.
    if (!oneCall && policy.path("write", path, false).verdict === "allow") continue;
    const filesIn = (setting: RegExp): string[] =>
      Array.from(text.matchAll(setting), ([, name = ""]) =>
        name.trim().replace(/^["']?(file:\/\/)?|["']$/g, ""),
      ).flatMap((name) =>
        setting === INCLUDES || /^~?\//.test(name) ? resolve(dirname(path), name.replace(/^~(?=\/)/, home)) : [],
      );
    const [authorities, named] = [filesIn(NAMES_AUTHORITY), filesIn(NAMES_FILE)];
    found.push({ path, ...scrubbed(path, text, env, home), authorities, named });
    for (const included of filesIn(INCLUDES)) paths.add(included);
  }
  return found;
}

/** The variables that name a registry, each with a stand-in for its login. */
export function registryVariables(env: Environment): (Scrubbed & { readonly name: string })[] {
  return Object.keys(env).flatMap((name) => {
    const value = REGISTRY_VARIABLE.test(name) && env[name];
    return value ? { name, ...scrubLogins(value, { source: name }) } : [];
  });
}

function scrubbed(path: string, text: string, env: Environment, home: string): Scrubbed {
  if (basename(path) === ".netrc") return scrubNetrc(text, path, registriesOf(env, home));
  // Cargo keeps a registry's token and its address in two files, under the same heading.
  const registryOf = (heading: string): string | undefined => {
    const sections = basename(path) === "credentials.toml" ? textOf(join(path, "../config.toml")) : undefined;
    return registryIn(sections?.split(/^(?=\[)/m).find((section) => section.startsWith(heading)) ?? "");
  };
  return scrubSettings(text, { source: path, variableOf: (name) => env[name], registryOf });
}
