import { unlessThrown } from "../model/errors.ts";
import { reachableTarget } from "../os/entries.ts";
import { settledState } from "../os/identity.ts";
import type { Environment } from "../os/places.ts";
import type { Policy } from "../policy/policy.ts";
import { loginsIn } from "./address-logins.ts";
import { isDistinctive, SHORTEST } from "./distinctive.ts";
import { knownSecrets } from "./known.ts";
import { saysSecret } from "./names.ts";
import { Replacer } from "./replacer.ts";
import type { Secret, SecretSources } from "./secret.ts";
import { spellingsOf } from "./spellings.ts";

const RECENT_MS = 1000;
const MOST_CHECKED = 16;
const DEEPEST = 64;
/** The first and last line of a key, which every key has. */
const ARMOUR = /^-----[A-Z ]+-----$/;

/** Each spelling of a value, with the text that takes its place. Plain data, which must never be stored. */
export type Masks = readonly (readonly [spelling: string, mask: string])[];

/** Puts a secret's name in the place of its value. */
export class Mask extends Replacer {
  readonly masks: Masks;

  constructor(masks: Masks) {
    super(masks);
    this.masks = masks;
  }

  /** Masks every text in plain data. What holds no value is given back as the same object. */
  inData<T>(data: T, depth = 0): T {
    if (typeof data === "string") return data.length < SHORTEST ? data : (this.inText(data) as T);
    if (this.isEmpty || typeof data !== "object" || data === null || depth > DEEPEST) return data;
    if (Array.isArray(data)) {
      const items = data.map((item) => this.inData(item, depth + 1));
      return items.every((item, index) => item === data[index]) ? data : (items as T);
    }
    if (Object.getPrototypeOf(data) !== Object.prototype) return data;
    const entries = Object.entries(data);
    const masked = this.inData(entries, depth);
    return masked === entries ? data : (Object.fromEntries(masked) as T);
  }
}

/**
 * How new a mask must be. `recent` takes one of the last second. `checked` does too, unless the project's root, a named
 * variable or one of the nearest files that it came from has changed. `fresh` always searches.
 */
export type Freshness = "recent" | "checked" | "fresh";

interface Made {
  readonly env: Environment;
  readonly time: number;
  readonly secrets: readonly Secret[];
  readonly mask: Mask;
  readonly variables: readonly (readonly [name: string, value: string | undefined])[];
  readonly files: readonly (readonly [path: string, state: string | undefined])[];
}

const latest = new WeakMap<Policy, Made>();

/** The mask for the values that are known. */
export function maskFor(sources: SecretSources, freshness: Freshness = "fresh"): Mask {
  const { policy, env, oneCall } = sources;
  const [before, time] = [latest.get(policy), Date.now()];
  if (before?.env === env && (oneCall || serves(before, freshness, time))) return before.mask;
  const { secrets, files } = knownSecrets(sources);
  const named = Object.keys(policy.settings.secrets);
  const isSame =
    before?.secrets.length === secrets.length &&
    before.secrets.every(({ name, value }, index) => name === secrets[index]?.name && value === secrets[index].value);
  const mask = isSame ? before.mask : new Mask(masksOf(secrets, named));
  const checked = oneCall ? [] : [policy.project, ...files.slice(0, MOST_CHECKED)];
  latest.set(policy, {
    env,
    time,
    secrets,
    mask,
    variables: named.map((name) => [name, env[name]]),
    files: checked.map((path) => [path, settledState(reachableTarget(path), time)]),
  });
  return mask;
}

function serves({ env, time, variables, files }: Made, freshness: Freshness, now: number): boolean {
  if (freshness === "fresh" || Math.abs(now - time) >= RECENT_MS) return false;
  return (
    freshness === "recent" ||
    (variables.every(([name, value]) => env[name] === value) &&
      files.every(([path, state]) => state !== undefined && state === settledState(reachableTarget(path))))
  );
}

/** `named` are the secrets that the policy names. Where two have one value, the first gives its name. */
export function masksOf(secrets: readonly Secret[], named: readonly string[] = []): Masks {
  const masks = new Map<string, string>();
  for (const { name, value } of secrets) {
    // Safe inside a JSON string.
    const mask = `[masked:${name.replace(/[^\w./:-]/g, "_")}]`;
    const lines = value.includes("\n") ? value.split("\n").map((line) => line.trim()) : [];
    const isSurelySecret = named.includes(name) || saysSecret(name.replace(/.*:/, ""));
    const parts = [
      ...[value, ...lines].filter((text) => !ARMOUR.test(text) && isDistinctive(text, isSurelySecret)),
      ...loginsIn(value).filter((login) => isDistinctive(login, true)),
    ];
    for (const spelling of parts.flatMap((part) => [...spellingsOf(part), ...urlDecoded(part)]))
      if (!masks.has(spelling)) masks.set(spelling, mask);
  }
  return [...masks];
}

function urlDecoded(value: string): string[] {
  const decoded = value.includes("%") && unlessThrown(() => decodeURIComponent(value));
  // With a space it could be a command, which an agent must not be able to hide from the log.
  return decoded && /^\S+$/.test(decoded) && isDistinctive(decoded, true) ? [decoded] : [];
}
