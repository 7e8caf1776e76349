import type { RequestId } from "@modelcontextprotocol/server";
import { applyEdits, modify } from "jsonc-parser";
import { unlessThrown } from "../../core/model/errors.ts";
import { type Fields, fieldsOf, isFields } from "../../core/model/fields.ts";
import { TAIL_BYTES } from "../../core/os/output.ts";
import type { Mask } from "../../core/secrets/mask.ts";

/** A JSON-RPC request, notification or response. */
interface Body {
  readonly id?: RequestId;
  readonly method?: string;
  readonly params?: Fields;
  readonly result?: Fields;
  readonly error?: { readonly code: number; readonly message: string };
}

/** `line` is forwarded as it came, so that parsing never alters a message that only passes through. */
export interface Message extends Body {
  readonly line: string;
}

export interface Request extends Message {
  readonly id: RequestId;
  readonly method: string;
}

/** The value if it is text, else an empty one. `String` throws on some of what a peer can send. */
export function stringOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function isRequest(message: Message): message is Request {
  return message.method !== undefined && message.id !== undefined;
}

export function compose<T extends Body>(body: T): T & Message {
  return { ...body, line: JSON.stringify({ jsonrpc: "2.0", ...body }) };
}

export function failure(id: RequestId | undefined, code: number, message: string): Message {
  return compose({ id, error: { code, message } });
}

export function cancelNotice(requestId: RequestId, reason: string): Message {
  return compose({ method: "notifications/cancelled", params: { requestId, reason } });
}

/** The line as JSON, or `undefined` if it is not JSON. */
export function parseLine(line: string): unknown {
  return unlessThrown(() => JSON.parse(line));
}

/** `undefined` unless `value`, which is `line` parsed, is one JSON-RPC message. */
export function toMessage(value: unknown, line: string): Message | undefined {
  if (!isFields(value) || value.jsonrpc !== "2.0") return undefined;
  const { id, method, params, result, error } = value;
  const hasId = typeof id === "string" || typeof id === "number";
  const isCall = typeof method === "string" && result === undefined && error === undefined;
  const isValid = isCall
    ? (hasId || id === undefined) && (params == null || isFields(params))
    : method === undefined && ((hasId && isFields(result)) || isFields(error));
  return isValid
    ? ({ id: id ?? undefined, method, params: params ?? undefined, result, error, line } as Message)
    : undefined;
}

/** Masks the texts in a message. One that holds no value keeps its line. */
export function masked(message: Message | undefined, mask: Mask): Message | undefined {
  if (!message || mask.isEmpty) return message;
  const content = { params: message.params, result: message.result, error: message.error };
  const clean = mask.inData(content);
  return clean === content ? message : compose({ id: message.id, method: message.method, ...clean });
}

/** Sets parameters, or removes those given as `undefined`. The rest keeps its text, and so large numbers their digits. */
export function withParams(request: Request, changes: Fields): Request {
  let { line } = request;
  for (const [name, value] of Object.entries(changes)) {
    if (value !== request.params?.[name]) line = applyEdits(line, modify(line, ["params", name], value, {}));
  }
  return { ...request, params: { ...request.params, ...changes }, line };
}

/** Adds a text to a tool's result. Any other message is left as it is. */
export function withText(answer: Message, text: string): Message {
  const content = answer.result?.content;
  if (!Array.isArray(content)) return answer;
  const added = { type: "text", text };
  const line = applyEdits(answer.line, modify(answer.line, ["result", "content", -1], added, {}));
  return { ...answer, result: { ...answer.result, content: [...content, added] }, line };
}

/** The end of what an answer says of its failure, if it is one. */
export function errorsIn(answer: Message | undefined): string | undefined {
  const { isError, content } = answer?.result ?? {};
  if (!answer?.error && isError !== true) return undefined;
  const blocks = Array.isArray(content) ? content.map((block) => fieldsOf(block).text) : [];
  return [fieldsOf(answer?.error).message, ...blocks].map(stringOf).join("\n").slice(-TAIL_BYTES);
}
