import { redact } from "../audit/redact.ts";
import { isPathOperation } from "../model/operation.ts";
import { isWithinAny } from "../model/paths.ts";
import { listed, printable } from "../model/text.ts";
import { matchesCommand } from "../policy/command-rules.ts";
import { escapeGlob } from "../policy/glob.ts";
import type { Policy } from "../policy/policy.ts";
import { portable } from "../policy/portable.ts";
import type { Rule, Ruling } from "../policy/rule.ts";
import type { Finding } from "./finding.ts";

const LONGEST_TEXT = 300;

/** A rule's text as an item of a YAML list, quoted only where it must be. */
export function yamlItem(text: string): string {
  return /^(?!null$)[\w./~][\w./~-]*( [\w./-]+)*$/i.test(text) ? text : printable(JSON.stringify(text));
}

/** The line that takes `text` out of a ban, and where it goes: in each layer that has this ban. */
export function exemptLine(ban: Rule, text: string, policy: Policy): string {
  const copies = policy.rulesOf(ban.op).filter(({ match, verdict }) => match === ban.match && verdict === ban.verdict);
  const files = [...new Set(copies.flatMap(({ extendedBy }) => extendedBy ?? []))];
  return `\`exempt: { ${ban.op}: [${yamlItem(text)}] }\` to ${listed(files)}`;
}

/** A preset's ban outside the project and the home folder guards the machine's own secrets, and an agent is not to ask for those. */
export function isNotToBeOpened({ op, target, ruling: { rule } }: Finding, policy: Policy): boolean {
  return isPathOperation(op) && rule?.preset !== undefined && !isWithinAny(target, [policy.project, policy.home]);
}

/** What a person would add to the policy to lift the ban that refused a finding. Undefined if no `exempt` can. */
export function exemptRemedy(finding: Finding, policy: Policy): string | undefined {
  const { rule } = finding.ruling;
  const lifted = rule?.extendedBy ? withoutBan(finding, rule, policy.fullyExempt) : undefined;
  if (!rule || !lifted || lifted.text.length > LONGEST_TEXT) return undefined;
  const { verdict, rule: next } = lifted.ruling;
  if (verdict === "deny" && next) return undefined;
  const grant = verdict === "allow" || next ? "" : `, with the same under allow.${rule.op}`;
  return `add ${exemptLine(rule, lifted.text, policy)}${grant}, and run \`ambit trust\``;
}

function withoutBan(finding: Finding, ban: Rule, policy: Policy): { text: string; ruling: Ruling } | undefined {
  const { target, cause, isFolder } = finding;
  const { op } = ban;
  if (isPathOperation(op)) {
    if (!target.startsWith("/")) return undefined;
    return { text: escapeGlob(portable(target, policy)), ruling: policy.path(op, target, isFolder) };
  }
  if (op === "tool") return { text: target, ruling: policy.tool(target) };
  if (op === "network") return finding.op === op ? { text: target, ruling: policy.network(target) } : undefined;
  if (cause.op !== "spawn") return undefined;
  // A ban finds its words anywhere in a command, and an exemption only at its start.
  const words = cause.argv.map((word = "*") => (/^[^\s'"]+$/.test(word) && redact(word) === word ? word : "*"));
  const text = matchesCommand(ban.match, cause.argv) ? ban.match : redact(words.join(" "));
  return matchesCommand(text, cause.argv) ? { text, ruling: policy.command("spawn", cause.argv) } : undefined;
}
