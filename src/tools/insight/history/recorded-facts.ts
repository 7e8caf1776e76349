import { REDACTED } from "../../../core/audit/redact.ts";
import { MOST_VALUES } from "../../../core/gate/recorded-input.ts";
import { isFields } from "../../../core/model/fields.ts";
import type { AuditRecord } from "../../../core/model/record.ts";

/** How the log marks what it has taken out of a text, or put in a value's place. */
const ALTERED = /\[masked:|\[[^[\]]{1,40} left out\]/;

/** What a record knows of a tool's input, or of the context. */
export interface Known {
  /** With `NaN`, which fails any condition that touches it, in place of each text that was altered. */
  readonly value: unknown;
  /** Why a part of it is not known, as the end of "whose condition reads …". */
  readonly lacksPart?: string;
  /** The same where not even its shape is known. */
  readonly lacksAll?: string;
}

export interface RecordedTool {
  readonly name: string;
  readonly input: Known;
  readonly context: Known;
}

/** The call of a tool in a record, as conditions need it. */
export function recordedTool({ op, target, details }: AuditRecord): RecordedTool | undefined {
  const name = op === "tool" ? target : details.tool;
  if (typeof name !== "string") return undefined;
  const context = known(details.context ?? {}, "a context");
  if (!("input" in details)) {
    const lacksAll =
      "what is not on record, which is older than conditions or was made with `audit: { inputs: false }`";
    return { name, input: { value: {}, lacksAll }, context: details.context ? context : { value: {}, lacksAll } };
  }
  const input = known(details.input, "an input");
  // A list or an object that was cut short has no mark of its own.
  const isCut = details.truncated && (sizeOf(details.input) > MOST_VALUES || !ALTERED.test(JSON.stringify(details)));
  return {
    name,
    input: isCut ? { value: {}, lacksAll: "an input that is too large to be recorded whole" } : input,
    context,
  };
}

function known(data: unknown, what: string): Known {
  let [hasAlteredText, hasAlteredKey] = [false, false];
  const isAltered = (text: string): boolean => text.includes(REDACTED) || ALTERED.test(text);
  const marked = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(marked);
    if (isFields(value)) {
      hasAlteredKey ||= Object.keys(value).some(isAltered);
      return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, marked(field)]));
    }
    if (typeof value !== "string" || !isAltered(value)) return value;
    hasAlteredText = true;
    return Number.NaN;
  };
  const value = marked(data);
  const why = `${what} that is redacted or shortened on record`;
  return { value, ...(hasAlteredText && { lacksPart: why }), ...(hasAlteredKey && { lacksAll: why }) };
}

function sizeOf(value: unknown): number {
  return typeof value === "object" && value ? Object.values(value).reduce((sum, item) => sum + sizeOf(item), 1) : 1;
}
