import * as v from "valibot";
import { isPathOperation, OPERATIONS, type Operation } from "../model/operation.ts";
import { suggestion } from "../model/text.ts";
import { misspeltTools } from "./conditions/misspelt-tools.ts";
import { mistakeInCondition } from "./conditions/mistakes.ts";
import { hasTooManyAlternatives, isGlob, MAX_ALTERNATIVES } from "./glob.ts";
import { parseHostPattern } from "./network-rules.ts";
import { PLACEHOLDERS } from "./placeholders.ts";
import { alertsSection } from "./sections/alerts.ts";
import { auditSection } from "./sections/audit.ts";
import { programsSection } from "./sections/programs.ts";
import { requestBounds } from "./sections/requests.ts";
import { sandboxSection } from "./sections/sandbox.ts";
import { secretsSection } from "./sections/secrets.ts";
import { testsSection } from "./sections/tests.ts";
import { undoSection } from "./sections/undo.ts";
import { socketPathIn } from "./socket-rules.ts";

const MAX_RULE_LENGTH = 4096;
/** No tool has these in its name, though the address of a resource may. */
const LOOKS_LIKE_A_BOUND = /^(?!.*\bresource:).*(?:\w\(.*\)$|[<>=]|\s(?:when|if|where|unless)\s)/s;

/** Why the text of a rule cannot mean what its writer meant, if so. */
function mistakeIn(op: Operation, text: string): string | undefined {
  const placeholders = PLACEHOLDERS[op] ?? [];
  if (placeholders.includes(text)) return undefined;
  if (text.trim() === "") return "A rule cannot be empty.";
  if (text.length > MAX_RULE_LENGTH) return `A rule can be ${MAX_RULE_LENGTH} characters long at most.`;
  if (text.startsWith("!")) return `A rule cannot be negated. Write { match: …, except: ["${text.slice(1)}"] }.`;
  if (text.startsWith("$")) {
    return `Variables are not expanded in "${text}". ${suggestion(text, [...placeholders, "~ for the home folder"])}`;
  }
  const socket = op === "network" && socketPathIn(text);
  if (socket) return mistakeInPath(socket);
  if (op === "network" && !parseHostPattern(text)) {
    const host = URL.parse(text)?.host;
    return `"${text}" is not a host. ${host ? `Write "${host}".` : "Use host, *.host, host:port, an address or a CIDR range."}`;
  }
  if ((op === "spawn" || op === "shell") && /\s(&&|\|\|?)\s|;\s/.test(text.replace(/"[^"]*"|'[^']*'/g, ""))) {
    return `"${text}" joins several commands. Give each a rule of its own.`;
  }
  if (op === "tool" && LOOKS_LIKE_A_BOUND.test(text)) {
    const name = /^[^\s(<>=![{]*/.exec(text)?.[0];
    return `"${text}" is read as a tool's name. For a condition, write { match: ${name}, when: … }, as in when: input.amount <= 100.`;
  }
  return isPathOperation(op) ? mistakeInPath(text) : undefined;
}

function mistakeInPath(text: string): string | undefined {
  const unescaped = text.replace(/\\[*?[\]{}\\]/g, "_");
  const names = unescaped.split("/");
  const firstGlob = names.findIndex(isGlob);
  if (/^~[^/]/.test(text))
    return `"${text}": only your own home folder can be named, as ~/. Write ./${text} for a file.`;
  if (/[\\\0]/.test(unescaped)) return `"${text}": separate folders with /. A backslash only escapes * ? [ ] { }.`;
  if (firstGlob !== -1 && names.includes("..", firstGlob)) return `"${text}": .. cannot follow a wildcard.`;
  if (/\{-?\w+\.\.-?\w+/.test(unescaped))
    return `"${text}": ranges in braces are not expanded. Use [0-9] or list each name.`;
  return hasTooManyAlternatives(text)
    ? `"${text}" stands for over ${MAX_ALTERNATIVES} patterns. Use a wildcard.`
    : undefined;
}

export function oneOrMany<Schema extends v.GenericSchema>(
  schema: Schema,
): v.UnionSchema<[Schema, v.ArraySchema<Schema, undefined>], undefined> {
  return v.union([schema, v.array(schema)]);
}

/** One rule as it is written: its text alone, or with exceptions and a reason to show on refusal. */
export type RuleEntry =
  | string
  | {
      match: string | string[];
      except?: string | string[];
      reason?: string;
      unless?: "harmless";
      methods?: string[];
      paths?: string[];
      when?: string;
    };

function ruleText(op: Operation): v.GenericSchema<string> {
  return v.pipe(
    v.string(),
    v.check(
      (rule) => mistakeIn(op, rule) === undefined,
      (issue) => mistakeIn(op, issue.input) ?? "",
    ),
  );
}

/** Without its brackets a list is one rule that matches nothing, so a ban would silently not hold. */
function bracketed<Entry>(entry: v.GenericSchema<Entry>): v.GenericSchema<Entry | Entry[]> {
  return v.pipe(
    oneOrMany(entry),
    v.check(
      (written) => typeof written !== "string" || !/,\s/.test(written.replace(/\{[^{}]*\}/g, "")),
      ({ input }) => `A list needs brackets: [${input}]. For one rule with a comma in it, write ["${input}"].`,
    ),
  );
}

export const conditionSchema: v.GenericSchema<string> = v.pipe(
  v.string(),
  v.rawCheck(({ dataset, addIssue }) => {
    const message = dataset.typed ? mistakeInCondition(dataset.value) : undefined;
    if (message) addIssue({ message });
  }),
  v.description("A condition in CEL on input, calls and context."),
);

const condition = { when: v.optional(conditionSchema) };

function rulesFor(
  op: Operation,
  description: string,
): v.OptionalSchema<v.GenericSchema<RuleEntry | RuleEntry[]>, undefined> {
  const text = ruleText(op);
  const full = v.strictObject({
    match: oneOrMany(text),
    except: v.optional(oneOrMany(text)),
    reason: v.optional(v.string()),
    unless: v.optional(v.picklist(["harmless"])),
    ...((op === "network" ? requestBounds : {}) as typeof requestBounds),
    ...((op === "tool" ? condition : {}) as typeof condition),
  });
  return v.optional(v.pipe(bracketed(v.union([text, full])), v.description(description)));
}

const rules = v.strictObject({
  read: rulesFor("read", "Paths and globs to read."),
  write: rulesFor("write", "Paths and globs to create or change."),
  delete: rulesFor("delete", "Paths and globs to delete. Permission to write does not include deleting."),
  network: rulesFor("network", "host, *.host, host:port, an address, a CIDR range or unix:PATH."),
  spawn: rulesFor("spawn", "A program and its leading arguments. Its effects are still decided one by one."),
  shell: rulesFor("shell", "A command that is trusted to run unconfined, even where its effects cannot be read."),
  tool: rulesFor("tool", "name or server/name, with * as wildcard."),
});

const exemptions = v.pipe(
  v.strictObject(
    Object.fromEntries(OPERATIONS.map((op) => [op, v.optional(bracketed(ruleText(op)))])) as Record<
      Operation,
      v.OptionalSchema<v.GenericSchema<string | string[]>, undefined>
    >,
  ),
  v.description("What is taken out of the deny and ask rules of the files that this one extends."),
);

const argumentNames = v.optional(oneOrMany(v.string()));

/** The keys that `guard.narrow` takes. */
export const boundsSchema = v.strictObject({
  version: v.optional(v.literal(1, "This Ambit reads policies of version 1. Write `version: 1`, or upgrade Ambit.")),
  otherwise: v.optional(v.pipe(v.picklist(["deny", "ask"]), v.description("The verdict when no rule matches."))),
  allow: v.optional(rules),
  ask: v.optional(rules),
  deny: v.optional(rules),
});

const sections = v.strictObject({
  $schema: v.optional(v.string()),
  ...boundsSchema.entries,
  extends: v.optional(v.pipe(oneOrMany(v.string()), v.description("Shipped presets, or other policy files."))),
  root: v.optional(
    v.pipe(
      v.picklist(["cwd"]),
      v.description("Makes the guard's own folder the project, where this file's paths start."),
    ),
  ),
  exempt: v.optional(exemptions),
  tools: v.optional(
    v.record(
      v.string(),
      v.strictObject({
        read: argumentNames,
        write: argumentNames,
        delete: argumentNames,
        network: argumentNames,
        shell: argumentNames,
      }),
    ),
  ),
  programs: v.optional(programsSection),
  sandbox: v.optional(sandboxSection),
  secrets: v.optional(secretsSection),
  undo: v.optional(undoSection),
  audit: v.optional(auditSection),
  alerts: v.optional(alertsSection),
  tests: v.optional(testsSection),
});

export const documentSchema = v.pipe(
  sections,
  v.rawCheck(({ dataset, addIssue }) => {
    for (const { keys, message } of dataset.typed && !dataset.issues ? misspeltTools(dataset.value) : []) {
      const path = keys.map((key) => ({ type: "unknown", origin: "value", key, input: undefined, value: undefined }));
      addIssue({ message, path: path as [v.UnknownPathItem] });
    }
  }),
);

/** A policy as it is written. */
export type PolicyDocument = v.InferInput<typeof documentSchema>;
/** A policy that passed the schema. */
export type CheckedDocument = v.InferOutput<typeof documentSchema>;
export type Bounds = v.InferInput<typeof boundsSchema>;
