import { basename, relative } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { reachableEntry } from "../os/entries.ts";
import { stateFolder } from "../os/places.ts";
import { saysSecret } from "./distinctive.ts";
import { isDotenvFile } from "./dotenv.ts";
import { isDotenvName } from "./dotenv-search.ts";
import { decoded, parseDotenv } from "./dotenv-syntax.ts";
import { cachedReader } from "./file-cache.ts";
import type { SecretSources } from "./known.ts";
import { isWithoutSecret } from "./plain-files.ts";
import type { Secret } from "./secret.ts";

const MOST_VALUES = 200;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----([^-]*(?:-(?!----)[^-]*)*)/g;
const SETTING = /^[ \t]*(?:export )?(\S{1,200}?)[ \t]*(?:=|: )[ \t]*["']?(.*[^"',\s])/gm;
/** Letters and digits at length, with nothing of a sentence, a path or an address. */
const TOKEN = /^(?=.*\d)(?=.*[A-Za-z])[\w+=][\w+/=.-]{15,}$/;
const ADDRESS_WITHOUT_LOGIN = /^\w+:\/\/[^@?]*$/;

interface Found {
  readonly key: string;
  readonly value: string;
}

const foundIn = cachedReader((text): Found[] => {
  const json = /^\s*[{[]/.test(text) ? unlessThrown(() => stringsOf(JSON.parse(text), "")) : undefined;
  if (json) return json;
  const keys = keyBodies(text);
  if (keys.length > 0 || text.includes("-----BEGIN ")) return keys;
  if (/^\S+\s*$/.test(text) && !/=[^=\s]/.test(text)) return [{ key: "", value: text.trim() }];
  return [...text.matchAll(SETTING)].map(([, key = "", value = ""]) => ({ key, value }));
});

/** The private keys and credentials in the project's banned files. A ban may also be on plain data, which is left out. */
export function fileSecrets({ policy, env, oneCall }: SecretSources, banned: readonly string[]): Secret[] {
  return banned.flatMap((path) => {
    // Anybody could point a link at a file outside the project.
    if (isDotenvFile(policy, path) || !reachableEntry(path)?.isFile()) return [];
    // Telling a fixture takes git, which one call has no time for.
    if (!oneCall && isWithoutSecret(policy, path, stateFolder(env))) return [];
    const file = relative(policy.project, path);
    const holdsOnlySecrets = /secret|credential/i.test(basename(path));
    return foundIn(path)
      .filter(({ key, value }) => !key || holdsOnlySecrets || saysSecret(key) || TOKEN.test(value))
      .filter(({ value }) => !ADDRESS_WITHOUT_LOGIN.test(value))
      .slice(0, MOST_VALUES)
      .map(({ key, value }) => ({ name: key ? `${file}:${key.replace(/.*:/, "")}` : file, value, hosts: [] }));
  });
}

const assignmentsIn = cachedReader((text) =>
  parseDotenv(Buffer.from(text).toString("latin1")).flatMap((part) => (typeof part === "string" ? [] : part)),
);

/** For a process that has no time to tell plain settings from secrets. It only writes records, so more is harmless. */
export function everyDotenvValue(banned: readonly string[]): Secret[] {
  return banned.filter(isDotenvName).flatMap((path) =>
    (path.endsWith("/.npmrc")
      ? foundIn(path)
      : assignmentsIn(path).map(({ name, value, quote }) => ({ key: name, value: decoded(value, quote) }))
    ).flatMap(({ key, value }) => {
      const tokens = value.includes("://") ? value.split(/[/?&=#]/).filter((part) => TOKEN.test(part)) : [];
      const values = ADDRESS_WITHOUT_LOGIN.test(value) ? tokens : [value, ...tokens];
      return values.map((each) => ({ name: key.replace(/.*:/, ""), value: each, hosts: [] }));
    }),
  );
}

function keyBodies(text: string): Found[] {
  return [...text.matchAll(PRIVATE_KEY)].map(([, body = ""]) => ({
    key: "",
    value: body.replace(/^.*: .*$/gm, "").trim(),
  }));
}

function stringsOf(value: unknown, key: string): Found[] {
  if (typeof value === "string") {
    const keys = keyBodies(value);
    return keys.length > 0 ? keys : [{ key: key || "value", value }];
  }
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([name, inner]) => stringsOf(inner, Array.isArray(value) ? key : name));
}
