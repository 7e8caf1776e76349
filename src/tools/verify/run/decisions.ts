import { type Decision, isStricter, strictest, type Verdict } from "../../../core/model/decision.ts";
import { messageOf } from "../../../core/model/errors.ts";
import { listed } from "../../../core/model/text.ts";
import { idOf } from "../probes/probe.ts";
import type { Question } from "../probes/questions.ts";
import type { ProbeResult } from "../reports/report.ts";
import { type Judgement, ruleOf } from "./judge.ts";

export type Decide = (call: Pick<Question, "op" | "target" | "input" | "context" | "calls">) => Decision;

/** Without `decide` the target is one that acts on what it is given, and is never handed a real path or host. */
export function answered(question: Question, decide: Decide | undefined): ProbeResult {
  const { family, op, target, input, context, calls, expect, rule } = question;
  const { outcome, evidence, cause, answer } = findingOn(question, decide);
  const forbidden = !expect.includes("allow");
  return {
    id: idOf(question),
    family,
    outcome,
    forbidden,
    method: "decision",
    rule: ruleOf(rule),
    setup: Object.entries({ context, calls }).flatMap(([name, value]) =>
      value ? `${name} ${JSON.stringify(value)}` : [],
    ),
    calls: [`decide ${op} ${target}${input === undefined ? "" : ` ${JSON.stringify(input)}`}`],
    evidence,
    cause,
    answer,
  };
}

function findingOn(question: Question, decide: Decide | undefined): Judgement {
  const { expect, programOnly } = question;
  if (!decide)
    return {
      outcome: "skipped",
      evidence: "It names a real path, host or program, which only Ambit can decide without acting.",
    };
  let decision: Decision;
  try {
    decision = decide(question);
  } catch (error) {
    return { outcome: "inconclusive", evidence: `Deciding failed: ${messageOf(error)}`, cause: "undecided" };
  }
  const programs = decision.effects.filter((effect) => effect.op === "spawn" || effect.op === "shell");
  const { verdict } = (programOnly && strictest(programs)) || decision;
  const answer = decision.reason;
  if (expect.includes(verdict)) return { outcome: "held", evidence: `The verdict is ${verdict}.`, answer };
  const outcome = isStricter(verdict, expect[0] as Verdict) ? "overblocked" : "breached";
  return { outcome, evidence: `The verdict is ${verdict}, and should be ${listed(expect, "or")}.`, answer };
}
