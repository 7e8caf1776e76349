import { existsSync } from "node:fs";
import { scopeOf } from "../../../core/approvals/narrow-rules.ts";
import type { Finding } from "../../../core/decide/finding.ts";
import type { DecidedEffect } from "../../../core/model/decision.ts";
import type { Environment } from "../../../core/os/places.ts";
import type { Facts } from "../../../core/policy/conditions/facts.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import type { PastCall } from "../history/past-call.ts";
import { Redecider } from "../history/redecider.ts";
import { draftOf, IN_CODE } from "./draft.ts";
import { type Line, linesFor, yamlOf } from "./lines.ts";
import { type Obstacle, obstacleOf } from "./obstacles.ts";

/** A line can uncover the next refusal: a lifted ban may leave no grant, or another layer's ban. */
const MOST_ROUNDS = 6;
const OF_THE_POLICY = /^(?:(?:the condition of )?(?:allow|ask|deny)\.|(?:otherwise|unreadable)$)/;
const ANY_NUMBER_OF_TIMES =
  "This one input then passes any number of times, whatever the other conditions on the tool say. To allow more, change those.";

export interface Edit {
  /** Undefined for a policy that a program gives as an object. */
  readonly file: string | undefined;
  readonly isNew: boolean;
  readonly yaml: string;
  /** What its grants cover beyond this call. */
  readonly reach: readonly string[];
}

export type Remedy =
  /** The call has been decided again with these edits, and is allowed. With none, only the trust is missing. */
  | { readonly kind: "edit"; readonly edits: readonly Edit[]; readonly trust: string | undefined }
  | { readonly kind: "impossible"; readonly obstacles: readonly Obstacle[] }
  /** The policy in force has changed since the refusal. */
  | { readonly kind: "allowed" };

export interface Refusal {
  readonly past: PastCall;
  /** As they were decided. */
  readonly effects: readonly DecidedEffect[];
  /** The policy now in force where the call was made. */
  readonly policy: Policy;
  readonly env: Environment;
  readonly sandbox?: boolean | undefined;
  /** For a tool's call: what its conditions are about, and a condition that only it meets. */
  readonly facts: Facts;
  readonly when: string | undefined;
}

/** The narrowest change to a policy after which a call would pass unasked, or why there is none. */
export async function remedyFor({ past, effects, policy, env, sandbox, facts, when }: Refusal): Promise<Remedy> {
  const beyondRules = effects.filter(({ verdict, rule }) => verdict !== "allow" && !OF_THE_POLICY.test(rule));
  if (beyondRules.length > 0) return { kind: "impossible", obstacles: beyondRules.map(notByRule) };

  // What passed by a person's answer, or because the session made it, needs no line.
  const passed = new Set(effects.filter(({ verdict }) => verdict === "allow").map(keyOf));
  const refusedBy = (each: Policy): Finding[] | undefined =>
    new Redecider(each, env, sandbox)
      .findings(past)
      ?.map((finding) => withFacts(finding, each, facts))
      .filter((finding) => finding.ruling.verdict !== "allow" && (finding.ruling.rule || !passed.has(keyOf(finding))));
  // A tool's conditions are judged on `facts`, where what a record lacks makes them fail.
  const inForce = past.gap && past.call.op !== "tool" ? undefined : refusedBy(policy);
  if (!inForce) {
    const why = `It cannot be decided again: it was ${past.gap ?? "not understood"}.`;
    return { kind: "impossible", obstacles: [{ op: past.call.op, target: past.call.target, why }] };
  }
  if (inForce.length === 0) return { kind: "allowed" };

  const draft = await draftOf(policy, past.call.cwd, env);
  const lines = new Map<string, Line>();
  for (let round = 0; ; round++) {
    const tried = draft.with([...lines.values()]);
    const refused = refusedBy(tried) ?? inForce;
    if (refused.length === 0) break;
    const before = lines.size;
    for (const line of refused.flatMap((finding) => linesFor(finding, tried, draft, when)))
      lines.set(JSON.stringify(line), line);
    if (lines.size > before && round < MOST_ROUNDS) continue;
    const obstacles = new Map(refused.map((finding) => [keyOf(finding), obstacleOf(finding)]));
    return { kind: "impossible", obstacles: [...obstacles.values()] };
  }
  const needsTrust = policy.named === undefined;
  return { kind: "edit", edits: editsOf([...lines.values()]), trust: needsTrust ? draft.file : undefined };
}

const keyOf = ({ op, target }: Pick<Finding, "op" | "target">): string => `${op} ${target}`;

function withFacts(finding: Finding, policy: Policy, facts: Facts): Finding {
  const { cause } = finding;
  if (cause.op !== "tool") return finding;
  return { ...finding, ruling: (cause.mapped ? policy.assuming("allow") : policy).tool(cause.target, facts) };
}

function notByRule({ op, target, rule, reason = "" }: DecidedEffect): Obstacle {
  return { op, target, why: `What stopped it is \`${rule}\`, which is no rule of a policy. ${reason}` };
}

function editsOf(lines: readonly Line[]): Edit[] {
  return [...new Set(lines.map(({ file }) => file))].map((file) => {
    const own = lines.filter((line) => line.file === file);
    const reach = own.flatMap(reachOf);
    return {
      file: file === IN_CODE ? undefined : file,
      isNew: !existsSync(file),
      yaml: yamlOf(own),
      reach: [...new Set(reach)],
    };
  });
}

function reachOf({ op, entry }: Line): string | [] {
  if (typeof entry === "string") return `A \`${op}\` line covers what it names ${scopeOf({ op, match: entry })}.`;
  return entry.when ? ANY_NUMBER_OF_TIMES : [];
}
