import type { DecidedEffect } from "../model/decision.ts";
import { AmbitError } from "../model/errors.ts";
import { isPathOperation } from "../model/operation.ts";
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
export function scopeOf({ op }: NarrowRule): string {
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

function ruleFor({ op, target, source, outside, rule, request }: DecidedEffect): NarrowRule | undefined {
  // A question about a loss that undo cannot restore is asked every time, never remembered.
  if (rule === "undo") return undefined;
  // A remembered host is open to any request, which is more than was asked.
  if (request) return undefined;
  if (isPathOperation(op)) return { op, match: escapeGlob(target) };
  if (op === "network" || op === "tool") return target.includes("*") ? undefined : { op, match: target };

  const words = outside?.map((word) => (word === undefined ? "*" : shellQuote(word))).join(" ");
  const match = words ?? (op === "unknown" ? (source ?? "") : target);
  const isTrust = op !== "spawn" || outside !== undefined;
  // A rule names leading words, so trust in a bare `bash` would cover every script.
  if (!PLAIN_COMMAND.test(match) || (isTrust && !/ [^- ]/.test(match))) return undefined;
  return { op: isTrust ? "shell" : "spawn", match };
}
