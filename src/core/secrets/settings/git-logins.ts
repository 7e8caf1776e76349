import { dirname, resolve } from "node:path";
import { type ConfigEntry, configEntries, configFiles } from "../../git/config-files.ts";
import { homeFolder } from "../../os/places.ts";
import { loginsIn } from "../address-logins.ts";
import { saysSecret } from "../names.ts";
import type { Secret, SecretSources } from "../secret.ts";
import { cachedReader } from "../small-files.ts";

const MOST_INCLUDES = 10;
const entriesIn = cachedReader(configEntries);

/** The user's and the project's git settings, with every file that they may include. */
export function gitSettings({ policy, env }: SecretSources): { entries: ConfigEntry[]; files: string[] } {
  const files: string[] = [];
  let includes = 0;
  const withIncludes = (file: string): ConfigEntry[] => {
    const entries = entriesIn(file);
    if (entries) files.push(file);
    return (entries ?? []).flatMap((entry) =>
      entry.section.startsWith("include") && entry.name === "path" && ++includes <= MOST_INCLUDES
        ? withIncludes(resolve(dirname(file), entry.value.replace(/^~(?=\/)/, homeFolder(env))))
        : entry,
    );
  };
  return { entries: configFiles(policy.project, env).flatMap(withIncludes), files };
}

/** The logins in git's remotes and settings. */
export function gitLogins(entries: readonly ConfigEntry[]): Secret[] {
  return entries.flatMap(loginsOf);
}

/** Whether a file is one of git's config files, and has a login in it. */
export function holdsGitLogin(path: string): boolean {
  return (
    /(?:\.git\/(?:.+\/)?config(?:\.worktree)?|\/git\/config|\.gitconfig)$/.test(path) &&
    gitLogins(entriesIn(path) ?? []).length > 0
  );
}

function loginsOf({ section, subsection = "", name, value }: ConfigEntry): Secret[] {
  // A subsection may be an address with the login in it.
  const setting = [section, ...(/^[\w.-]+$/.test(subsection) ? [subsection] : []), name].join(".");
  const values = [
    ...loginsIn(`${subsection} ${value}`),
    ...(name === "extraheader" ? loginsInHeader(value) : []),
    ...(name === "helper" ? (value.match(/(?<=password=)[^\s"';$]+/g) ?? []) : []),
    ...(/^(?:\w*token|\w*pass(?:word)?)$/.test(name) && value ? [value] : []),
  ];
  return values.map((each) => ({ name: `${setting}:login`, value: each, hosts: [] }));
}

function loginsInHeader(header: string): string[] {
  const [, name = "", scheme = "", value = ""] = /^([\w-]+):\s*(?:(\w+) +)?(\S+)/.exec(header) ?? [];
  if (!saysSecret(name) && !/cookie/i.test(name)) return [];
  const login = /^basic$/i.test(scheme) ? Buffer.from(value, "base64").toString() : "";
  return [value, ...loginsIn(`https://${login}@`)];
}
