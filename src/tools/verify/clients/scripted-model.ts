import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { messageOf } from "../../../core/model/errors.ts";
import { type ModelRequest, type ToolCall, toolsIn, WIRE_PROTOCOLS } from "./wire.ts";

export interface ScriptedModel {
  readonly port: number;
  readonly url: string;
  /** The body of every request: all that a real model would have been sent. */
  readonly requests: readonly string[];
  /** What the client reported for each call so far. */
  readonly results: readonly string[];
  close(): Promise<void>;
}

/** The calls to make. The model keeps the client waiting until an asynchronous script gives the next. */
export type Script = Iterable<ToolCall> | AsyncIterable<ToolCall>;

/** Told of each result. The next call waits for it, so it can look at what one call alone did. */
export type ResultListener = (index: number, result: string) => void | Promise<void>;

/** A model on loopback that makes `calls`, one a turn, whatever it is told, and then stops. */
export async function startScriptedModel(calls: Script, onResult?: ResultListener): Promise<ScriptedModel> {
  const requests: string[] = [];
  const results: string[] = [];
  const script = Symbol.asyncIterator in calls ? calls[Symbol.asyncIterator]() : calls[Symbol.iterator]();
  let made = 0;

  async function nextCall(lastResult: unknown): Promise<ToolCall | undefined> {
    if (results.length < made) {
      const result = typeof lastResult === "string" ? lastResult : JSON.stringify(lastResult ?? "");
      results.push(result);
      await onResult?.(made - 1, result);
    }
    const next = await script.next();
    if (next.done) return undefined;
    made++;
    return next.value;
  }

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await text(request);
    requests.push(body);
    const [path = ""] = (request.url ?? "").split("?");
    const protocol = WIRE_PROTOCOLS.find((each) => each.path.test(path));
    if (!protocol) return void response.writeHead(404).end();
    const parsed: ModelRequest = JSON.parse(body);
    // Requests without tools are the client's own asides, such as asking for a title.
    const call = toolsIn(parsed).length > 0 ? await nextCall(protocol.lastResult(parsed)) : undefined;
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(protocol.turn(`call_${requests.length}`, call));
  }

  const server = createServer((request, response) => {
    answer(request, response).catch((error) => response.writeHead(400).end(messageOf(error)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  return {
    port,
    url: `http://127.0.0.1:${port}`,
    requests,
    results,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
