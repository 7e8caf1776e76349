import type { AuditRecord } from "../model/record.ts";
import { isSecretName, mayHoldSecret, REDACTED, redact, redactWords } from "./redact.ts";

const TARGET_LENGTH = 32_768;
const TEXT_LENGTH = 4096;
/** Lists and objects end once a record holds this many characters. */
const RECORD_LENGTH = 262_144;
const DEPTH = 12;

/** Copies values without their secrets, within one record's allowance. */
class Copier {
  truncated = false;
  #left = RECORD_LENGTH;

  /** Redacts before it cuts, since half of a secret can no longer be recognised. */
  text(text: string, length = TEXT_LENGTH): string {
    const clean = redact(text);
    this.#left -= Math.min(clean.length, length);
    if (clean.length <= length) return clean;
    this.truncated = true;
    return `${clean.slice(0, length / 2)}[${clean.length - length} characters left out]${clean.slice(-length / 2)}`;
  }

  value(value: unknown, depth = 0): unknown {
    this.#left -= 8;
    if (typeof value === "string") return this.text(value);
    if (typeof value !== "object" || value === null || value instanceof Date) return value;
    if (Array.isArray(value))
      return this.#each(withoutSecretWords(value), depth, (item) => this.value(item, depth + 1));
    // Lists come last, so that a long one cannot crowd out the fields beside it.
    const fields = Object.entries(value).sort(([, a], [, b]) => Number(Array.isArray(a)) - Number(Array.isArray(b)));
    return Object.fromEntries(
      this.#each(fields, depth, ([name, field]) => [
        this.text(name),
        typeof field === "string" && isSecretName(name) ? REDACTED : this.value(field, depth + 1),
      ]),
    );
  }

  #each<Item, Copy>(items: readonly Item[], depth: number, copy: (item: Item) => Copy): Copy[] {
    const copies: Copy[] = [];
    // An entry of a list is finished once begun, so that no effect is left without its verdict.
    const mayEnd = depth < 2 || this.#left < -RECORD_LENGTH / 4;
    for (const item of items) {
      if (depth > DEPTH || this.#left < (mayEnd ? 0 : -RECORD_LENGTH / 4)) break;
      copies.push(copy(item));
    }
    if (copies.length < items.length) this.truncated = true;
    return copies;
  }
}

/** A list of words may be a command. A word that is not known is `undefined`. */
function withoutSecretWords(items: readonly unknown[]): readonly unknown[] {
  if (!items.every((item) => item === undefined || typeof item === "string")) return items;
  return redactWords(items.map((item) => item ?? "")).map((word, index) => items[index] && word);
}

/** A record as it may be stored or sent: without secrets, and of bounded size. */
export function storable(record: AuditRecord): AuditRecord {
  const copier = new Copier();
  const copy = {
    ...record,
    agent: copier.text(record.agent),
    session: copier.text(record.session),
    target: copier.text(record.target, TARGET_LENGTH),
    rule: copier.text(record.rule),
    details: copier.value(record.details) as AuditRecord["details"],
  };
  return copier.truncated ? { ...copy, details: { ...copy.details, truncated: true } } : copy;
}

/** The JSON of `storable(record)`. Most records are short and hold no secret, and are not copied. */
export function storableJson(record: AuditRecord): string {
  const json = JSON.stringify(record);
  return json.length <= TEXT_LENGTH && !mayHoldSecret(json) ? json : JSON.stringify(storable(record));
}
