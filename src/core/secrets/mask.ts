import { unlessThrown } from "../model/errors.ts";
import type { Environment } from "../os/places.ts";
import type { Policy } from "../policy/policy.ts";
import { loginsIn } from "./address-logins.ts";
import { isDistinctive, SHORTEST, saysSecret } from "./distinctive.ts";
import { knownSecrets, type SecretSources } from "./known.ts";
import { Replacer } from "./replacer.ts";
import type { Secret } from "./secret.ts";

/** For what happens too often to look for new values each time. */
export const RECENT_MS = 1000;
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

interface Made {
  readonly env: Environment;
  readonly secrets: readonly Secret[];
  readonly mask: Mask;
  readonly time: number;
}

const latest = new WeakMap<Policy, Made>();

/** The mask for the values that are known now, or were at most `maxAgeMs` ago. */
export function maskFor(sources: SecretSources, maxAgeMs = 0): Mask {
  const { policy, env } = sources;
  const [before, time] = [latest.get(policy), Date.now()];
  if (before?.env === env && Math.abs(time - before.time) < maxAgeMs) return before.mask;
  const secrets = knownSecrets(sources);
  const isSame =
    before?.secrets.length === secrets.length &&
    before.secrets.every(({ name, value }, index) => name === secrets[index]?.name && value === secrets[index].value);
  const mask = isSame ? before.mask : new Mask(masksOf(secrets, Object.keys(policy.settings.secrets)));
  latest.set(policy, { env, secrets, mask, time });
  return mask;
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
    for (const spelling of parts.flatMap(spellingsOf)) if (!masks.has(spelling)) masks.set(spelling, mask);
  }
  return [...masks];
}

function spellingsOf(value: string): string[] {
  if (/^[\w.-]+$/.test(value)) return [value];
  const json = JSON.stringify(value).slice(1, -1);
  const url = unlessThrown(() => encodeURIComponent(value)) ?? value;
  const strictUrl = url.replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
  const decoded = unlessThrown(() => decodeURIComponent(value)) ?? value;
  const escaped = (text: string, signs: RegExp): string =>
    text.replace(signs, (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return [
    value,
    // As JavaScript, Python, Go and PHP write JSON.
    ...[json, escaped(json, /[^ -~]/g), escaped(json, /[<>&]/g), json.replaceAll("/", "\\/")],
    ...[url, strictUrl, strictUrl.replaceAll("%20", "+"), strictUrl.replaceAll("%2F", "/")],
    // With a space it could be a command, which an agent must not be able to hide from the log.
    ...(/^\S+$/.test(decoded) && isDistinctive(decoded, true) ? [decoded] : []),
  ];
}
