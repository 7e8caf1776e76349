import type { CallToolResult } from "@modelcontextprotocol/server";
import { AmbitError, messageOf } from "../../core/model/errors.ts";
import type { Fields } from "../../core/model/fields.ts";
import { isStateless } from "./client-link.ts";
import { compose, failure, type Message, type Request } from "./message.ts";
import { INTERNAL_ERROR, INVALID_PARAMS } from "./protocol.ts";

export function refusalText(error: unknown): string {
  const what = error instanceof AmbitError ? "refused this call." : "failed, so this call is refused:";
  return `Ambit ${what} ${messageOf(error)}`;
}

/** A tool's refusal is a result, because clients show results to the model and keep errors from it. */
export function refusedResult(request: Request, text: string): Fields {
  const result = { content: [{ type: "text", text }], isError: true } satisfies CallToolResult;
  return isStateless(request) ? { resultType: "complete", ...result } : result;
}

export function refusal(request: Request, error: unknown): Message {
  const text = refusalText(error);
  return request.method === "tools/call" && request.params?.task === undefined
    ? compose({ id: request.id, result: refusedResult(request, text) })
    : failure(request.id, error instanceof AmbitError ? INVALID_PARAMS : INTERNAL_ERROR, text);
}
