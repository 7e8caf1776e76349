import { mayBeSecret } from "../names.ts";
import { type Secret, standInFor } from "../secret.ts";
import { holdsGeneratedKey } from "../variables.ts";

/** Settings as a confined program gets them, and the secrets that were taken out. */
export interface Scrubbed {
  readonly text: string;
  readonly secrets: readonly Secret[];
}

export interface SettingsContext {
  /** Where the text comes from, which sets its stand-ins apart from others. */
  readonly source: string;
  /** Without it, a value that is only a reference stays for the program to fill in. */
  variableOf?(name: string): string | undefined;
  /** The registry of a credential whose own lines name none, by the heading of its section. */
  registryOf?(heading: string): string | undefined;
}

/** A registry's token must not let a script publish. */
const READING = ["GET", "HEAD"];
const URL_LOGIN = /(?<=\bhttps?:\/\/)([^\s/"'<>]*)@([^\s/"'<>,]+)/gi;
const ADDRESS = /\/\/(?:[^\s/"'<>]*@)?([^\s/"'<>,]+?):?(?:[\s/"'<>,]|$)/;
/** `name = value`, `name: value` or `name "value"`, and else `<name>value`. */
const SETTING =
  /(?<=^|[\s{,])("?[^\s"'<>=,{]{1,512}?"?)([ \t]*=[ \t]*|:[ \t]+| (?="))("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s"'{[].*)|<([\w.-]+)>([^<]+)(?=<\/)/gm;
/** People comment their old tokens out. */
const COMMENT = /<!--[\s\S]*?-->|^[ \t]*[#;].*\n?|[ \t]#[ \t].*/gm;
/** The sandbox has its own proxy, and a program that was sent to another would have no network. */
const PROXY_SETTING = /<proxies>[\s\S]*?<\/proxies>|^[ \t]*(?!GO)[\w.-]*proxy(host|port)?[ \t]*[=: ].*\n?/gim;
const NO_SETTING = /^[^\s=:<>[\]{}"'-][^\s=:<>[\]{}]*$\n?/gm;
/** Bundler names a login by its host, and Maven and git put one in a header's value. */
const OTHER_CREDENTIAL = /__|^(value|extraheader)$/i;
/** npm's logins are one word, which may begin with a slash as a path does. */
const NPM_LOGIN = /^_(auth|authToken|password)$/;
const REFERENCE = /^\$\{\w+\??\}$/;
/** Names whose value is a choice or is public, although they speak of credentials. */
const PUBLIC =
  /always.?auth|auth.?(type|always)|author\b|provider|helper|keyring|licen[cs]e|private$|signingkey|^ca(\[\])?$/i;

/**
 * Puts a stand-in for each login, and for each value that its name or its own look shows to be a credential. One pass
 * serves INI, TOML, YAML, properties and XML, since all that matters of each is a name beside a value.
 */
export function scrubSettings(original: string, context: SettingsContext): Scrubbed {
  const bare = original
    .replace(/^\ufeff/, "")
    .replace(/\r\n?/g, "\n")
    .replace(COMMENT, "")
    .replace(PROXY_SETTING, "")
    .replace(NO_SETTING, "");
  const logins = scrubLogins(bare, context);
  const secrets = [...logins.secrets];
  const scrub = (name: string, written: string, at: number): string => {
    const key = name.replace(/^"|"$/g, "");
    const last = key.slice(key.lastIndexOf(":") + 1);
    const isCredential = mayBeSecret(last) || OTHER_CREDENTIAL.test(last);
    const isNpmLogin = NPM_LOGIN.test(last);
    const value = isNpmLogin ? written.replace(/\s+[;#].*/, "") : written;
    const isOpen =
      PUBLIC.test(last) ||
      /^(true|false|)$|^[a-z+]+:\/\//.test(value) ||
      (!isNpmLogin && /^~?\//.test(value)) ||
      (!context.variableOf && REFERENCE.test(value));
    if (isOpen || !(isCredential || holdsGeneratedKey(value))) return value;
    // npm keeps this one in base 64.
    const isEncoded = last === "_password";
    const real = expanded(value, context);
    const host = isCredential ? hostFor(key, logins.text, at, context) : undefined;
    const secret = secretOf(last, isEncoded ? Buffer.from(real, "base64").toString() : real, host, context.source + at);
    secrets.push(secret);
    return isEncoded ? btoa(secret.standIn) : secret.standIn;
  };
  const text = logins.text.replace(SETTING, (_whole, name, sign, written: string, tag, content, at) => {
    if (tag) return `<${tag}>${scrub(tag, content.trim(), at)}`;
    const quote = /^["']/.test(written) ? written.charAt(0) : "";
    return name + sign + quote + scrub(name, quote ? written.slice(1, -1) : written.trimEnd(), at) + quote;
  });
  return { text, secrets };
}

/** Puts a stand-in for the password in each web address, or for its user if that stands alone, as a token does. */
export function scrubLogins(original: string, context: SettingsContext): Scrubbed {
  const secrets: Secret[] = [];
  const text = original.replace(URL_LOGIN, (_whole, login: string, host: string, at: number) => {
    const [, user = "", password = login] = /^([^:]*:)(.+)$/.exec(login) ?? [];
    const value = process.getBuiltinModule("node:querystring").unescape(expanded(password, context));
    const secret = secretOf(`login of ${host}`, value.replace(/:$/, ""), host, context.source + at);
    secrets.push(secret);
    return `${user}${secret.standIn}${login.endsWith(":") ? ":" : ""}@${host}`;
  });
  return { text, secrets };
}

/** A `.netrc` with the entries of `registries` alone, for pip, uv and Go. */
export function scrubNetrc(original: string, source: string, registries: readonly string[]): Scrubbed {
  const secrets: Secret[] = [];
  const lines = original
    .replace(/^[ \t]*#.*/gm, "")
    .split(/(?:^|\s)(?=machine\s|default\s|macdef\s)/)
    .flatMap((entry) => {
      const [machine, login, password] = ["machine", "login", "password"].map(
        (key) => new RegExp(`(?:^|\\s)${key}\\s+"?([^\\s"]+)`).exec(entry)?.[1],
      );
      const hosts = registries.filter((host) => host.replace(/:\d+$/, "") === machine);
      if (!password || hosts.length === 0) return [];
      const secret = { ...secretOf(`login of ${machine}`, password, undefined, source), hosts };
      secrets.push(secret);
      return `machine ${machine}${login ? ` login ${login}` : ""} password ${secret.standIn}\n`;
    });
  return { text: lines.join(""), secrets };
}

/** The one registry that the settings of a section name. */
export function registryIn(section: string): string | undefined {
  const lines = section.match(/^.*(registry|index|url)\w*["']?\s*[=:].*$|^\s*"?(https?:)?\/\/.*:\s*$/gim) ?? [];
  const hosts = new Set(lines.flatMap((line) => ADDRESS.exec(line)?.[1] ?? []));
  return hosts.size === 1 ? [...hosts][0] : undefined;
}

function secretOf(name: string, value: string, host: string | undefined, source: string): Required<Secret> {
  return { name, value, standIn: standInFor(name, source), hosts: host ? [host] : [], methods: READING };
}

function expanded(value: string, { variableOf }: SettingsContext): string {
  return value.replace(/\$\{(?:env\.)?(\w+)\??\}/g, (whole, name) => variableOf?.(name) ?? whole);
}

/** The registry that the credential at `at` belongs to. Without one, it is sent nowhere. */
function hostFor(key: string, text: string, at: number, context: SettingsContext): string | undefined {
  if (key.startsWith("//")) return ADDRESS.exec(key)?.[1];
  if (!text.trimStart().startsWith("<")) {
    const section = sectionAround(text, at);
    return registryIn(section.join("\n")) ?? context.registryOf?.(section[0] ?? "");
  }
  // Maven joins a server's login to a mirror or repository by its id.
  const blocks = [...text.matchAll(/<(server|mirror|repository|pluginRepository)>[\s\S]*?<\/\1>/g)];
  const idOf = (block = ""): string | undefined => /<id>\s*(.*?)\s*<\/id>/.exec(block)?.[1];
  const id = idOf(blocks.findLast(({ index }) => index < at)?.[0]);
  return blocks.flatMap(([block]) => (idOf(block) === id ? (ADDRESS.exec(block)?.[1] ?? []) : []))[0];
}

/** The lines that belong with the one at `at`: itself if it has an address, else its INI section or YAML mapping. */
function sectionAround(text: string, at: number): string[] {
  const lines = text.split("\n");
  const own = text.slice(0, at).split("\n").length - 1;
  if (lines[own]?.includes("://")) return lines.slice(own, own + 1);
  const depthOf = (line = ""): number => (line.trim() === "" ? Infinity : line.search(/\S/));
  const depth = depthOf(lines[own]);
  const isBorder = (line: string): boolean => line.startsWith("[") || depthOf(line) < depth;
  const [start, length] = [lines.slice(0, own).findLastIndex(isBorder), lines.slice(own).findIndex(isBorder)];
  return lines
    .slice(Math.max(0, start), length < 0 ? undefined : own + length)
    .filter((line) => depthOf(line) <= depth && !line.startsWith("@"));
}
