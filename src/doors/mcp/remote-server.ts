import { randomUUID } from "node:crypto";
import {
  type FetchLike,
  type JSONRPCMessage,
  SdkHttpError,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import type { RequestId } from "@modelcontextprotocol/server";
import { type Dispatcher, fetch } from "undici";
import { messageOf } from "../../core/model/errors.ts";
import { type Fields, fieldsOf } from "../../core/model/fields.ts";
import { shorten } from "../../core/model/text.ts";
import { dispatcherFor } from "../../core/network/user-proxy.ts";
import type { Environment } from "../../core/os/places.ts";
import type { Catalogue } from "./catalogue.ts";
import { isStateless } from "./client-link.ts";
import { compose, failure, isRequest, type Message, parseLine, type Request, stringOf } from "./message.ts";
import { INTERNAL_ERROR } from "./protocol.ts";
import type { Channel, ChannelListener } from "./server-link.ts";
import { SessionSetup } from "./session-setup.ts";

export interface RemoteAddress {
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
}

/** A request that awaits its answer. */
interface Open {
  readonly request: Request;
  readonly stream: AbortController;
  /** Takes the answer to a request of Ambit's own. */
  readonly onAnswer: ((answer: Fields) => void) | undefined;
}

const GOODBYE_MS = 1000;

/** A Streamable HTTP server. The official transport keeps the session, resumes streams and stays on one origin. */
export class RemoteServer implements Channel {
  readonly #transport: StreamableHTTPClientTransport;
  readonly #listener: ChannelListener;
  readonly #origin: string;
  readonly #dispatcher: Dispatcher;
  readonly #catalogue: Catalogue;
  readonly #setup = new SessionSetup();
  readonly #open = new Map<RequestId, Open>();
  /** Counts the sessions, so that requests which all find one expired start only one more. */
  #session = 0;
  #isExpired = false;
  #renewal: Promise<string | undefined> | undefined;
  /** Posts can overtake each other, and nothing may overtake the handshake. */
  #handshake: Promise<unknown>;
  #onHandshakeAnswer: (() => void) | undefined;

  constructor(address: RemoteAddress, env: Environment, listener: ChannelListener, catalogue: Catalogue) {
    const dispatcher = dispatcherFor(address.url, env);
    const proxied = (url: string | URL, init?: object): unknown => fetch(url, { ...init, dispatcher });
    this.#dispatcher = dispatcher;
    this.#transport = new StreamableHTTPClientTransport(address.url, {
      requestInit: { headers: address.headers },
      fetch: proxied as FetchLike,
    });
    this.#transport.onmessage = (message) => this.#receive(message);
    this.#listener = listener;
    this.#origin = address.url.origin;
    this.#catalogue = catalogue;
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
    await this.#dispatcher.destroy();
  }

  async #post(message: Message): Promise<void> {
    if (isRequest(message)) return this.#postRequest(message);
    const body = JSON.parse(message.line);
    const cancelled = this.#open.get(body.method === "notifications/cancelled" && body.params?.requestId);
    if (cancelled) this.#open.delete(cancelled.request.id);
    // Without a session, closing a request's stream is how it is cancelled.
    if (cancelled && isStateless(cancelled.request)) cancelled.stream.abort();
    else await this.#transport.send(body).catch(() => {});
  }

  async #postRequest(request: Request, onAnswer?: Open["onAnswer"]): Promise<void> {
    const open = { request, stream: new AbortController(), onAnswer };
    this.#open.set(request.id, open);
    try {
      await (onAnswer ? this.#transmit(open) : this.#transmitInSession(open, true));
    } catch (error) {
      const own = error instanceof SdkHttpError && fieldsOf(parseLine(String(error.data.text))).error;
      if (own) this.#receive({ jsonrpc: "2.0", id: request.id, error: own });
      else this.#fail(request.id, whatFailed(error));
    }
  }

  /** A 404 says that the session is gone and the request was not carried out, so it is safe to send once more. */
  async #transmitInSession(open: Open, mayRepeat: boolean): Promise<void> {
    const { id } = open.request;
    if (this.#isExpired) {
      this.#renewal ??= this.#renew().finally(() => (this.#renewal = undefined));
      const problem = await this.#renewal;
      if (problem) this.#fail(id, `ended its session and gave no new one: ${problem.replace(/\.$/, "")}`);
      if (this.#open.get(id) !== open) return;
    }
    const [session, hasSession] = [this.#session, this.#transport.sessionId !== undefined];
    try {
      await this.#transmit(open);
    } catch (error) {
      if (!(mayRepeat && hasSession && error instanceof SdkHttpError && error.status === 404)) throw error;
      if (session === this.#session) this.#isExpired = true;
      if (this.#open.get(id) === open) await this.#transmitInSession(open, false);
    }
  }

  #transmit({ request, stream }: Open): Promise<void> {
    const definition = request.method === "tools/call" && this.#catalogue.definitionOf(stringOf(request.params?.name));
    const mirrored = definition && isStateless(request) ? definition.inputSchema : undefined;
    return this.#transport.send(JSON.parse(request.line) as JSONRPCMessage, {
      requestSignal: stream.signal,
      headers: Object.fromEntries(parameterHeaders(mirrored, request.params?.arguments)),
      onRequestStreamEnd: () => this.#fail(request.id, "closed the stream without an answer"),
    });
  }

  /** Starts a new session that the client need not know of. Gives the problem, if there is one. */
  async #renew(): Promise<string | undefined> {
    const { handshake, standing, listNotices } = this.#setup;
    const { result, error } = await this.#query("initialize", handshake);
    if (!result) return stringOf(fieldsOf(error).message) || "it refused";
    if (fieldsOf(result).protocolVersion !== handshake?.protocolVersion) return "its protocol version has changed";
    await this.#post(compose({ method: "notifications/initialized" }));
    await Promise.all(standing.map(({ method, params }) => this.#query(method, params)));
    this.#session++;
    this.#isExpired = false;
    // A session often ends because the server was replaced, and its tools may have been too.
    this.#catalogue.expire();
    for (const method of listNotices) this.#listener.onLine(compose({ method }).line);
    return undefined;
  }

  #query(method: string, params: Fields | undefined): Promise<Fields> {
    return new Promise((resolve) =>
      this.#postRequest(compose({ id: `ambit-${randomUUID()}`, method, params }), resolve),
    );
  }

  #receive(message: Fields): void {
    const open = message.method === undefined ? this.#open.get(message.id as RequestId) : undefined;
    if (open) this.#open.delete(open.request.id);
    if (open?.onAnswer) {
      open.onAnswer(message);
      return;
    }
    if (open && message.result) this.#setup.note(open.request, fieldsOf(message.result));
    if (open?.request.method === "initialize") {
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
