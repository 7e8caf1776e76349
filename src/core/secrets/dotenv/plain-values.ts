// What is surely no secret. Whatever these tests do not recognise counts as one.

import { endsAsSecret } from "../names.ts";
import { isUsualInWebhook, isWebhook } from "../webhooks.ts";

/** Bundlers put these variables into code for the browser. */
const PUBLIC_NAME = /^(?:VITE|PUBLIC|GATSBY|STORYBOOK|(?:NEXT|NUXT|EXPO)_PUBLIC|(?:REACT|VUE|NG)_APP)_/;
const HOST_NAME = /(?:host|hostname|hosts|domain|server|addr|address|endpoint)$/i;
const SWITCH = /^(?:[01]|true|false|yes|no|on|off|enabled|disabled)$/i;

const WORDS = new Set(
  `true false yes no on off enabled disabled none null auto always never default strict lax
  development dev production prod staging stage test testing local preview ci qa sandbox live
  trace debug info notice warn warning error fatal critical silent verbose json text pretty console stdout stderr
  http https tcp tls ssl starttls smtp require required prefer disable verify-full public private utf8 utf-8 utf8mb4 utc
  postgres postgresql pgsql mysql mariadb sqlite sqlite3 mongodb redis memcached memory file database array cookie
  sync log stack single daily s3 root admin user guest localhost majority hs256 rs256 es256 en de fr es *`.split(/\s+/),
);

const SHAPES = [
  /^-?\d{1,10}(?:\.\d{1,4})?(?: ?(?:ms|[smhdwy%]|[kmg]i?b?|(?:second|minute|hour|day)s?))?$/i,
  /^v?\d{1,4}(?:\.\d{1,4}){0,3}$/,
  /^(?:localhost|\d{1,3}(?:\.\d{1,3}){3}|\[[\d:a-f]+\]|):\d{1,5}$/,
  /^\d{4}-\d\d-\d\d$/,
  /^[a-z]{2}[-_][A-Z]{2}(?:\.UTF-8)?$/,
  /^[a-z]{2}-(?:north|south|central|(?:north|south)?(?:east|west))-\d$/,
  /^(?:Africa|America|Asia|Australia|Europe|Pacific|Etc)\/[A-Za-z_]{3,14}$/,
];

const HOST = /^(?:(?:[a-z\d][a-z\d._-]*|\[[\d:a-f]+\])(?::\d{1,5})?(?:,|$))*$/;
const URL_PARTS = /^((?:jdbc:)?[a-z][a-z\d+]{1,19}:\/\/)(?:([^/?#\s]*)@)?([^/?#@\s]*)([/?#][^@\s]*)?$/;
const PATH = /^(?:file:|sqlite:)?[.~]{0,2}\//;
const REFERENCE = /\$\{[A-Za-z_]\w*(?::?-([^{}]*))?\}|\$([A-Za-z_]\w*)/g;

/** Gives the text that takes the place of a part of a value. `label` tells the parts of one value apart. */
export type Hide = (text: string, label: string) => string;

/** Judges the values of one file. */
export class PlainValues {
  readonly #defined: ReadonlySet<string>;

  /** `names` are those that the file defines. Any other `$word` may be a password. */
  constructor(names: readonly string[]) {
    this.#defined = new Set([...names, "HOME", "PWD"]);
  }

  /** The value with all that is not surely plain hidden. An address keeps its shape. */
  shown(name: string, value: string, hide: Hide): string {
    if (PUBLIC_NAME.test(name) || this.#isPlain(name, value)) return value;
    return (!endsAsSecret(name) && this.#shownUrl(name, value, hide)) || hide(value, "");
  }

  #isPlain(name: string, value: string): boolean {
    if (/^[-_.:/@ ]*$/.test(this.#resolved(value, ""))) return true;
    const text = this.#resolved(value, "/");
    if (endsAsSecret(name)) return SWITCH.test(text);
    if (PATH.test(text) && isPlainPath(text)) return true;
    if (HOST_NAME.test(name) && HOST.test(this.#resolved(value, "0"))) return true;
    const isPlainUrl = (item: string): boolean => this.#shownUrl(name, item, () => "") === item;
    return value.split(/, ?/).every((item) => isPlainWord(this.#resolved(item, "0")) || isPlainUrl(item));
  }

  #shownUrl(variable: string, value: string, hide: Hide): string | undefined {
    const [, scheme, login, host = "", rest = ""] = URL_PARTS.exec(value) ?? [];
    if (!scheme || !HOST.test(this.#resolved(host, "0"))) return undefined;
    const [, user = "", password] = /^((?:\$\{[^}]*\}|[^:])*)(?::(.*))?$/.exec(login ?? "") ?? [];
    const [, path = "", query = ""] = /^([^?#]*)(.*)$/.exec(rest) ?? [];
    const part = (text: string, label: string, isPlain: boolean): string => (isPlain ? text : hide(text, label));
    const isPlainUser = WORDS.has(user) || this.#isPlain("password", user);
    const isHook = isWebhook(variable, value);
    const isPlainName = (name: string): boolean =>
      isHook ? isUsualInWebhook(name) || this.#resolved(name, "") === "" : isPlainPath(this.#resolved(name, "0"));
    return [
      scheme,
      part(user, "user", isPlainUser),
      password === undefined ? "" : `:${part(password, "password", this.#isPlain("password", password))}`,
      login === undefined ? "" : "@",
      host,
      path.replace(/[^/]+/g, (name, at) => part(name, `path ${at}`, isPlainName(name))),
      query.replace(/(?<=[?&#])(?:([A-Za-z_]{1,30})=)?([^&#]+)/g, (_all, key, text, at) => {
        const isPlain = key !== undefined && this.#isPlain(isHook ? "password" : key, text);
        return (key ? `${key}=` : "") + part(text, `query ${at}`, isPlain);
      }),
    ].join("");
  }

  /** A reference shows nothing, as what it leads to is judged by itself. Its default is a value like any other. */
  #resolved(value: string, filler: string): string {
    return value.replace(REFERENCE, (all, fallback: string | undefined, bare: string | undefined) =>
      bare && !this.#defined.has(bare) ? all : fallback || filler,
    );
  }
}

function isPlainWord(text: string): boolean {
  return WORDS.has(text.toLowerCase()) || SHAPES.some((shape) => shape.test(text));
}

/** Each name in it is a few short words that can be spoken, which a generated token is not. */
function isPlainPath(path: string): boolean {
  const isWord = (word: string): boolean =>
    /^(?:[a-z]{0,13}\d{0,2}|\d{1,4})$/.test(word) && !/[^aeiouy\d]{5}/.test(word);
  return path.split(/[/:~]/).every((name) => {
    const words = name.split(/[-_.]/);
    return name.length <= 28 && words.length <= 4 && words.every(isWord);
  });
}
