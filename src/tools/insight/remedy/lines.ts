import * as v from "valibot";
import { Document, isSeq, visit } from "yaml";
import { narrowRules } from "../../../core/approvals/narrow-rules.ts";
import { REDACTED } from "../../../core/audit/redact.ts";
import type { Finding } from "../../../core/decide/finding.ts";
import type { SpawnEffect } from "../../../core/model/effect.ts";
import { unlessThrown } from "../../../core/model/errors.ts";
import { isPathOperation, type Operation } from "../../../core/model/operation.ts";
import { printable } from "../../../core/model/text.ts";
import { boundsSchema, type CheckedDocument, type RuleEntry } from "../../../core/policy/document.ts";
import { escapeGlob } from "../../../core/policy/glob.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { portable } from "../../../core/policy/portable.ts";
import { commandName, trustedName } from "../command-name.ts";
import { isTooWide } from "../learn/folders.ts";
import type { Draft } from "./draft.ts";

/** One entry to add to a policy file. */
export interface Line {
  readonly file: string;
  readonly key: "allow" | "exempt";
  readonly op: Operation;
  readonly entry: RuleEntry;
}

/**
 * The narrowest lines that could get a finding past its ruling. None where only a wide one would, or no line can.
 * `when` is a condition that only this call meets.
 */
export function linesFor(finding: Finding, policy: Policy, draft: Draft, when: string | undefined): Line[] {
  const ownFile = draft.file;
  const { rule, unmet, isConditional } = finding.ruling;
  // Grants with the same `match` are alternatives, while a plain grant would change nothing.
  if (unmet) return when ? [{ file: ownFile, key: "allow", op: "tool", entry: { match: unmet.match, when } }] : [];
  function line(file: string, key: Line["key"], op: Operation): Line[] {
    // A relative path in the user's policy would hold in every project.
    const entry = entryFor(finding, op, policy, file === ownFile);
    if (entry === undefined || (key === "exempt" && typeof entry !== "string")) return [];
    const isWritable = v.is(boundsSchema, { allow: { [op]: [entry] } }) && !JSON.stringify(entry).includes(REDACTED);
    return isWritable ? [{ file, key, op, entry }] : [];
  }
  if (!rule || rule.verdict === "allow") return line(ownFile, "allow", finding.op === "unknown" ? "shell" : finding.op);
  // An exemption would lift the rule for every input.
  if (!rule.extendedBy || isConditional) return [];
  const lifted = line(draft.fileOf(rule.extendedBy), "exempt", rule.op);
  // After a yes such a command runs outside the sandbox, and it is of no use inside.
  return rule.op === "shell" && rule.verdict === "ask" ? [...lifted, ...line(ownFile, "allow", "shell")] : lifted;
}

function entryFor(finding: Finding, op: Operation, policy: Policy, isOwn: boolean): RuleEntry | undefined {
  const { target, cause, request } = finding;
  if (op === "spawn" || op === "shell") {
    const command = cause.op === "spawn" ? cause : cause.by;
    return command && commandEntry(command, op);
  }
  if (isPathOperation(op)) {
    if (!target.startsWith("/") || isTooWide(target, policy)) return undefined;
    return escapeGlob(portable(target, isOwn ? policy : { project: "/", home: policy.home }));
  }
  if (target.includes("*")) return undefined;
  if (request === undefined) return target;
  const [, method, path] = /^([A-Z]+) (\/[^\s*{}]*)$/.exec(request) ?? [];
  return method && path ? { match: target, methods: [method], paths: [path] } : undefined;
}

/** All of a command's words where a rule can hold them, or else its program and subcommand. */
function commandEntry(command: SpawnEffect, op: "spawn" | "shell"): string | undefined {
  const { target, argv, wipes } = command;
  if (wipes || argv[0] === undefined) return undefined;
  const asked = { op: "spawn", target, verdict: "ask", rule: "", outside: op === "shell" ? argv : undefined } as const;
  const whole = unlessThrown(() => narrowRules([asked]))?.[0]?.match;
  if (whole !== undefined && !whole.includes(REDACTED)) return whole;
  return op === "shell" ? trustedName(command) : commandName(command);
}

export function withLines(document: CheckedDocument, lines: readonly Line[]): CheckedDocument {
  const amended = { ...document };
  for (const { key, op, entry } of lines) {
    Object.assign(amended, { [key]: { ...amended[key], [op]: [amended[key]?.[op] ?? [], entry].flat() } });
  }
  return amended;
}

/** As they stand in a policy file, with each entry on a line of its own. */
export function yamlOf(lines: readonly Line[]): string {
  const document = new Document(withLines({}, lines), { aliasDuplicateObjects: false });
  visit(document, {
    Map(_key, map, above) {
      map.flow = isSeq(above.at(-1));
    },
    Scalar(_key, scalar) {
      if (typeof scalar.value === "string" && printable(scalar.value) !== scalar.value) scalar.type = "QUOTE_DOUBLE";
    },
  });
  const text = document.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
  return text.trimEnd().split("\n").map(printable).join("\n");
}
