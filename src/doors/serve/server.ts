import type { Readable } from "node:stream";
import { LimitError, messageOf, PolicyError, UsageError, unlessThrown } from "../../core/model/errors.ts";
import { isFields } from "../../core/model/fields.ts";
import { shorten, suggestion } from "../../core/model/text.ts";
import { readLines } from "../../core/os/lines.ts";
import type { Guard } from "../library/guard.ts";
import { Methods } from "./methods.ts";
import { type Method, PARAMS, paramsOf } from "./params.ts";

export const MOST_LINE_BYTES = 64 << 20;

/** JSON-RPC's own. A refusal is a result, and none of these. */
const CODES = { notJson: -32700, notRequest: -32600, noMethod: -32601, badParams: -32602, failed: -32603 };
const FORM =
  'Each line is one object like {"jsonrpc":"2.0","id":1,"method":"check","params":{"op":"read","target":"a"}}.';

type Reply = { readonly result: unknown } | { readonly error: { readonly code: number; readonly message: string } };
const failure = (code: number, message: string): Reply => ({ error: { code, message } });

/** Answers JSON-RPC requests, one a line and each as soon as it can, until `input` ends. */
export async function serve(guard: Guard, input: Readable, send: (message: object) => void): Promise<void> {
  const ended = new AbortController();
  const methods = new Methods(guard, ended.signal);
  const running = new Set<Promise<void>>();

  async function answer(line: string): Promise<void> {
    const request: unknown = unlessThrown(() => JSON.parse(line));
    const { id, method, params } = isFields(request) ? request : ({} as Record<string, unknown>);
    const hasId = typeof id === "string" || typeof id === "number";
    // Only `finish` may be a notification: whoever sends another must not take silence for a yes.
    const isValid = typeof method === "string" && (hasId || (id === undefined && method === "finish"));
    const reply = isValid
      ? await replyTo(methods, method, params)
      : failure(request === undefined ? CODES.notJson : CODES.notRequest, FORM);
    if (hasId || !isValid) send({ jsonrpc: "2.0", id: hasId ? id : null, ...reply });
  }

  try {
    const onLine = (line: string): void => {
      const work: Promise<void> = answer(line).finally(() => running.delete(work));
      running.add(work);
    };
    await readLines(input, onLine, MOST_LINE_BYTES);
  } catch (error) {
    throw error instanceof LimitError ? new LimitError(`The caller ${error.message}, so the server ends.`) : error;
  } finally {
    ended.abort();
    await Promise.all(running);
    methods.end();
  }
}

async function replyTo(methods: Methods, name: string, params: unknown): Promise<Reply> {
  if (!Object.hasOwn(PARAMS, name)) {
    const shown = shorten(name, 100);
    return failure(CODES.noMethod, `There is no method "${shown}". ${suggestion(shown, Object.keys(PARAMS))}`);
  }
  try {
    return { result: await methods[name as Method](paramsOf(name as Method, params) as never) };
  } catch (error) {
    const isCallers = error instanceof UsageError || error instanceof PolicyError;
    return failure(isCallers ? CODES.badParams : CODES.failed, messageOf(error));
  }
}
