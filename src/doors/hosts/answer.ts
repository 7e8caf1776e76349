import type { DecidedEffect } from "../../core/model/decision.ts";
import { messageOf } from "../../core/model/errors.ts";
import { actionOf } from "./action.ts";
import { admit, awaiting, holderOf, objectionBy, ruleAgainst } from "./admit.ts";
import { answerRewritten, askAboutOtherHooks, commandCall } from "./answer-command.ts";
import { type Delivery, prepareDelivery } from "./delivery.ts";
import { type Exchange, isReadOnly, seenFromOutside } from "./exchange.ts";
import type { Action, Answer } from "./host.ts";
import { notesGrants } from "./notes.ts";
import { maySpare } from "./own-rules/rule.ts";
import { issueTicket } from "./ticket.ts";
import { narrowedSearch } from "./tools/narrow-search.ts";

export const PASS: Answer = { verdict: "pass", reason: "" };

/** Decides and records a tool call. Rejects with `AmbitDenied` if it must not go on. */
export async function answerToolUse(exchange: Exchange): Promise<Answer> {
  const { host, use, caller, pipeline, inTime } = exchange;
  const unreadable = (error: unknown): never =>
    pipeline.refuse({ op: "tool", target: use.tool }, `This call of ${use.tool} cannot be read. ${messageOf(error)}`);
  const read = await actionOf(host, use, caller, pipeline.policy.settings.tools).catch(unreadable);
  const isCommand = read?.call.op === "shell";
  const delivery = prepareDelivery(exchange, isCommand);
  const action = await actionToDecide(exchange, read, delivery).catch(unreadable);
  if (!action) return PASS;
  const isConfined = isCommand && delivery !== "none";
  const isRewritten = isConfined || (isCommand && host.rewriting?.hidesFolder === true);
  const call = isRewritten ? commandCall(exchange, action.call) : action.call;
  // The first hook may have counted this very call already, so conditions are left to it.
  const isRefused = ({ verdict, conditional }: DecidedEffect): boolean => verdict === "deny" && !conditional;
  if (exchange.isSecondHook && !inTime(() => pipeline.check(call, { sandbox: isConfined })).effects.some(isRefused))
    return PASS;
  if (!isRewritten) return answerAsItIs(exchange, action);
  if (delivery === "rewrite") await askAboutOtherHooks(exchange);
  return answerRewritten(exchange, { ...action, call }, delivery);
}

/** Work that Ambit would not see needs a `tool` rule on top, and a search passes over what is banned. */
async function actionToDecide(
  exchange: Exchange,
  read: Action | undefined,
  delivery: Delivery,
): Promise<Action | undefined> {
  const { host, use, caller, pipeline, inTime } = exchange;
  const catchesCommands = delivery === "prefix" || delivery === "both";
  if (await host.startsUnseenWork?.(use, seenFromOutside(exchange), caller, catchesCommands)) {
    const itself = { op: "tool", target: use.tool } as const;
    return { call: { ...itself, input: use.input, effects: [itself, ...(read?.call.effects ?? [])] } };
  }
  return read?.excluding ? inTime(() => narrowedSearch(read, pipeline.policy)) : read;
}

/** The host acts by itself after the verdict. Ambit's `allow` skips its prompt only if no host rule applies. */
async function answerAsItIs(exchange: Exchange, { call, pinned, isQuiet }: Action): Promise<Answer> {
  const { host, payload, use, caller, pipeline, enclosure } = exchange;
  const grants = call.op === "read" || call.op === "write" ? notesGrants(host, payload, caller.env) : [];
  const rules = isQuiet || isReadOnly(exchange) ? undefined : await host.ownRules?.(caller, payload);
  const rule = rules && ruleAgainst(exchange, rules, call, { sandbox: false });

  const objection = rule?.verdict === "deny" ? objectionBy(host, rule) : undefined;
  const options = { sandbox: enclosure !== undefined, grants, objection, ...(enclosure && { keep: false }) };
  const outcome = await admit(exchange, call, options);
  const { verdict, reason } = outcome;
  const isApproved = outcome.grants.some((grant) => !grants.includes(grant));
  const basis = verdict === "ask" ? "prompt" : isApproved ? "yes" : "rule";
  await enclosure?.open(use, call, { grants: [...grants, ...outcome.grants], basis }, pipeline);
  const awaited = verdict === "ask" ? awaiting(exchange, call, outcome) : undefined;
  if (awaited?.transcript) issueTicket(pipeline.stateFolder, { ...holderOf(pipeline), awaited });
  const staysWithHost = verdict === "allow" && (rule || !maySpare(rules, call));
  return { verdict: staysWithHost ? "pass" : verdict, reason, input: pinned && { ...use.input, ...pinned } };
}
