import { resolve } from "node:path";
import { sessionRules } from "../../core/approvals/narrow-rules.ts";
import { notePrompt } from "../../core/approvals/prompted.ts";
import { ApprovalQueue, queueAsker } from "../../core/approvals/queue.ts";
import { grantedBy } from "../../core/decide/approved.ts";
import { questionLine } from "../../core/decide/explain.ts";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { withoutSecrets } from "../../core/gate/shown.ts";
import type { Call } from "../../core/model/call.ts";
import { AmbitDenied, messageOf, unlessThrown } from "../../core/model/errors.ts";
import type { Fields } from "../../core/model/fields.ts";
import { type AdmitOptions, type Grant, grantsOf, type Objection } from "../../core/model/gate.ts";
import type { Asker } from "../../core/model/question.ts";
import { shorten } from "../../core/model/text.ts";
import { realPath } from "../../core/os/resolve.ts";
import { sandboxLevel } from "../../core/sandbox/level.ts";
import { carriedShell } from "../../core/sandbox/shell-state.ts";
import { actionOf } from "./action.ts";
import { optionalText } from "./fields.ts";
import { followUp } from "./follow-up.ts";
import type { Action, Answer, Caller, Host, ToolUse } from "./host.ts";
import { notesGrants } from "./notes.ts";
import { otherHooks } from "./other-hooks.ts";
import { maySpare, type OwnRule, objectingRule } from "./own-rules/rule.ts";
import { type Launcher, originalCommand, rewrittenCommand } from "./rewrite.ts";
import { catchCommands, isPrefixed } from "./shell-prefix.ts";
import { type Awaited, issueTicket, type Ticket } from "./ticket.ts";
import { narrowedSearch } from "./tools/narrow-search.ts";

export interface Leave {
  readonly grants: readonly Grant[];
  /** By a rule, by a person's yes, or on condition of a yes at the host's prompt. */
  readonly basis: "rule" | "yes" | "prompt";
}

/** The sandbox around a launched host, which keeps the old versions of the files that the host changes. */
export interface Enclosure {
  /** Claude Code's shell prefix started the hook. The launch's session then stands for the host's. */
  readonly isPrefixed: boolean;
  /** Where a file that the host names lies outside. */
  outsidePath(path: string): string;
  /** The ticket of a command that is about to go to the host's prompt. */
  noteQuestion(ticketId: string): void;
  /** Lets the host carry out a call that it was allowed or will ask about. Rejects with `AmbitDenied` if it cannot. */
  open(use: ToolUse, call: Call, leave: Leave, pipeline: Pipeline): Promise<void>;
}

/** One tool call on its way through the pipeline. */
export interface Exchange {
  readonly host: Host;
  readonly payload: Fields;
  readonly use: ToolUse;
  readonly caller: Caller;
  readonly pipeline: Pipeline;
  readonly launcher: Launcher;
  /** Asks in place of the host's prompt or the approval queue. */
  readonly ask?: Asker | undefined;
  readonly enclosure?: Enclosure | undefined;
  /** The host also calls a hook of its own name, which asks, rewrites and records. */
  readonly isSecondHook: boolean;
  /** An application has given Claude Code the shell prefix. No hook has seen it work, so commands are rewritten too. */
  readonly hasPrefix?: boolean;
  /** Tells whether the machine has a sandbox, where that need not be looked up for each call. */
  readonly hasSandbox?: ((pipeline: Pipeline) => boolean) | undefined;
  /** Runs synchronous work, or throws once it has taken too long. */
  inTime<T>(work: () => T): T;
}

interface Outcome {
  readonly verdict: "allow" | "ask";
  readonly reason: string;
  readonly grants: readonly Grant[];
  readonly recordId?: string;
  readonly approvalId?: string | undefined;
}

export const PASS: Answer = { verdict: "pass", reason: "" };

/** A host does not report the answer, so the question gets an id by which a person can make a yes last. */
function hostPrompt(stateFolder: string): Asker {
  return (request) => ({
    pending: "",
    proceeds: true,
    approvalId: sessionRules(request.effects) && unlessThrown(() => notePrompt(stateFolder, request)),
  });
}

/** Decides and records a tool call. Rejects with `AmbitDenied` if it must not go on. */
export async function answerToolUse(exchange: Exchange): Promise<Answer> {
  const { host, payload, use, caller, pipeline, hasSandbox = machineHasSandbox } = exchange;
  const startedByPrefix = isCaughtByPrefix(exchange);
  const isCaught = (startedByPrefix || exchange.hasPrefix === true) && hasSandbox(pipeline);
  if (isCaught) {
    catchCommands(pipeline, exchange.enclosure ? pipeline.session : use.session, {
      node: exchange.launcher.node,
      readOnly: host.isReadOnly?.(payload, caller.pid, caller.env) ?? false,
      grants: () => readableNotes(exchange),
    });
  }
  const action = await actionOf(host, use, caller, pipeline.policy.settings.tools)
    .then(async (read): Promise<Action | undefined> => {
      if (await host.startsUnseenWork?.(use, seenFromOutside(exchange), caller, isCaught))
        return { call: { op: "tool", target: use.tool, input: use.input } };
      return read?.excluding ? exchange.inTime(() => narrowedSearch(read, pipeline.policy)) : read;
    })
    .catch((error) =>
      pipeline.refuse({ op: "tool", target: use.tool }, `This call of ${use.tool} cannot be read. ${messageOf(error)}`),
    );
  if (!action) return PASS;
  const rewriting = action.call.op === "shell" ? host.rewriting : undefined;
  const isConfined = rewriting !== undefined && hasSandbox(pipeline);
  const isRewritten = isConfined || rewriting?.hidesFolder === true;
  const call = isRewritten ? commandCall(exchange, action.call) : action.call;
  const options = { sandbox: isConfined };
  if (exchange.isSecondHook && exchange.inTime(() => pipeline.check(call, options)).verdict !== "deny") return PASS;
  if (!isRewritten) return answerAsItIs(exchange, action);
  if (isConfined && !isCaught) await askAboutOtherHooks(exchange);
  return answerRewritten(exchange, { ...action, call }, options, isCaught && startedByPrefix);
}

function isCaughtByPrefix({ host, use, caller, launcher, enclosure }: Exchange): boolean {
  return (
    host.name === "claude-code" && (enclosure?.isPrefixed ?? isPrefixed(caller.env, launcher.stateFolder, use.session))
  );
}

/** The payload, with a path by which this process can read the transcript. */
function seenFromOutside({ payload, enclosure }: Exchange): Fields {
  const path = enclosure && optionalText(payload, "transcript_path");
  return path ? { ...payload, transcript_path: enclosure.outsidePath(resolve(path)) } : payload;
}

function readableNotes({ host, payload, caller }: Exchange): Grant[] {
  return notesGrants(host, payload, caller.env).filter(({ op }) => op === "read");
}

/** Nothing shows whether a hook will replace the rewritten command, so a rule or a person must say that it will not. */
async function askAboutOtherHooks({ host, caller, pipeline, inTime }: Exchange): Promise<void> {
  for (const { command, file, tool } of await otherHooks(host.name, caller)) {
    const call = { op: "tool", target: tool } as const;
    const { verdict } = inTime(() => pipeline.check(call));
    if (verdict === "allow") continue;
    const remedy = host.name === "claude-code" ? "`ambit init` ends this risk, unless you have a shell prefix. " : "";
    const reason = `The hook \`${shorten(command, 100)}\` in ${file} could replace a command, which would then run unconfined. ${remedy}If it never changes commands, approve it with \`--remember\`, or add ${tool} to allow.tool. If it does, remove it.`;
    const objection = { verdict, rule: "other hook", reason };
    await inTime(() => pipeline.admit({ ...call, effects: [] }, { objection, ask: queueAsker(pipeline.stateFolder) }));
  }
}

export function machineHasSandbox({ env }: Pipeline): boolean {
  return sandboxLevel(env) !== "none";
}

/** A confined `cd` or `export` never reaches the host's shell, so the session's stored shell state is used. */
function commandCall({ host, caller, pipeline, launcher }: Exchange, call: Call): Call {
  const target = originalCommand(launcher, call.target) ?? call.target;
  const carries = host.rewriting?.keeps !== "nothing";
  return {
    ...call,
    target,
    ...(carries && carriedShell(pipeline.stateFolder, pipeline.session, call.cwd ?? caller.cwd)),
  };
}

/** The host acts by itself after the verdict. Ambit's `allow` skips its prompt only if no host rule applies. */
async function answerAsItIs(exchange: Exchange, { call, pinned, isQuiet }: Action): Promise<Answer> {
  const { host, payload, use, caller, pipeline, enclosure } = exchange;
  const grants = call.op === "read" || call.op === "write" ? notesGrants(host, payload, caller.env) : [];
  const rules =
    isQuiet || host.isReadOnly?.(payload, caller.pid, caller.env) ? undefined : await host.ownRules?.(caller, payload);
  const rule = rules && ruleAgainst(exchange, rules, call, { sandbox: false });

  const objection = rule?.verdict === "deny" ? objectionBy(host, rule) : undefined;
  const options = { sandbox: enclosure !== undefined, grants, objection, ...(enclosure && { keep: false }) };
  const outcome = await admit(exchange, call, options);
  const { verdict, reason } = outcome;
  const isApproved = outcome.grants.some((grant) => !grants.includes(grant));
  const basis = verdict === "ask" ? "prompt" : isApproved ? "yes" : "rule";
  await enclosure?.open(use, call, { grants: [...grants, ...outcome.grants], basis }, pipeline);
  const awaited = verdict === "ask" ? awaiting(exchange, call, outcome, false) : undefined;
  if (awaited?.transcript) issueTicket(pipeline.stateFolder, { ...holderOf(pipeline), awaited });
  const staysWithHost = verdict === "allow" && (rule || !maySpare(rules, call));
  return { verdict: staysWithHost ? "pass" : verdict, reason, input: pinned && { ...use.input, ...pinned } };
}

function holderOf({ origin, session }: Pipeline): Pick<Ticket, "origin" | "session"> {
  return { origin: { ...origin, session }, session };
}

/** An application that asks by itself also learns the answer by itself. */
function awaiting(exchange: Exchange, { op, target }: Call, outcome: Outcome, isCaught: boolean): Awaited | undefined {
  const { host, pipeline, ask, enclosure } = exchange;
  if ((ask && !enclosure) || host.rewriting?.isFinal) return undefined;
  return {
    op,
    target: withoutSecrets(target, pipeline.mask("recent")),
    since: Date.now(),
    isAsked: outcome.verdict === "ask",
    approvalId: outcome.approvalId,
    isCaught,
    transcript: host.transcript?.(seenFromOutside(exchange)),
  };
}

/** `ambit run` takes the command's place: by the shell prefix, or by a rewrite, which hides it from the host's rules. */
async function answerRewritten(
  exchange: Exchange,
  action: Action,
  options: AdmitOptions,
  isCaught: boolean,
): Promise<Answer> {
  const { host, payload, use, caller, pipeline, launcher } = exchange;
  const { call, background = false } = action;
  const rules = await host.ownRules?.(caller, payload);
  const rule = rules && ruleAgainst(exchange, rules, call, options);
  // A rule that asks about every command meets the rewritten one too, and the host's prompt beats the queue.
  const isAskedAnyway =
    !isCaught && rule?.verdict === "ask" && !host.prompts(payload) && rule.matches(rewrittenCommand(launcher, "0", ""));
  const objection = rule && !isAskedAnyway ? objectionBy(host, rule) : undefined;
  const outcome = await admit(exchange, call, { ...options, keep: false, objection });
  const { reason, grants, recordId } = outcome;
  const verdict = outcome.verdict === "allow" && !maySpare(rules, call) ? "pass" : outcome.verdict;

  const notice = followUp(pipeline, false);
  const awaited = awaiting(exchange, call, outcome, isCaught);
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
      grants,
      background,
      readOnly: host.isReadOnly?.(payload, caller.pid, caller.env) ?? false,
      keeps: host.rewriting?.keeps ?? "nothing",
      isTypedInto: host.rewriting?.isTypedInto,
    },
    (awaited?.target ?? withoutSecrets(call.target, pipeline.mask("recent"))) !== call.target,
  );
  if (verdict === "ask") exchange.enclosure?.noteQuestion(ticketId);
  // A yes at the prompt travels in the ticket's id, so a question is rewritten even so.
  if (isCaught && verdict !== "ask" && call.target === use.input.command) return { verdict, reason, notice };
  // With `command` in front, it no longer matches the form that the host runs without a prompt.
  const command = `${isAskedAnyway ? "command " : ""}${rewrittenCommand(launcher, ticketId, call.target)}`;
  return { verdict, reason, input: { ...use.input, command }, notice };
}

function ruleAgainst(exchange: Exchange, rules: OwnRule[], call: Call, options: AdmitOptions): OwnRule | undefined {
  if (rules.length === 0) return undefined;
  const decision = exchange.inTime(() => exchange.pipeline.check(call, options));
  return objectingRule(rules, exchange.use.tool, call, decision);
}

function objectionBy({ title }: Host, { verdict, name }: OwnRule): Objection {
  return verdict === "deny"
    ? { verdict, rule: name, reason: `${title}'s own settings deny this (${name}).` }
    : { verdict: "ask", rule: name, reason: `${title}'s own settings ask about this (${name}).` };
}

async function admit(exchange: Exchange, call: Call, options: AdmitOptions): Promise<Outcome> {
  const { host, payload, pipeline, inTime, ask: given } = exchange;
  const askPerson =
    given ?? (host.prompts(payload) ? hostPrompt(pipeline.stateFolder) : queueAsker(pipeline.stateFolder));
  let isCarried = false;
  let notes: Grant[] = [];
  const ask: Asker = (request) => {
    if (call.op === "shell") {
      // Looked up only now, since few commands raise a question. A skill's script needs the files beside it too.
      const readable = readableNotes(exchange);
      const isReadable = grantedBy(readable);
      if (request.effects.every(({ op, target }) => isReadable(op, target))) notes = readable;
      if (notes.length > 0) return true;
    }
    // Only `ambit run` spends the yeses that wait for a command's next run, so the ticket gets none of them.
    isCarried =
      call.op === "shell" && options.keep === false && new ApprovalQueue(pipeline.stateFolder).willCover(request);
    return isCarried || askPerson(request);
  };
  try {
    const { id, grants, decision } = await inTime(() => pipeline.admit(call, { ...options, ask }));
    return { verdict: "allow", reason: decision.reason, grants: isCarried ? [] : [...grants, ...notes], recordId: id };
  } catch (error) {
    if (!(error instanceof AmbitDenied && error.deferral?.proceeds)) throw error;
    const id = error.deferral.approvalId;
    const hint = id ? ` To be asked no more: \`ambit approve ${id} --session\`, or \`--remember\`.` : "";
    const reason = questionLine(pipeline.mask("recent").inData(error.decision)) + hint;
    return { verdict: "ask", reason, grants: grantsOf(error.decision), approvalId: id };
  }
}
