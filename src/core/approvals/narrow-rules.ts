import type { DecidedEffect } from "../model/decision.ts";
import { AmbitError, UsageError } from "../model/errors.ts";
import { isPathOperation } from "../model/operation.ts";
import { isWithin } from "../model/paths.ts";
import { printable, shellQuote } from "../model/text.ts";
import { escapeGlob } from "../policy/glob.ts";
import type { NarrowRule } from "./remembered.ts";

/** Words that mean the same to a shell and to a rule: no wildcard, expansion or operator. */
const PLAIN_COMMAND = /^(?:[\w@%+=:,./ -]|'[^'*]*')+$/;

const SCOPES: Readonly<Record<string, string>> = {
  shell: "with any further arguments, outside the sandbox",
  spawn: "with any further arguments",
  network: "for any request",
  tool: "with any input",
};

/** Describes what a rule covers beyond its literal words. */
export function scopeOf({ op }: NarrowRule, isForSession = false): string {
  if (isForSession && op === "spawn") return "with exactly these words";
  return SCOPES[op] ?? "and all below it";
}

/** The narrowest rules that would have allowed some effects. Throws where only a wide one would. */
export function narrowRules(effects: readonly DecidedEffect[]): NarrowRule[] {
  const rules = new Map<string, NarrowRule>();
  for (const effect of effects) {
    const rule = ruleFor(effect);
    if (!rule) {
      throw new AmbitError(
        `No narrow rule covers "${printable(effect.source ?? effect.target)}". ` +
          "Approve it once without --remember, or write a rule in the policy.",
      );
    }
    rules.set(`${rule.op} ${rule.match}`, rule);
  }
  return [...rules.values()];
}

/** The targets that a yes for the session would cover. `undefined` if an effect needs a yes each time. */
export function sessionRules(effects: readonly DecidedEffect[]): NarrowRule[] | undefined {
  const rules = effects.flatMap(({ op, target, rule, outside, request, wipes, conditional }) =>
    op === "unknown" ||
    request ||
    rule === "undo" ||
    wipes ||
    conditional ||
    rule.endsWith("(built in)") ||
    outside?.some((word) => typeof word !== "string")
      ? []
      : { op, match: target },
  );
  return rules.length === effects.length ? rules : undefined;
}

/** Has the effects in a folder stand for the whole folder. */
export function widenedTo(folder: string, effects: readonly DecidedEffect[]): DecidedEffect[] {
  const isInside = ({ op, target }: DecidedEffect): boolean => isPathOperation(op) && isWithin(target, folder);
  if (!effects.some(isInside)) throw new UsageError(`Nothing that was asked about lies in ${printable(folder)}.`);
  return effects.map((effect) => (isInside(effect) ? { ...effect, target: folder } : effect));
}

function ruleFor({
  op,
  target,
  source,
  outside,
  rule,
  request,
  wipes,
  conditional,
}: DecidedEffect): NarrowRule | undefined {
  // A question about a loss that undo cannot restore is asked every time, never remembered.
  if (rule === "undo" || wipes) return undefined;
  // A remembered host is open to any request, and a tool to any input, which is more than was asked.
  if (request || conditional) return undefined;
  if (isPathOperation(op)) return { op, match: escapeGlob(target) };
  if (op === "network" || op === "tool") return target.includes("*") ? undefined : { op, match: target };

  const words = outside?.map((word) => (word === undefined ? "*" : shellQuote(word))).join(" ");
  const match = words ?? (op === "unknown" ? (source ?? "") : target);
  const isTrust = op !== "spawn" || outside !== undefined;
  // A rule names leading words, so trust in a bare `bash` would cover every script.
  if (!PLAIN_COMMAND.test(match) || (isTrust && !/ [^- ]/.test(match))) return undefined;
  return { op: isTrust ? "shell" : "spawn", match };
}
