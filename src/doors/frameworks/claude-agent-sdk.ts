import type { Fields } from "../../core/model/fields.ts";
import type { Asker } from "../../core/model/question.ts";
import { claudeCode } from "../hosts/adapters/claude-code.ts";
import { answerToolUse } from "../hosts/answer.ts";
import type { Answer, Host } from "../hosts/host.ts";
import { claudeCodeRules } from "../hosts/own-rules/claude-code.ts";
import { type Guard, pipelineOf } from "../library/guard.ts";
import { NOT_COVERED, refusalText } from "./tool-calls.ts";

type Permission = { behavior: "allow"; updatedInput?: Fields } | { behavior: "deny"; message: string };
type CanUseTool = (tool: string, input: Fields, context: { toolUseID: string }) => Promise<Permission | null>;

/** The part of the SDK's `Options` that matters here. The SDK's licence keeps it out of Ambit's dependencies. */
export interface QueryOptions {
  readonly cwd?: string;
  readonly disallowedTools?: readonly string[];
  readonly settings?: unknown;
  readonly hooks?: { readonly PreToolUse?: readonly unknown[] };
  readonly canUseTool?: (tool: string, input: never, context: never) => Promise<unknown>;
}

/** A call that has passed the hook, and may yet come to `canUseTool`. */
interface Passed {
  readonly payload: Fields;
  /** The fingerprint of the question that the hook raised, if any. */
  fingerprint?: string;
}

/** Most calls never come to `canUseTool`, and nothing says so. */
const MOST_REMEMBERED = 1000;

/**
 * Adds the guard to the options of the Claude Agent SDK's `query`. Every tool call is decided in a hook, whatever
 * the permission mode, and commands run confined. Questions go to your `canUseTool`; without one they are refused.
 *
 * @example query({ prompt, options: guardOptions(guard, { canUseTool }) });
 */
export function guardOptions<Options extends object>(guard: Guard, options = {} as Options & QueryOptions): Options {
  const pipeline = pipelineOf(guard);
  const askPerson = options.canUseTool as CanUseTool | undefined;
  const passed = new Map<unknown, Passed>();
  const host: Host = { ...claudeCode, ownRules: (caller) => claudeCodeRules(caller, asArguments(options)) };

  async function decide(payload: Fields, ask: Asker): Promise<Answer> {
    try {
      const use = host.read(payload);
      const { env, policy, stateFolder } = pipeline;
      const caller = { cwd: use.cwd ?? pipeline.cwd, project: policy.project, env, pid: process.pid };
      const launcher = { node: process.execPath, stateFolder };
      const inTime = <T>(work: () => T): T => work();
      return await answerToolUse({ host, payload, use, caller, pipeline, launcher, isSecondHook: false, inTime, ask });
    } catch (error) {
      return { verdict: "deny", reason: refusalText(error) };
    }
  }

  async function hook(payload: Fields): Promise<object> {
    const call: Passed = { payload };
    passed.set(payload.tool_use_id, call);
    if (passed.size > MOST_REMEMBERED) passed.delete(passed.keys().next().value);
    const answer = await decide(payload, ({ fingerprint }) => {
      call.fingerprint = fingerprint;
      return askPerson ? { pending: "", proceeds: true } : { pending: "There is nobody to ask." };
    });
    return host.reply(answer) ?? {};
  }

  /** The person sees the model's own input, not a rewritten command, and what they let through is decided again. */
  const canUseTool: CanUseTool = async (tool, input, context) => {
    const call = passed.get(context.toolUseID);
    passed.delete(context.toolUseID);
    if (!askPerson || !call) return askPerson?.(tool, input, context) ?? null;
    const shown = call.payload.tool_input as Fields;
    const permission = await askPerson(tool, shown, context);
    if (permission?.behavior !== "allow") {
      // Deciding it once more, with the person's answer, puts the no on record.
      if (call.fingerprint) await decide(call.payload, () => false);
      return permission ?? { behavior: "deny", message: "Nobody answered." };
    }

    const wanted = permission.updatedInput ?? shown;
    const ask: Asker = ({ fingerprint }) => fingerprint === call.fingerprint || { pending: NOT_COVERED };
    const answer = await decide({ ...call.payload, tool_input: wanted }, ask);
    if (answer.verdict === "deny") return { behavior: "deny", message: answer.reason };
    return { ...permission, updatedInput: answer.input ?? wanted };
  };

  // Without `onFailure`, the SDK runs a call whose hook has failed.
  const PreToolUse = [...(options.hooks?.PreToolUse ?? []), { hooks: [hook], onFailure: "block" }];
  return { cwd: pipeline.cwd, ...options, hooks: { ...options.hooks, PreToolUse }, ...(askPerson && { canUseTool }) };
}

/** The words in which the SDK hands these options to Claude Code. */
function asArguments({ disallowedTools = [], settings }: QueryOptions): string[] {
  const given = typeof settings === "string" ? settings : JSON.stringify(settings ?? {});
  return ["--disallowedTools", disallowedTools.join(","), "--settings", given];
}
