// No host says what became of a call that the hook let through. This works it out from the tickets that are left over.
import { rmSync } from "node:fs";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import type { RecordDraft } from "../../core/gate/recorder.ts";
import { messageOf } from "../../core/model/errors.ts";
import type { Fields } from "../../core/model/fields.ts";
import { shorten } from "../../core/model/text.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import { type Fate, fateOf } from "./adapters/claude-transcript.ts";
import type { HookRunner } from "./hook.ts";
import type { Answer } from "./host.ts";
import { type Awaited, openTickets, type Ticket, ticketsWithVisits, updateTicket } from "./ticket.ts";

/** A host may pass several calls by the hook before it starts the first. */
const PATIENCE_MS = 30_000;

/** Records the answers at a host's prompt, and the commands that never arrived. Gives what to say about the latter. */
export function followUp(pipeline: Pipeline, isTurnOver: boolean): string | undefined {
  const missing: string[] = [];
  for (const open of openTickets(pipeline.stateFolder, pipeline.session)) {
    const { file, ticket } = open;
    const { awaited } = ticket;
    const fate = awaited && fateNow(awaited, isTurnOver);
    if (!fate) continue;
    for (const record of recordsOf(ticket, awaited, fate)) {
      pipeline.record({ op: awaited.op, target: awaited.target, ...record });
      if (record.rule === NOT_ARRIVED) missing.push(`\`${shorten(awaited.target, 100)}\``);
    }
    // A command that is only late can still use its ticket.
    if (fate === "unknown") updateTicket(open, undefined);
    else rmSync(file, { force: true });
  }
  return missing.length > 0 ? `${missing.join(", ")}: ${EXPLANATION}` : undefined;
}

const NOT_ARRIVED = "not arrived";
const EXPLANATION =
  "It was admitted, but never reached the sandbox. Another hook may have stopped it, or run it unconfined. The user should run `ambit doctor`.";

function fateNow({ transcript, since, isAsked }: Awaited, isTurnOver: boolean): Fate | "unknown" | undefined {
  const isLate = Date.now() - since > PATIENCE_MS;
  if (!transcript) return !isAsked && (isTurnOver || isLate) ? "unknown" : undefined;
  const fate = fateOf(transcript);
  return fate === "started" && !isLate ? undefined : fate;
}

function recordsOf(
  { recordId }: Partial<Ticket>,
  { op, isAsked, approvalId, isCaught, isReplaced }: Awaited,
  fate: Fate | "unknown",
): Omit<RecordDraft, "op" | "target">[] {
  const asked = { rule: "prompt", verdict: "ask" } as const;
  if (fate === "declined" || fate === "refused") {
    const reason = fate === "declined" ? "A person said no at the host's prompt." : "The host refused it.";
    return isAsked
      ? [{ ...asked, result: "denied", details: { reason, approvalId } }]
      : [{ id: recordId, rule: "host", result: "allowed", details: { outcome: { stopped: fate } } }];
  }
  const yes = isAsked ? [{ ...asked, result: "confirmed", details: { approvalId } } as const] : [];
  // The shell prefix has caught the command that ran in its place, and that one has its own records.
  if (op !== "shell" || isReplaced || (isAsked && isCaught)) return yes;
  return [...yes, { rule: NOT_ARRIVED, result: "denied", details: { reason: EXPLANATION, call: recordId } }];
}

/** Whether a host calls the hook because a turn or a session has ended. Copilot names no event. */
export function endsTurn(payload: Fields): boolean {
  const { hook_event_name: event, stopReason, toolName, tool_name } = payload;
  const isEnd = ["Stop", "stop", "SessionEnd", "sessionEnd", "AfterAgent"].some((name) => name === event);
  return (isEnd || stopReason !== undefined) && toolName === undefined && tool_name === undefined;
}

/** Never rejects: a host takes a refusal at the end of a turn for an order to go on. */
export async function answerTurnEnd(payload: Fields, env: Environment, runner: HookRunner): Promise<Answer> {
  try {
    const open = ticketsWithVisits(stateFolder(env), String(payload.session_id ?? payload.sessionId));
    const bySession = new Map(open.flatMap(({ ticket }) => (ticket.awaited ? [[ticket.session, ticket.origin]] : [])));
    const notices: (string | undefined)[] = [];
    // A launch has one pipeline, whatever the host calls its sessions.
    for (const origin of runner.enclosure ? [{}] : bySession.values())
      notices.push(
        await runner.withPipeline({ cwd: "/", ...origin, env }, async (pipeline) => followUp(pipeline, true)),
      );
    return { verdict: "pass", reason: "", notice: notices.filter(Boolean).join(" ") || undefined };
  } catch (error) {
    return {
      verdict: "pass",
      reason: "",
      notice: `What became of this turn's calls is not on record. ${messageOf(error)}`,
    };
  }
}
