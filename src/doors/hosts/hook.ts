import { resolve } from "node:path";
import type { Origin, Pipeline } from "../../core/gate/pipeline.ts";
import { AmbitDenied, AmbitError, LimitError, messageOf } from "../../core/model/errors.ts";
import { type Fields, isFields } from "../../core/model/fields.ts";
import { isWithinAny } from "../../core/model/paths.ts";
import { printable, shorten } from "../../core/model/text.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import { realPath } from "../../core/os/resolve.ts";
import { readText } from "../settings/settings-file.ts";
import { answerToolUse, PASS } from "./answer.ts";
import type { Exchange } from "./exchange.ts";
import { optionalText } from "./fields.ts";
import { HOOK_SCRIPT_NAME, hookFile } from "./folders.ts";
import { answerTurnEnd, endsTurn } from "./follow-up.ts";
import type { Visit } from "./from-above.ts";
import type { Answer, Caller, Host, HostName, ToolUse } from "./host.ts";
import { HOSTS } from "./hosts.ts";
import { answerProbe, PROBE_VARIABLE } from "./probe.ts";
import { guardedFolder, guardedProjects } from "./scope.ts";
import { isPrefixed } from "./shell-prefix.ts";
import { LARGEST_INPUT } from "./standard-input.ts";
import { visitName } from "./ticket.ts";

const LONGEST_REASON = 2000;

/** Events after the tool has run, and a host's own question about a call that has already passed the hook. */
const NEEDS_NO_DECISION = /^(post|after|PermissionRequest$|tool\.execute\.after$)/i;

/** One start of a hook by a host. */
export interface HookCall {
  readonly host: HostName;
  /** Gives its standard input. */
  input(): string;
  readonly cwd: string;
  readonly env: Environment;
  readonly pid: number;
  /** The Node that the host's settings name. */
  readonly node: string;
  /** The host's settings let a command that is rewritten for bash pass. */
  readonly runsWithBash?: boolean;
  readonly policy?: string | undefined;
  /** Sessions that nobody asked Ambit to guard are left alone, as the hook that `ambit init` installs does. */
  readonly isGuardedOnly: boolean;
}

/** The parts that differ between a one-call process and the resident. */
export interface HookRunner extends Pick<Exchange, "hasSandbox" | "inTime" | "ask" | "enclosure"> {
  withPipeline<T>(
    options: Origin & { cwd: string; env: Environment },
    work: (pipeline: Pipeline) => Promise<T>,
  ): Promise<T>;
}

/** The text to print: one line of JSON, or nothing. Whatever goes wrong, it is a refusal in the host's own form. */
export async function answerHook(call: HookCall, runner: HookRunner): Promise<string> {
  let sender = HOSTS[call.host];
  try {
    const payload = parsePayload(call.input());
    sender = senderOf(sender, payload);
    return replyText(call.host, await answerPayload(call, sender, payload, runner), sender);
  } catch (error) {
    return refusalText(call.host, error, sender);
  }
}

export function refusalText(host: HostName, error: unknown, sender: Host = HOSTS[host]): string {
  const reason =
    error instanceof AmbitDenied ? error.message : `Nothing can pass until this is mended. ${messageOf(error)}`;
  return replyText(host, { verdict: "deny", reason }, sender);
}

/** The installed script accepts only a line with this prefix, so silence or stray output is never an answer. */
export function markedAnswer(reply: string): string {
  return `=${reply}\n`;
}

function replyText(host: HostName, answer: Answer, sender: Host): string {
  const notice = answer.notice && `Ambit: ${printable(keepingEnd(answer.notice))}`;
  const shown = { ...answer, notice, reason: `Ambit: ${printable(keepingEnd(answer.reason))}` };
  const replies = [...new Set([HOSTS[host], sender])].flatMap((each) => each.reply(shown) ?? []);
  if (notice) replies.push({ [sender.name === "copilot" ? "additionalContext" : "systemMessage"]: notice });
  return replies.length > 0 ? JSON.stringify(Object.assign({}, ...replies)) : "";
}

/** The end of a reason says what to do next. */
function keepingEnd(reason: string): string {
  const half = LONGEST_REASON / 2;
  return reason.length <= LONGEST_REASON ? reason : shorten(reason, half) + reason.slice(-half);
}

function parsePayload(input: string): Fields {
  if (input.length > LARGEST_INPUT) throw new LimitError(`The hook's input is over ${LARGEST_INPUT >> 20} MB.`);
  const text = input.trim();
  if (!text) throw new AmbitError("The hook got no input, or its first start failed. Run `ambit doctor`.");
  let payload: unknown;
  try {
    payload = JSON.parse(text);
  } catch {
    // The parser's message would quote the input.
  }
  if (!isFields(payload)) throw new AmbitError("The hook's input is not a JSON object.");
  return payload;
}

/** Copilot and Cursor also run the hooks in Claude Code's settings, with their own tools and ways. */
function senderOf(named: Host, payload: Fields): Host {
  if (named.name !== "claude-code") return named.variantFor?.(payload) ?? named;
  if (payload.cursor_version !== undefined) return HOSTS.cursor;
  return payload.timestamp !== undefined && payload.transcript_path === undefined ? HOSTS.copilot : named;
}

async function answerPayload(call: HookCall, host: Host, payload: Fields, runner: HookRunner): Promise<Answer> {
  if (endsTurn(payload)) return answerTurnEnd(payload, call.env, runner);
  if (payload.hook_event_name === "FirstCommand")
    return (await import("./first-command.ts")).answerFirstCommand(call, runner);
  if (!needsDecision(payload, [...host.events, ...HOSTS[call.host].events])) return PASS;
  const { env, pid, node } = call;
  const use = host.read(payload);
  const cwd = resolve(call.cwd, use.cwd ?? "");
  // The session's own folder comes first, or the model could pick its policy with the folder of its first call.
  const named = host.startFolder?.(payload, call);
  const began = named && resolve(call.cwd, named);
  const folder = guardedFolder([began, cwd, call.cwd], use.session, env);
  const policy = call.policy && resolve(call.cwd, call.policy);
  const callerIn = (pipeline: Pipeline): Caller => ({ cwd, env, pid, project: pipeline.policy.project });

  function answerIn(start: string, session: string, sender: Host, toolUse: ToolUse): Promise<Answer> {
    const isSecondHook =
      host.name !== call.host && Boolean(readText(hookFile(host.name, env))?.includes(HOOK_SCRIPT_NAME));
    const launcher = { node, stateFolder: stateFolder(env), runsWithBash: call.runsWithBash };
    const { inTime, hasSandbox, ask, enclosure } = runner;
    const isSeen =
      host.name === "claude-code" && (enclosure?.isPrefixed ?? isPrefixed(env, launcher.stateFolder, toolUse.session));
    const exchange = {
      prefix: isSeen ? ("seen" as const) : undefined,
      host: sender,
      payload,
      use: toolUse,
      launcher,
      isSecondHook,
      inTime,
      hasSandbox,
      ask,
      enclosure,
    };
    return runner.withPipeline({ policy, cwd: start, env, agent: host.name, session }, (pipeline) => {
      if (pipeline.policy.startsFromCwd)
        throw new AmbitError("A coding agent can change its folder, so its policy cannot have `root: cwd`. Remove it.");
      return answerToolUse({ ...exchange, caller: callerIn(pipeline), pipeline });
    });
  }

  // A call that does not say where it is from, or whose it is, may be from a guarded session.
  const mayBeLeftAlone = call.isGuardedOnly && use.cwd !== undefined && use.session !== undefined;
  const beganUnguarded = !folder || (began && folder !== began);
  if (mayBeLeftAlone && beganUnguarded) {
    const projects = guardedProjects(env, realPath(began || cwd));
    if (!folder && projects.length === 0) return PASS;
    if (!folder || isWithinAny(realPath(folder), projects)) {
      const { answerFromAbove } = await import("./from-above.ts");
      // Under its own name, the session would count as guarded from then on.
      const visiting: Visit["answerIn"] = (project, sender, toolUse) =>
        answerIn(project, visitName(use.session ?? "", project), sender, { ...toolUse, session: undefined });
      return answerFromAbove(
        { host, use, caller: { cwd, env, pid }, inTime: runner.inTime, answerIn: visiting },
        projects,
      );
    }
  }

  const start = folder ?? cwd;
  if (env[PROBE_VARIABLE]) {
    const probing = { policy, cwd: start, env, agent: "probe" };
    return runner.withPipeline(probing, (pipeline) => answerProbe(host, use, callerIn(pipeline), pipeline));
  }
  return answerIn(start, use.session ?? `in ${start}`, host, use);
}

/** Throws for an event that is not known. */
function needsDecision(payload: Fields, events: readonly string[]): boolean {
  const event = optionalText(payload, "hook_event_name") ?? optionalText(payload, "hook");
  if (event === undefined || events.includes(event)) return true;
  if (NEEDS_NO_DECISION.test(event)) return false;
  throw new AmbitError(`This hook answers the ${events[0]} event, and was called for "${event}".`);
}
