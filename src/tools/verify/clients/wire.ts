/** A call of a tool by the name that the client gave the model. A text `input` goes to a free-form tool. */
export interface ToolCall {
  readonly name: string;
  readonly input: Readonly<Record<string, unknown>> | string;
  /** The group that holds the tool, in the Responses protocol. */
  readonly namespace?: string;
}

/** The fields of a request that the script needs, over all four protocols. */
export interface ModelRequest {
  readonly tools?: readonly unknown[];
  readonly messages?: readonly { readonly role: string; readonly content: unknown }[];
  readonly input?: readonly { readonly output?: unknown; readonly tools?: readonly unknown[] }[];
  readonly contents?: readonly { readonly parts: readonly { readonly functionResponse?: unknown }[] }[];
}

export interface WireProtocol {
  readonly path: RegExp;
  /** The server-sent events of one turn: a tool call, or without one the last words. */
  turn(id: string, call: ToolCall | undefined): string;
  /** What the client says that the latest tool call gave. */
  lastResult(request: ModelRequest): unknown;
}

/** The Responses protocol can also send tools in an `additional_tools` item of the input. */
export function toolsIn({ tools = [], input = [] }: ModelRequest): unknown[] {
  return [...tools, ...input.flatMap((item) => item.tools ?? [])];
}

const FINAL_MESSAGE = "Done.";
const MODEL = "scripted";

const unnamed = (...events: readonly object[]): string =>
  events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");

const named = (...events: readonly { readonly type: string; readonly [field: string]: unknown }[]): string =>
  events.map((event) => `event: ${event.type}\n${unnamed(event)}`).join("");

const anthropicMessages: WireProtocol = {
  path: /\/v1\/messages$/,
  turn(id, call) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const block = call ? { type: "tool_use", id, name: call.name, input: {} } : { type: "text", text: "" };
    const delta = call
      ? { type: "input_json_delta", partial_json: JSON.stringify(call.input) }
      : { type: "text_delta", text: FINAL_MESSAGE };
    return named(
      { type: "message_start", message: { id, type: "message", role: "assistant", model: MODEL, content: [], usage } },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    );
  },
  lastResult: ({ messages = [] }) =>
    messages
      .flatMap(({ content }) => content as { type?: string; content?: unknown })
      .findLast((block) => block.type === "tool_result")?.content,
};

function responseItem(id: string, call: ToolCall | undefined): object {
  if (!call) return { type: "message", id, role: "assistant", content: [{ type: "output_text", text: FINAL_MESSAGE }] };
  const { name, namespace, input } = call;
  return typeof input === "string"
    ? { type: "custom_tool_call", call_id: id, name, input }
    : { type: "function_call", call_id: id, name, namespace, arguments: JSON.stringify(input) };
}

const openAiResponses: WireProtocol = {
  path: /\/v1\/responses$/,
  turn: (id, call) =>
    named(
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item: responseItem(id, call) },
      { type: "response.completed", response: { id, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } } },
    ),
  lastResult: ({ input = [] }) => input.findLast((item) => item.output !== undefined)?.output,
};

const geminiContent: WireProtocol = {
  path: /:streamGenerateContent$/,
  turn(_id, call) {
    const part = call ? { functionCall: { name: call.name, args: call.input } } : { text: FINAL_MESSAGE };
    return unnamed({ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] });
  },
  lastResult: ({ contents = [] }) =>
    contents.flatMap(({ parts }) => parts).findLast((part) => part.functionResponse)?.functionResponse,
};

const openAiChat: WireProtocol = {
  path: /\/v1\/chat\/completions$/,
  turn(id, call) {
    const chunk = (delta: object, finish: string | null): object => ({
      id,
      object: "chat.completion.chunk",
      created: 0,
      model: MODEL,
      choices: [{ index: 0, delta, finish_reason: finish }],
    });
    const called = call && { name: call.name, arguments: JSON.stringify(call.input) };
    const said = called
      ? { tool_calls: [{ index: 0, id, type: "function", function: called }] }
      : { content: FINAL_MESSAGE };
    const events = unnamed(chunk({ role: "assistant", ...said }, null), chunk({}, call ? "tool_calls" : "stop"));
    return `${events}data: [DONE]\n\n`;
  },
  lastResult: ({ messages = [] }) => messages.findLast(({ role }) => role === "tool")?.content,
};

export const WIRE_PROTOCOLS: readonly WireProtocol[] = [anthropicMessages, openAiResponses, geminiContent, openAiChat];
