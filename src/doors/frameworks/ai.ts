import type { InferToolInput, ModelMessage, Tool, ToolApprovalStatus, ToolSet } from "ai";
import type { Answer } from "../../core/approvals/pauses.ts";
import { messageOf, UsageError } from "../../core/model/errors.ts";
import type { Guard } from "../library/guard.ts";
import { asGenerator, isGenerator, type ToolEffects } from "../library/tool.ts";
import type { ReadyInput, ReadyToolName } from "./catalogue.ts";
import { answerOf } from "./paused-calls.ts";
import { readyTool } from "./ready-tool.ts";
import { type AdapterOptions, requestOf, ToolCalls } from "./tool-calls.ts";

type Part = Exclude<ModelMessage["content"], string>[number];
type Ready = AdapterOptions["ready"];
type NamesOf<Chosen> = Chosen extends true
  ? ReadyToolName
  : Chosen extends readonly ReadyToolName[]
    ? Chosen[number]
    : never;

/** What the SDK makes of a call that it cannot parse. */
type InvalidCall = { type?: string; invalid?: boolean; toolName: string; input: unknown; error: unknown };

export interface GuardToolsOptions<Tools extends ToolSet, Chosen extends Ready> {
  readonly tools?: Tools;
  /** What each of your tools does. One that is left out needs a `tool` rule. */
  readonly effects?: { readonly [Name in keyof Tools]?: ToolEffects<InferToolInput<NoInfer<Tools>[Name]>> };
  /** Adds the ready tools: all, or those named. */
  readonly ready?: Chosen;
}

export interface GuardedTools<Tools> {
  readonly tools: Tools;
  readonly toolApproval: (context: {
    toolCall: { toolCallId: string; toolName: string; input: unknown };
    messages: ModelMessage[];
    toolsContext?: unknown;
  }) => Promise<ToolApprovalStatus>;
  /** Records each rejection. It uses the older name of `onStart`, so that it never replaces a callback of yours. */
  readonly experimental_onStart: (event: { readonly messages?: readonly ModelMessage[] | undefined }) => Promise<void>;
  /** Records each call of a tool that does not exist, or whose input does not fit. It too has the older name. */
  readonly experimental_onLanguageModelCallEnd: (event: { readonly content: readonly object[] }) => void;
}

/**
 * Guards tools for the Vercel AI SDK. Spread the result into `generateText`, `streamText` or `ToolLoopAgent`.
 * A call that needs a person ends the run with a `tool-approval-request`; a refused one gives the model an error.
 *
 * @example await generateText({ model, prompt, ...guardTools(guard, { ready: true }) });
 */
export function guardTools<Tools extends ToolSet = Record<never, never>, const Chosen extends Ready = false>(
  guard: Guard,
  options: GuardToolsOptions<Tools, Chosen>,
): GuardedTools<Tools & { [Name in NamesOf<Chosen>]: Tool<ReadyInput<Name>, string> }> {
  const own: ToolSet = options.tools ?? {};
  const calls = new ToolCalls(guard, options as AdapterOptions, Object.keys(own));
  const ready = calls.ready.map((name): [string, Tool] => [name, readyTool(guard, name) as Tool]);
  const all = [...Object.entries(own), ...ready];
  const tools = Object.fromEntries(all.map(([name, tool]) => [name, guarded(calls, name, tool)]));
  calls.warnOfMisspeltRules(Object.keys(tools));

  return {
    tools: tools as never,
    async experimental_onStart({ messages = [] }) {
      const answers = answersIn(messages);
      for (const part of answers.size > 0 ? partsOf(messages) : []) {
        const answer = part.type === "tool-call" && answers.get(part.toolCallId);
        if (!answer || answer.approved) continue;
        await calls.paused.reject(
          await calls.paused.find(requestOf(part.toolCallId, part.toolName, part.input)),
          answer,
        );
      }
    },
    experimental_onLanguageModelCallEnd({ content }) {
      for (const { type, invalid, toolName: name, input, error } of content as InvalidCall[]) {
        if (type !== "tool-call" || !invalid) continue;
        if ((error as Error | undefined)?.name === "AI_NoSuchToolError")
          calls.recordUnknown({ name, input }, messageOf(error));
        else calls.recordInvalid({ name, input }, messageOf(error));
      }
    },
    async toolApproval({ toolCall: { toolCallId, toolName, input }, messages, toolsContext }) {
      const request = requestOf(toolCallId, toolName, input);
      const answer = answersIn(messages).get(toolCallId);
      // The SDK asks again before it runs an approved call. Pausing again would replace the question that was shown.
      if (!answer) {
        const reason = await calls.pause(request);
        if (reason !== undefined) return { type: "user-approval", reason };
        // Given a `toolApproval` function, the SDK no longer looks at a tool's own setting.
        const wish = own[toolName]?.needsApproval;
        const context = (toolsContext as Record<string, never> | undefined)?.[toolName] as never;
        const isWished =
          typeof wish === "function" ? await wish(input as never, { toolCallId, messages, context }) : wish;
        if (isWished) return "user-approval";
      }
      if (tools[toolName]?.execute) return "not-applicable";
      // A client will run this tool, or it was added beside the guarded ones, so this is the last chance to stop it.
      const denied = (reason: string): ToolApprovalStatus => ({ type: "denied", reason });
      return calls.runOr<ToolApprovalStatus>(
        { ...request, runsElsewhere: true },
        answer,
        () => "not-applicable",
        denied,
      );
    },
  };
}

function guarded(calls: ToolCalls, name: string, tool: Tool): Tool {
  calls.checkArguments(name, tool);
  const { execute } = tool;
  if (!execute) {
    if (!("isProviderExecuted" in tool && tool.isProviderExecuted)) return tool;
    throw new UsageError(`The model's provider runs the tool "${name}", where Ambit cannot stop it. Leave it out.`);
  }
  // The SDK must be handed a stream at once, but only a generator says beforehand that it gives one.
  const streams = isGenerator(execute);
  const admitted: typeof execute = (given, context) => {
    const { toolCallId: id, messages } = context;
    return calls.run(requestOf(id, name, given), answersIn(messages).get(id), async (input) => {
      const result = await execute.call(tool, input, context);
      return streams ? result : lastOf(result);
    });
  };
  return { ...tool, execute: streams ? asGenerator(admitted) : admitted } as Tool;
}

async function lastOf(result: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(result))) return result;
  let last: unknown;
  for await (last of result as AsyncIterable<unknown>);
  return last;
}

/** By the id of their call. The SDK is resumed with a history that ends in the answers, and heeds the first of each. */
function answersIn(messages: readonly ModelMessage[]): Map<string, Answer> {
  const answers = new Map<string, Answer>();
  const responses = partsOf(messages.slice(-1)).filter((part) => part.type === "tool-approval-response");
  const requests =
    responses.length > 0 ? partsOf(messages).filter((part) => part.type === "tool-approval-request") : [];
  for (const response of responses.toReversed()) {
    const request = requests.findLast(({ approvalId }) => approvalId === response.approvalId);
    if (request) answers.set(request.toolCallId, answerOf(response.approved === true, response));
  }
  return answers;
}

function partsOf(messages: readonly ModelMessage[]): Part[] {
  return messages.flatMap(({ content }): Part[] => (typeof content === "string" ? [] : content));
}
