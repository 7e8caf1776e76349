import type { AuditRecord, RecordDetails } from "../model/record.ts";
import { folded } from "./effects.ts";
import { isSecretName, mayHoldSecret, REDACTED, redactedTarget, redactorFor, redactWords } from "./redact.ts";

const TARGET_LENGTH = 32_768;
const TEXT_LENGTH = 4096;
/** Lists end once a record holds this many characters, and everything else at a quarter more. */
const RECORD_LENGTH = 262_144;
const DEPTH = 12;
const REMEMBERED_TEXTS = 256;

/** Turns records into JSON without secrets and of bounded size. */
export class RecordEncoder {
  /** Strings known to hold no secret. Most of a record's names, folders and rules repeat from the last record. */
  #harmless = new Set<string>();

  encode(given: AuditRecord): string {
    const record = withFoldedEffects(given);
    const { agent, session, target, rule, details } = record;
    const isPlain =
      this.#isPlainText(agent) &&
      this.#isPlainText(session) &&
      this.#isPlainText(rule) &&
      this.#isPlainText(target) &&
      this.#isPlain(details, 0);
    const json = isPlain ? JSON.stringify(record) : undefined;
    return json !== undefined && json.length <= RECORD_LENGTH
      ? json
      : JSON.stringify(new Copier(target).record(record));
  }

  #isPlain(value: unknown, depth: number): boolean {
    if (typeof value === "string") return this.#isPlainText(value);
    if (typeof value !== "object" || value === null) return typeof value !== "bigint";
    if (depth > DEPTH) return false;
    if (Array.isArray(value)) return value.every((item) => this.#isPlain(item, depth + 1));
    for (const name in value) {
      if (!this.#isPlainText(name) || !this.#isPlain(value[name as keyof object], depth + 1)) return false;
    }
    return true;
  }

  #isPlainText(text: string): boolean {
    if (text.length > TEXT_LENGTH) return false;
    if (this.#harmless.has(text)) return true;
    if (mayHoldSecret(text)) return false;
    if (this.#harmless.size === REMEMBERED_TEXTS) this.#harmless = new Set();
    this.#harmless.add(text);
    return true;
  }
}

/** Parts of a record as the log holds them, for whoever else is told of it. */
export function redactedDetails(details: RecordDetails): RecordDetails {
  return new Copier("").details(details);
}

function withFoldedEffects(record: AuditRecord): AuditRecord {
  const effects = record.details.effects && folded(record.details.effects);
  return effects === record.details.effects ? record : { ...record, details: { ...record.details, effects } };
}

/** Copies one record without its secrets, within the size limit. */
class Copier {
  /** A command recurs in each of its effects, and may be a megabyte long. */
  readonly #redacted = new Map<string, string>();
  #left = RECORD_LENGTH;
  #isTruncated = false;
  readonly #redactor: (text: string) => string;

  constructor(target: string) {
    this.#redactor = redactorFor(target);
  }

  record(record: AuditRecord): AuditRecord {
    const copy = {
      ...record,
      agent: this.#text(record.agent),
      session: this.#text(record.session),
      target: this.#cut(redactedTarget(record, this.#redact), TARGET_LENGTH),
      rule: this.#text(record.rule),
      details: this.#fields(record.details, 0),
    };
    if (this.#isTruncated) copy.details.truncated = true;
    return copy;
  }

  details(details: RecordDetails): RecordDetails {
    return this.#fields(details, 0);
  }

  readonly #redact = (text: string): string => {
    const clean = this.#redacted.get(text) ?? this.#redactor(text);
    this.#redacted.set(text, clean);
    return clean;
  };

  /** Redacts before truncating, since half of a secret can no longer be recognised. */
  #text(text: string): string {
    return this.#cut(this.#redact(text), TEXT_LENGTH);
  }

  #cut(clean: string, length: number): string {
    this.#left -= Math.min(clean.length, length);
    if (clean.length <= length) return clean;
    this.#isTruncated = true;
    return `${clean.slice(0, length / 2)}[${clean.length - length} characters left out]${clean.slice(-length / 2)}`;
  }

  #value(value: unknown, depth: number): unknown {
    this.#left -= 8;
    if (typeof value === "string" || typeof value === "bigint") return this.#text(String(value));
    if (typeof value !== "object" || value === null || value instanceof Date) return value;
    return Array.isArray(value) ? this.#items(value, depth) : this.#fields(value, depth);
  }

  #items(items: readonly unknown[], depth: number): unknown[] {
    const copies: unknown[] = [];
    for (const item of withoutSecretWords(items)) {
      if (this.#mustEnd(depth, 0)) break;
      copies.push(this.#value(item, depth + 1));
    }
    return copies;
  }

  /** Has a reserve, so that a long list crowds out neither the fields after it nor those of its last item. */
  #fields(fields: object, depth: number): Record<string, unknown> {
    const copy: Record<string, unknown> = {};
    for (const name in fields) {
      if (this.#mustEnd(depth, RECORD_LENGTH / 4)) break;
      const field: unknown = fields[name as keyof object];
      copy[this.#text(name)] = isSecretField(fields, name, field) ? REDACTED : this.#value(field, depth + 1);
    }
    return copy;
  }

  #mustEnd(depth: number, reserve: number): boolean {
    const mustEnd = depth > DEPTH || this.#left + reserve < 0;
    this.#isTruncated ||= mustEnd;
    return mustEnd;
  }
}

/** By its own name, or by the one beside it, as in `{ name: "API_KEY", value }`. */
function isSecretField(fields: object, name: string, field: unknown): boolean {
  if (field === undefined || field === null || typeof field === "boolean") return false;
  const { name: label, key } = fields as { name?: unknown; key?: unknown };
  return (name === "value" ? [label, key] : [name]).some((each) => typeof each === "string" && isSecretName(each));
}

/** A list of words may be a command. A word that is not known is `undefined`. */
function withoutSecretWords(items: readonly unknown[]): readonly unknown[] {
  if (!items.every((item) => item === undefined || typeof item === "string")) return items;
  return redactWords(items.map((item) => item ?? "")).map((word, index) => items[index] && word);
}
