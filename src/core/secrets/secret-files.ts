import type { Stats } from "node:fs";
import { basename, relative } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { reachableEntry } from "../os/entries.ts";
import { fileIdentity, settledState } from "../os/identity.ts";
import { filesOpenHere } from "../os/open-files.ts";
import { stateFolder } from "../os/places.ts";
import { StateCache } from "../os/state-cache.ts";
import { isDotenvFile } from "./dotenv/files.ts";
import { saysSecret } from "./names.ts";
import { isWithoutSecret } from "./plain-files.ts";
import type { Secret, SecretSources } from "./secret.ts";
import { smallText } from "./small-files.ts";

const [MOST_FILES, MOST_VALUES] = [200, 200];
/** A database is a whole number of pages, and its journals are named after it. */
const [PAGE_BYTES, JOURNAL] = [512, /-(wal|shm|journal)$/];
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----([^-]*(?:-(?!----)[^-]*)*)/g;
const SETTING = /^[ \t]*(?:export )?(\S{1,200}?)[ \t]*(?:=|: )[ \t]*["']?(.*[^"',\s])/gm;
/** Letters and digits at length, with nothing of a sentence, a path or an address. */
const TOKEN = /^(?=.*\d)(?=.*[A-Za-z])[\w+=][\w+/=.-]{15,}$/;
const ADDRESS_WITHOUT_LOGIN = /^\w+:\/\/[^@?]*$/;

interface Found {
  readonly key: string;
  readonly value: string;
}

const cache = new StateCache<readonly Found[]>();

/** The private keys and credentials in the project's banned files. A ban may also be on plain data, which is left out. */
export function fileSecrets({ policy, env, oneCall }: SecretSources, banned: readonly string[]): Secret[] {
  return banned.slice(0, MOST_FILES).flatMap((path) => {
    if (isDotenvFile(policy, path) || policy.assuming("allow").path("read", path, false).verdict !== "deny") return [];
    const stats = reachableEntry(path);
    // Anybody could point a link at a file outside the project.
    if (!stats?.isFile()) return [];
    if (!oneCall && isWithoutSecret(policy, path, stateFolder(env))) return [];
    const file = relative(policy.project, path);
    const state = settledState(stats);
    if (!cache.has(path, state) && mayBeLocked(path, stats)) return [];
    return cache
      .get(path, state, () => secretsIn(path, smallText(path, stats, "utf8") ?? ""))
      .map(({ key, value }) => ({ name: key ? `${file}:${key.replace(/.*:/, "")}` : file, value, hosts: [] }));
  });
}

/** Closing a file drops this process's POSIX locks on it, such as those of an application's SQLite. */
function mayBeLocked(path: string, stats: Stats): boolean {
  return JOURNAL.test(path) || (stats.size % PAGE_BYTES === 0 && filesOpenHere().has(fileIdentity(stats)));
}

function secretsIn(path: string, text: string): Found[] {
  const holdsOnlySecrets = /secret|credential/i.test(basename(path));
  return (text.includes("\0") ? [] : valuesIn(text))
    .filter(({ key, value }) => !key || holdsOnlySecrets || saysSecret(key) || TOKEN.test(value))
    .filter(({ value }) => !ADDRESS_WITHOUT_LOGIN.test(value))
    .slice(0, MOST_VALUES);
}

function valuesIn(text: string): Found[] {
  const json = /^\s*[{[]/.test(text) ? unlessThrown(() => stringsOf(JSON.parse(text), "")) : undefined;
  if (json) return json;
  const keys = keyBodies(text);
  if (keys.length > 0 || text.includes("-----BEGIN ")) return keys;
  if (/^\S+\s*$/.test(text) && !/=[^=\s]/.test(text)) return [{ key: "", value: text.trim() }];
  return [...text.matchAll(SETTING)].map(([, key = "", value = ""]) => ({ key, value }));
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
