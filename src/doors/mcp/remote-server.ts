import { type JSONRPCMessage, SdkHttpError, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import type { RequestId } from "@modelcontextprotocol/server";
import { messageOf } from "../../core/model/errors.ts";
import type { Fields } from "../../core/model/fields.ts";
import { shorten } from "../../core/model/text.ts";
import { isStateless } from "./client-link.ts";
import { failure, fieldsOf, isRequest, type Message, parseLine, type Request, stringOf } from "./message.ts";
import { INTERNAL_ERROR } from "./protocol.ts";
import type { Channel, ChannelListener } from "./server-link.ts";

export interface RemoteAddress {
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
}

const GOODBYE_MS = 1000;

/** A Streamable HTTP server. The official transport keeps the session, resumes streams and stays on one origin. */
export class RemoteServer implements Channel {
  readonly #transport: StreamableHTTPClientTransport;
  readonly #listener: ChannelListener;
  readonly #origin: string;
  readonly #definitionOf: (tool: string) => Fields | undefined;
  readonly #open = new Map<RequestId, { request: Request; stream: AbortController }>();
  /** Posts can overtake each other, and nothing may overtake the handshake. */
  #handshake: Promise<unknown>;
  #onHandshakeAnswer: (() => void) | undefined;

  constructor(address: RemoteAddress, listener: ChannelListener, definitionOf: (tool: string) => Fields | undefined) {
    this.#transport = new StreamableHTTPClientTransport(address.url, { requestInit: { headers: address.headers } });
    this.#transport.onmessage = (message) => this.#receive(message);
    this.#listener = listener;
    this.#origin = address.url.origin;
    this.#definitionOf = definitionOf;
    this.#handshake = this.#transport.start();
  }

  send(message: Message): void {
    const sent = this.#handshake.then(() => this.#post(message));
    if (message.method === "notifications/initialized") this.#handshake = sent;
    else if (message.method === "initialize") {
      this.#handshake = new Promise<void>((resolve) => {
        this.#onHandshakeAnswer = resolve;
      });
    }
  }

  async close(): Promise<void> {
    const patience = setTimeout(() => this.#transport.close(), GOODBYE_MS);
    await this.#transport.terminateSession().catch(() => {});
    clearTimeout(patience);
    await this.#transport.close();
  }

  async #post(message: Message): Promise<void> {
    const body = JSON.parse(message.line);
    if (isRequest(message)) return this.#postRequest(message, body);
    const cancelled = this.#open.get(body.method === "notifications/cancelled" && body.params?.requestId);
    if (cancelled) this.#open.delete(cancelled.request.id);
    // Without a session, closing a request's stream is how it is cancelled.
    if (cancelled && isStateless(cancelled.request)) cancelled.stream.abort();
    else await this.#transport.send(body).catch(() => {});
  }

  async #postRequest(request: Request, body: JSONRPCMessage): Promise<void> {
    const stream = new AbortController();
    this.#open.set(request.id, { request, stream });
    const definition = request.method === "tools/call" && this.#definitionOf(stringOf(request.params?.name));
    const mirrored = definition && isStateless(request) ? definition.inputSchema : undefined;
    try {
      await this.#transport.send(body, {
        requestSignal: stream.signal,
        headers: Object.fromEntries(parameterHeaders(mirrored, request.params?.arguments)),
        onRequestStreamEnd: () => this.#fail(request.id, "closed the stream without an answer"),
      });
    } catch (error) {
      const own = error instanceof SdkHttpError && fieldsOf(parseLine(String(error.data.text))).error;
      if (own) this.#receive({ jsonrpc: "2.0", id: request.id, error: own });
      else this.#fail(request.id, whatFailed(error));
    }
  }

  #receive(message: Fields): void {
    const answered = message.method === undefined ? this.#open.get(message.id as RequestId)?.request : undefined;
    if (answered) this.#open.delete(answered.id);
    if (answered?.method === "initialize") {
      const { protocolVersion } = fieldsOf(message.result);
      if (typeof protocolVersion === "string") this.#transport.setProtocolVersion(protocolVersion);
      this.#onHandshakeAnswer?.();
    }
    this.#listener.onLine(JSON.stringify(message));
  }

  #fail(id: RequestId, what: string): void {
    if (!this.#open.has(id)) return;
    this.#receive(JSON.parse(failure(id, INTERNAL_ERROR, `Ambit: the MCP server at ${this.#origin} ${what}.`).line));
  }
}

function whatFailed(error: unknown): string {
  if (error instanceof SdkHttpError) {
    const remedy = error.status === 401 ? " (give it credentials with --header)" : "";
    return `answered HTTP ${error.status}${remedy}: ${shorten(error.message, 300)}`;
  }
  const { cause } = error as Error;
  return cause ? `cannot be reached: ${messageOf(cause)}` : `gave no MCP answer: ${shorten(messageOf(error), 300)}`;
}

/** A tool's schema can ask for arguments to be repeated in headers, which a client on a pipe does not do. */
function parameterHeaders(schema: unknown, value: unknown): [string, string][] {
  const { properties, "x-mcp-header": header } = fieldsOf(schema);
  if (typeof header !== "string") {
    return Object.entries(fieldsOf(properties)).flatMap(([name, each]) =>
      parameterHeaders(each, fieldsOf(value)[name]),
    );
  }
  if (value === undefined || typeof value === "object") return [];
  const text = stringOf(value);
  const isPlain = /^[!-~]([ -~]*[!-~])?$/.test(text) && !text.startsWith("=?base64?");
  return [[`Mcp-Param-${header}`, isPlain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`]];
}
