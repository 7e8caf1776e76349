import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { AmbitError } from "../../core/model/errors.ts";
import { isWithin } from "../../core/model/paths.ts";
import { pathsIn, reachableTarget } from "../../core/os/entries.ts";
import { homeFolder } from "../../core/os/places.ts";
import { realPath } from "../../core/os/resolve.ts";
import { isOrdinaryVariable } from "../../core/secrets/variables.ts";
import { hostFolder } from "../../doors/hosts/folders.ts";
import type { Site } from "../setup/setup.ts";
import type { ClientName } from "../verify/clients/clients.ts";
import type { Mirror } from "./mirror.ts";
import { PROFILES } from "./profiles.ts";

const MOST_BYTES = 64 << 20;
const MOST_ENTRIES = 5000;
const SETTINGS = /\.(jsonc?|toml)$/;
/** Hooks keep their packages and their logs beside them. */
const PASSED_OVER = /\/(node_modules|\.venv|\.git)$|\.(log|jsonl)$/;
/** A name and its text, in JSON or TOML. */
const PAIR = /(?<![\w-])([\w-]+)(["']?\s*[:=]\s*)("(?:\\.|[^"\\\n])*"|'[^'\n]*')/g;
const COMMAND_KEY = /^(command|bash|\w+_SHELL_PREFIX)$/;
const LOGIN_KEY = /(?<!^env_)(key|token|secret|password|authorization|cookie|credentials?)$/i;

/** Copies a host's settings, without the logins in them. Gives the words of their commands, with paths expanded. */
export function copySettings(
  host: ClientName,
  site: Site,
  mirror: Mirror,
  isSecret: (path: string) => boolean,
): string[] {
  const { project, env } = site;
  const { user, project: ofProject, adapt = (_name, text) => text } = PROFILES[host];
  const seen = new Set<string>();
  const words: string[] = [];
  let bytes = 0;

  function copy(path: string, isUsers: boolean): void {
    const stats = reachableTarget(path);
    if (!stats || PASSED_OVER.test(path)) return;
    const real = realPath(path);
    if (!isUsers && !isWithin(real, project))
      throw new AmbitError(`${path} leads out of the project, so it is not copied. Put the file itself there.`);
    if (isSecret(real) || !(stats.isFile() || stats.isDirectory())) return;
    mirror.leadTo(path);
    if (seen.has(real)) return;
    seen.add(real);
    bytes += stats.size;
    if (bytes > MOST_BYTES || seen.size > MOST_ENTRIES) throw new AmbitError(`There is too much to copy at ${path}.`);
    if (stats.isDirectory()) for (const entry of pathsIn(path)) copy(entry, isUsers);
    else if (SETTINGS.test(path)) {
      const text = readFileSync(path, "utf8");
      mirror.write(path, adapt(basename(path), withoutLogins(text)));
      for (const word of commandWords(text)) words.push(expanded(word, site));
    } else mirror.write(path, readFileSync(path), stats.mode & 0o777);
  }

  for (const name of user.split(" ")) copy(join(hostFolder(host, env), name), true);
  for (const name of ofProject.split(" ")) copy(join(project, name), false);
  return [...new Set(words)];
}

/** Works on the text, so that a mistake for which the client would drop the file stays in it. */
function withoutLogins(settings: string): string {
  return settings.replace(PAIR, (pair, name: string, sign: string, quoted: string) => {
    const isVariable = /^[A-Z][A-Z\d_]+$/.test(name) && !COMMAND_KEY.test(name) && !name.endsWith("PATH");
    const isLogin = LOGIN_KEY.test(name) || (isVariable && !isOrdinaryVariable(name, quoted.slice(1, -1)));
    return isLogin ? `${name}${sign}"withheld"` : pair;
  });
}

function commandWords(settings: string): string[] {
  const commands = [...settings.matchAll(PAIR)].filter(([, name = ""]) => COMMAND_KEY.test(name));
  return commands.flatMap(([, , , quoted = ""]) => {
    const words =
      quoted
        .slice(1, -1)
        .replaceAll('\\"', '"')
        .match(/(?:"[^"]*"|'[^']*'|[^\s;|&<>()"'])+/g) ?? [];
    return words.map((word) => word.replace(/["']/g, ""));
  });
}

function expanded(word: string, { project, env }: Site): string {
  return word
    .replace(/^~(?=\/)/, () => homeFolder(env))
    .replace("$(git rev-parse --show-toplevel)", () => project)
    .replace(/\$\{?(\w+)\}?/g, (_, name: string) => (name.endsWith("_PROJECT_DIR") ? project : (env[name] ?? "")));
}
