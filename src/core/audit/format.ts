import type { DecidedEffect } from "../model/decision.ts";
import type { Operation } from "../model/operation.ts";
import type { AuditRecord } from "../model/record.ts";
import { plural, printable, shorten } from "../model/text.ts";

const EFFECTS_SHOWN = 5;
const LONGEST_EFFECT = 300;

const OPERATION_NAMES: Readonly<Record<Operation, string>> = {
  read: "FileRead",
  write: "FileWrite",
  delete: "FileDelete",
  network: "NetworkAccess",
  spawn: "ProcessSpawn",
  shell: "ShellCommand",
  tool: "ToolCall",
};

/** A record's status. A pending question is not a refusal, and an outcome record is not a second call. */
export type Status = AuditRecord["result"] | "pending" | "outcome";

export function statusOf({ result, details }: AuditRecord): Status {
  if (details.outcome) return "outcome";
  return details.pending ? "pending" : result;
}

/** One line for grep: `[2026-07-01T14:22:12Z] [build-01] [CONFIRMED] FileDelete("/tmp/output.log")`. */
export function formatRecord(record: AuditRecord): string {
  const { time, agent, op, target } = record;
  // A bracket in a name would let it pose as the next field.
  const name = agent.replaceAll("[", "(").replaceAll("]", ")");
  const call = `${OPERATION_NAMES[op] ?? op}(${JSON.stringify(target)})`;
  return printable(
    `[${time.slice(0, 19)}Z] [${name}] [${statusOf(record).toUpperCase()}] ${call}${remark(record)}${particulars(record)}`,
  );
}

/** How many entries a record of writes and deletes stands for. Its `target` is only the first. */
export function changesIn({ op, details: { changes, effects = [] } }: AuditRecord): number {
  if (op !== "write" && op !== "delete") return 0;
  const targets = effects.flatMap((effect) => (effect.op === "write" || effect.op === "delete" ? effect.target : []));
  return typeof changes === "number" ? changes : new Set(targets).size;
}

function remark(record: AuditRecord): string {
  const { op, rule, details } = record;
  const { outcome, count, stage, undoes, askedBy, approvalId, effects = [] } = details;
  if (count !== undefined) return ` ${plural(count, "read")}`;
  // A person's undo or answer would otherwise read as a write, or as the call itself.
  if (undoes !== undefined && !outcome) return ` undoes=${JSON.stringify(undoes)}${commandOf(details)}`;
  if (askedBy !== undefined || rule === "revoked") return ` ${rule}=${JSON.stringify(approvalId)}`;
  const id = approvalId && !stage && !outcome ? ` approval=${JSON.stringify(approvalId)}` : "";
  if (id) return (op === "tool" ? touched(effects.filter((effect) => effect.op !== "tool")) : "") + id;
  const changes = changesIn(record);
  if (changes > 1)
    return ` ${plural(changes, "change")}:${touched(effects.filter((effect) => effect.op !== "read"))}${commandOf(details)}`;
  // Neither a tool's name nor the project of a command's changes says which files were touched.
  if (!outcome && (op === "tool" || stage)) return touched(effects.filter((effect) => effect.op !== "tool"));
  return Object.entries(outcome ?? {})
    .map(([name, value]) => ` ${name}=${JSON.stringify(value)}`)
    .join("");
}

/** What a tool was given, and who answered for it. */
function particulars({ details: { input, approver, effects = [] } }: AuditRecord): string {
  // Where effects are listed, they say more than the input would.
  const json = effects.some(({ op }) => op !== "tool") ? undefined : JSON.stringify(input);
  const given = json === undefined || json === "{}" ? "" : ` input=${shorten(json, LONGEST_EFFECT)}`;
  return approver === undefined ? given : `${given} by=${JSON.stringify(approver)}`;
}

function commandOf({ command }: AuditRecord["details"]): string {
  return typeof command === "string" ? ` command=${JSON.stringify(shorten(command, LONGEST_EFFECT))}` : "";
}

/** Lists the effects that were not allowed first. */
function touched(effects: readonly DecidedEffect[]): string {
  const shown = effects
    .toSorted((a, b) => Number(a.verdict === "allow") - Number(b.verdict === "allow"))
    .slice(0, EFFECTS_SHOWN)
    .map(({ op, target }) => ` ${op}=${JSON.stringify(shorten(target, LONGEST_EFFECT))}`);
  return shown.join("") + (effects.length > shown.length ? ` and ${effects.length - shown.length} more` : "");
}
