// Takes a host's call through the pipeline, with the host's own rules and its way of asking.
import { sessionRules } from "../../core/approvals/narrow-rules.ts";
import { notePrompt } from "../../core/approvals/prompted.ts";
import { ApprovalQueue, queueAsker } from "../../core/approvals/queue.ts";
import { HOSTS_OWN } from "../../core/decide/approved.ts";
import { questionLine } from "../../core/decide/explain.ts";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { withoutSecrets } from "../../core/gate/shown.ts";
import type { Call } from "../../core/model/call.ts";
import type { Decision } from "../../core/model/decision.ts";
import { AmbitDenied, unlessThrown } from "../../core/model/errors.ts";
import { type AdmitOptions, type Grant, grantsOf, type Objection } from "../../core/model/gate.ts";
import type { Asker } from "../../core/model/question.ts";
import type { Delivery } from "./delivery.ts";
import { type Exchange, readableNotes, seenFromOutside } from "./exchange.ts";
import type { Host } from "./host.ts";
import { type OwnRule, objectingRule } from "./own-rules/rule.ts";
import type { Awaited, Ticket } from "./ticket.ts";

interface Outcome {
  readonly verdict: "allow" | "ask";
  readonly reason: string;
  readonly grants: readonly Grant[];
  readonly recordId?: string;
  readonly isConfined?: boolean | undefined;
  readonly approvalId?: string | undefined;
}

/** A host does not report the answer, so the question gets an id by which a person can make a yes last. */
function hostPrompt(stateFolder: string): Asker {
  return (request) => ({
    pending: "",
    proceeds: true,
    approvalId: sessionRules(request.effects) && unlessThrown(() => notePrompt(stateFolder, request)),
  });
}

export async function admit(exchange: Exchange, call: Call, options: AdmitOptions): Promise<Outcome> {
  const { host, payload, use, pipeline, inTime, ask: given, onPermit } = exchange;
  const askPerson =
    given ?? (host.prompts(payload) ? hostPrompt(pipeline.stateFolder) : queueAsker(pipeline.stateFolder));
  let isCarried = false;
  const ask: Asker = (request) => {
    // Only `ambit run` spends the yeses that wait for a command's next run, so the ticket gets none of them.
    isCarried =
      call.op === "shell" && options.keep === false && new ApprovalQueue(pipeline.stateFolder).willCover(request);
    return isCarried || askPerson(request);
  };
  const notes = call.op === "shell" ? readableNotes(exchange) : [];
  // A command that reads one of the notes gets them all, since a skill's script needs the files beside it too.
  const withNotes = (decision: Decision, grants: readonly Grant[]): Grant[] => [
    ...grants.filter((grant) => !notes.includes(grant)),
    ...(decision.effects.some(({ rule }) => rule === HOSTS_OWN) ? notes : []),
  ];
  try {
    const tool = {
      name: call.op === "tool" ? call.target : use.tool,
      input: call.op === "tool" ? (call.input ?? use.input) : use.input,
    };
    const granted = { ...options, tool, grants: [...(options.grants ?? []), ...notes], ask };
    const permit = await inTime(() => pipeline.admit(call, { ...granted, reportsResult: onPermit !== undefined }));
    onPermit?.(permit);
    const { id, grants, decision } = permit;
    return {
      verdict: "allow",
      reason: decision.reason,
      grants: withNotes(decision, isCarried ? [] : grants),
      recordId: id,
      isConfined: decision.confined,
    };
  } catch (error) {
    if (!(error instanceof AmbitDenied && error.deferral?.proceeds)) throw error;
    const id = error.deferral.approvalId;
    const hint =
      id && !error.deferral.comesBack
        ? ` To be asked no more: \`ambit approve ${id} --session\`, or \`--remember\`.`
        : "";
    const reason = questionLine(pipeline.mask("recent").inData(error.decision)) + hint;
    return { verdict: "ask", reason, grants: withNotes(error.decision, grantsOf(error.decision)), approvalId: id };
  }
}

export function ruleAgainst(
  exchange: Exchange,
  rules: OwnRule[],
  call: Call,
  options: AdmitOptions,
): OwnRule | undefined {
  if (rules.length === 0) return undefined;
  const decision = exchange.inTime(() => exchange.pipeline.check(call, options));
  return objectingRule(rules, exchange.use.tool, call, decision);
}

export function objectionBy({ title }: Host, { verdict, name }: OwnRule): Objection {
  return verdict === "deny"
    ? { verdict, rule: name, reason: `${title}'s own settings deny this (${name}).` }
    : { verdict: "ask", rule: name, reason: `${title}'s own settings ask about this (${name}).` };
}

export function holderOf({ origin, session }: Pipeline): Pick<Ticket, "origin" | "session"> {
  return { origin: { ...origin, session }, session };
}

/** An application that asks by itself also learns the answer by itself. */
export function awaiting(
  exchange: Exchange,
  { op, target }: Call,
  outcome: Outcome,
  delivery?: Delivery,
): Awaited | undefined {
  const { host, pipeline, ask, enclosure } = exchange;
  if ((ask && !enclosure) || host.rewriting?.isFinal) return undefined;
  return {
    op,
    target: withoutSecrets(target, pipeline.mask("recent")),
    since: Date.now(),
    isAsked: outcome.verdict === "ask",
    approvalId: outcome.approvalId,
    isCaught: delivery === "prefix",
    transcript: host.transcript?.(seenFromOutside(exchange)),
  };
}
