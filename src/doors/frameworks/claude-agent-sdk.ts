import { isDeepStrictEqual } from "node:util";
import { nobodyToAsk } from "../../core/gate/ask.ts";
import { type Fields, fieldsOf, snapshotOf } from "../../core/model/fields.ts";
import type { Permit } from "../../core/model/gate.ts";
import type { Asker, ConfirmRequest } from "../../core/model/question.ts";
import { claudeCode } from "../hosts/adapters/claude-code.ts";
import { answerToolUse } from "../hosts/answer.ts";
import type { Answer, Host } from "../hosts/host.ts";
import { claudeCodeRules } from "../hosts/own-rules/claude-code.ts";
import { type Guard, pipelineOf } from "../library/guard.ts";
import { resultIn } from "../mcp/calls.ts";
import { asArguments, keepsPrefix, type QueryOptions, withPrefix } from "./claude/options.ts";
import { askBothWays, type CanUseTool, NO_ANSWER } from "./claude/question.ts";
import { type CallRef, NOT_COVERED } from "./paused-calls.ts";
import { refusalText, requestOf, ToolCalls } from "./tool-calls.ts";

export type { QueryOptions };

/** A call that has passed the hook, and may yet come to `canUseTool`. */
interface Passed {
  readonly payload: Fields;
  /** What the hook asked, if anything. */
  question?: ConfirmRequest;
  answer?: Answer;
  permit?: Permit;
}

/** A turn that is interrupted never tells of its end. */
const MOST_REMEMBERED = 1000;
/** Claude Code tells this in words alone. */
const NO_SUCH_TOOL = /no such tool/i;

/**
 * Adds the guard to the options of the Claude Agent SDK's `query`. Every tool call is decided in a hook, whatever
 * the permission mode, and commands run confined. Questions go to your `canUseTool`; without one they are refused.
 * What `canUseTool` or `allowedTools` would have refused stays refused.
 *
 * @example query({ prompt, options: guardOptions(guard, { canUseTool }) });
 */
export function guardOptions<Options extends object>(guard: Guard, options = {} as Options & QueryOptions): Options {
  const pipeline = pipelineOf(guard);
  const calls = new ToolCalls(guard, {});
  const askPerson = options.canUseTool as CanUseTool | undefined;
  const passed = new Map<unknown, Passed>();
  const words = asArguments(options);
  const ownRules: Host["ownRules"] = (caller, payload) =>
    claudeCodeRules({ ...caller, env: { ...caller.env, CLAUDE_CODE_ENTRYPOINT: "sdk-ts" } }, payload, words);
  const host: Host = { ...claudeCode, ownRules };
  const launcher = { node: process.execPath, stateFolder: pipeline.stateFolder };
  const env = withPrefix(options.env ?? process.env, launcher, pipeline);

  async function decide(call: Passed, payload: Fields, ask: Asker): Promise<Answer> {
    try {
      const use = host.read(payload);
      const caller = {
        cwd: use.cwd ?? pipeline.cwd,
        project: pipeline.policy.project,
        env: pipeline.env,
        pid: process.pid,
      };
      const inTime = <T>(work: () => T): T => work();
      const exchange = { host, payload, use, caller, pipeline, launcher, inTime, ask };
      return await answerToolUse({
        ...exchange,
        onPermit(permit) {
          call.permit = permit;
        },
        isSecondHook: false,
        prefix: (await keepsPrefix(env, caller, words)) ? "given" : undefined,
      });
    } catch (error) {
      return { verdict: "deny", reason: refusalText(error) };
    }
  }

  async function beforeUse(payload: Fields): Promise<object> {
    const call: Passed = { payload };
    passed.set(payload.tool_use_id, call);
    if (passed.size > MOST_REMEMBERED) passed.delete(passed.keys().next().value);
    call.answer = await decide(call, payload, (question) => {
      call.question = question;
      const approvalId = calls.paused.idOf(refOf(payload));
      return askPerson
        ? { pending: "", proceeds: true, comesBack: true, approvalId }
        : { refusal: nobodyToAsk("canUseTool") };
    });
    return host.reply(call.answer) ?? {};
  }

  /** The person sees the model's own input, not a rewritten command, and what they let through is decided again. */
  const canUseTool: CanUseTool = async (tool, input, context) => {
    const call = passed.get(context.toolUseID);
    if (!askPerson || !call) return askPerson?.(tool, input, context) ?? null;
    const shown = call.payload.tool_input as Fields;
    const { permission, ask = () => ({ refusal: NOT_COVERED }) } = call.question
      ? await askBothWays(calls.paused, refOf(call.payload), call.question, askPerson, [
          tool,
          snapshotOf(shown),
          context,
        ])
      : { permission: (await askPerson(tool, snapshotOf(shown), context)) ?? NO_ANSWER };
    if (permission.behavior !== "allow") {
      call.permit?.withdraw();
      return permission;
    }

    const wanted = snapshotOf(permission.updatedInput) ?? shown;
    const stands = !call.question && isDeepStrictEqual(wanted, shown) ? call.answer : undefined;
    if (!stands) call.permit?.withdraw();
    const answer = stands ?? (await decide(call, { ...call.payload, tool_input: wanted }, ask));
    if (answer.verdict === "deny") return { behavior: "deny", message: answer.reason };
    return { ...permission, updatedInput: answer.input ?? wanted };
  };

  async function afterUse({ tool_use_id: id, tool_name: name, tool_response: response }: Fields): Promise<object> {
    passed.get(id)?.permit?.returned(String(name).startsWith("mcp__") ? mcpResultIn(response) : response);
    return {};
  }

  /** Claude Code calls no other hook for a tool that does not exist, or for input that fails its schema. */
  async function afterTurn({ tool_calls: made }: Fields): Promise<object> {
    for (const { tool_use_id: id, tool_name: name, tool_input: input, tool_response: response } of made as Fields[]) {
      const why = `Claude Code did not run it. ${typeof response === "string" ? response : ""}`.trim();
      if (passed.delete(id)) continue;
      if (NO_SUCH_TOOL.test(why)) calls.recordUnknown({ name: String(name), input }, why);
      else calls.recordInvalid({ name: String(name), input }, why);
    }
    return {};
  }

  const { PreToolUse = [], PostToolUse = [], PostToolBatch = [] } = options.hooks ?? {};
  const hooks = {
    ...options.hooks,
    // Without `onFailure`, the SDK runs a call whose hook has failed.
    PreToolUse: [...PreToolUse, { hooks: [beforeUse], onFailure: "block" }],
    PostToolUse: [...PostToolUse, { hooks: [afterUse] }],
    PostToolBatch: [...PostToolBatch, { hooks: [afterTurn] }],
  };
  return { cwd: pipeline.cwd, ...options, env, hooks, ...(askPerson && { canUseTool }) };
}

function refOf({ tool_use_id: id, tool_name: name, tool_input: input }: Fields): CallRef {
  return requestOf(String(id), String(name), input);
}

/** As behind the MCP proxy. Claude Code gives a result's content, or its structured content as text. */
function mcpResultIn(response: unknown): unknown {
  const content = typeof response === "string" ? [{ type: "text", text: response }] : response;
  return resultIn({ line: "", result: Array.isArray(content) ? { content } : fieldsOf(content) });
}
