// Answers a command that `ambit run` is to carry out.
import { queueAsker } from "../../core/approvals/queue.ts";
import { withoutSecrets } from "../../core/gate/shown.ts";
import type { Call } from "../../core/model/call.ts";
import { shorten } from "../../core/model/text.ts";
import { realPath } from "../../core/os/resolve.ts";
import { carriedShell } from "../../core/sandbox/shell-state.ts";
import { admit, awaiting, holderOf, objectionBy, ruleAgainst } from "./admit.ts";
import type { Delivery } from "./delivery.ts";
import { type Exchange, isReadOnly } from "./exchange.ts";
import { followUp } from "./follow-up.ts";
import type { Action, Answer, ToolUse } from "./host.ts";
import { otherHooks } from "./other-hooks.ts";
import { maySpare } from "./own-rules/rule.ts";
import { originalCommand, rewrittenCommand } from "./rewrite.ts";
import { issueTicket } from "./ticket.ts";

/** Nothing shows whether a hook will replace the rewritten command, so a rule or a person must say that it will not. */
export async function askAboutOtherHooks({ host, use, caller, pipeline, inTime }: Exchange): Promise<void> {
  for (const { command, file, tool } of await otherHooks(host.name, caller)) {
    const call = { op: "tool", target: tool } as const;
    const { verdict } = inTime(() => pipeline.check(call));
    if (verdict === "allow") continue;
    const remedy = host.name === "claude-code" ? prefixRemedy(use) : "";
    const reason = `The hook \`${shorten(command, 100)}\` in ${file} could replace a command, which would then run unconfined. ${remedy}If it never changes commands, approve it with \`--remember\`, or add ${tool} to allow.tool. If it does, remove it.`;
    const objection = { verdict, rule: "other hook", reason };
    await inTime(() =>
      pipeline.admit({ ...call, needsNoRule: true }, { objection, ask: queueAsker(pipeline.stateFolder) }),
    );
  }
}

/** A confined `cd` or `export` never reaches the host's shell, so the session's stored shell state is used. */
export function commandCall({ host, caller, pipeline, launcher }: Exchange, call: Call): Call {
  const target = originalCommand(launcher, call.target) ?? call.target;
  const carries = host.rewriting?.keeps !== "nothing";
  return {
    ...call,
    target,
    ...(carries && carriedShell(pipeline.stateFolder, pipeline.session, call.cwd ?? caller.cwd)),
  };
}

/** `ambit run` takes the command's place: by the shell prefix, or by a rewrite, which hides it from the host's rules. */
export async function answerRewritten(exchange: Exchange, action: Action, delivery: Delivery): Promise<Answer> {
  const { host, payload, use, caller, pipeline, launcher } = exchange;
  const { call, background = false } = action;
  const options = { sandbox: delivery !== "none" };
  const rules = await host.ownRules?.(caller, payload);
  const rule = rules && ruleAgainst(exchange, rules, call, options);
  // A rule that asks about every command meets the rewritten one too, and the host's prompt beats the queue.
  const isAskedAnyway =
    delivery !== "prefix" &&
    rule?.verdict === "ask" &&
    !host.prompts(payload) &&
    rule.matches(rewrittenCommand(launcher, "0", ""));
  const objection = rule && !isAskedAnyway ? objectionBy(host, rule) : undefined;
  const outcome = await admit(exchange, call, { ...options, keep: false, objection });
  const { reason, grants, recordId } = outcome;
  const verdict = outcome.verdict === "allow" && !maySpare(rules, call) ? "pass" : outcome.verdict;

  const notice = followUp(pipeline, false);
  const awaited = awaiting(exchange, call, outcome, delivery);
  // Without a transcript, a refusal by the host would look like a loss.
  const isHostsTurn = isAskedAnyway || verdict === "pass";
  const ticketId = issueTicket(
    pipeline.stateFolder,
    {
      command: call.target,
      ...holderOf(pipeline),
      awaited: isHostsTurn && !awaited?.transcript ? undefined : awaited,
      cwd: realPath(call.cwd ?? caller.cwd),
      recordId,
      isConfined: outcome.isConfined,
      grants,
      background,
      readOnly: isReadOnly(exchange),
      keeps: host.rewriting?.keeps ?? "nothing",
      isTypedInto: host.rewriting?.isTypedInto,
    },
    (awaited?.target ?? withoutSecrets(call.target, pipeline.mask("recent"))) !== call.target,
  );
  if (verdict === "ask") exchange.enclosure?.noteQuestion(ticketId);
  // A yes at the prompt travels in the ticket's id, so a question is rewritten even so.
  if (delivery === "prefix" && verdict !== "ask" && call.target === use.input.command)
    return { verdict, reason, notice };
  // With `command` in front, it no longer matches the form that the host runs without a prompt.
  const command = `${isAskedAnyway ? "command " : ""}${rewrittenCommand(launcher, ticketId, call.target)}`;
  return { verdict, reason, input: { ...use.input, command }, notice };
}

/** A call from above a project comes without its session, since the prefix hands over all of a session's commands or none. */
function prefixRemedy({ session }: ToolUse): string {
  return session === undefined
    ? "A session that begins in the project is free of this risk. "
    : "`ambit init` ends this risk, unless you have a shell prefix. ";
}
