import type { RequestId } from "@modelcontextprotocol/server";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { fieldsOf } from "../../core/model/fields.ts";
import { ambiguityIn } from "./ambiguity.ts";
import {
  type CallContext,
  canBeAllowed,
  DECIDED_METHODS,
  resultIn,
  translate,
  withChangedDefinition,
} from "./calls.ts";
import { Cancellation } from "./cancellation.ts";
import { type Catalogue, toolsIn } from "./catalogue.ts";
import type { ClientLink } from "./client-link.ts";
import type { Definitions } from "./definitions.ts";
import { compose, failure, isRequest, type Message, parseLine, type Request, stringOf, toMessage } from "./message.ts";
import { INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR } from "./protocol.ts";
import { Question, type Questioning } from "./questions.ts";
import { refusal } from "./refusal.ts";
import type { Upstream } from "./upstream.ts";

export interface ProxyParts extends Questioning {
  readonly name: string;
  readonly client: ClientLink;
  readonly upstream: Upstream;
  readonly catalogue: Catalogue;
  readonly definitions: Definitions;
  readonly pipeline: Pipeline;
  onRequest(request: Request): void;
  onIdle(): void;
}

/** Handles each client line: decides requests with effects, filters the tool list, and forwards the rest unchanged. */
export class McpProxy {
  readonly #parts: ProxyParts;
  readonly #open = new Map<RequestId, Cancellation>();

  constructor(parts: ProxyParts) {
    this.#parts = parts;
  }

  get isIdle(): boolean {
    return this.#open.size === 0;
  }

  receive(line: string): void {
    const { client, upstream } = this.#parts;
    const value = parseLine(line);
    const message = toMessage(value, line);
    const problem = message ? ambiguityIn(line, fieldsOf(value)) : "It is not one JSON-RPC message.";
    if (message === undefined || problem !== undefined) {
      const code = value === undefined ? PARSE_ERROR : INVALID_REQUEST;
      const id = message?.method === undefined ? undefined : message.id;
      client.send(failure(id, code, `Ambit did not pass this message on. ${problem}`));
    } else if (isRequest(message)) this.#begin(message);
    else if (message.method === undefined) {
      if (!client.takes(message)) upstream.link.pass(message);
    } else if (!DECIDED_METHODS.includes(message.method)) {
      if (message.method === "notifications/cancelled")
        this.#open.get(message.params?.requestId as RequestId)?.cancel();
      upstream.link.pass(message);
    }
  }

  cancelAll(): void {
    for (const cancellation of this.#open.values()) cancellation.cancel();
  }

  #begin(request: Request): void {
    const { client, upstream, catalogue } = this.#parts;
    const { id, method } = request;
    if (this.#open.has(id)) {
      client.send(failure(id, INVALID_REQUEST, "Ambit did not pass this request on. Another with its id is open."));
      return;
    }
    const cancellation = new Cancellation();
    this.#open.set(id, cancellation);
    const finish = (answer?: Message): void => {
      this.#open.delete(id);
      if (answer && !cancellation.isCancelled) client.send(answer);
      // A client shows no error of this probe, and goes on to `initialize`.
      if (this.isIdle && method !== "server/discover") this.#parts.onIdle();
    };
    const refuse = (error: unknown): void => finish(refusal(request, error));

    if (method === "initialize") client.handshake = request.params;
    this.#parts.onRequest(request);
    if (DECIDED_METHODS.includes(method)) this.#decide(request, cancellation).then(finish, refuse);
    else if (method === "tools/list") this.#list(request).then(finish, refuse);
    else if (method.startsWith("tasks/")) upstream.tasks.answer(request).then(finish, refuse);
    else {
      upstream.link.forward(request, (answer) => {
        if (method === "initialize" || method === "server/discover") catalogue.noteIdentity(answer?.result);
        finish(answer);
      });
    }
  }

  async #decide(received: Request, cancellation: Cancellation): Promise<Message | undefined> {
    const { upstream, definitions, pipeline } = this.#parts;
    await pipeline.refresh();
    await upstream.renew(pipeline);
    const question = new Question(received, this.#parts);
    const { call, request } = await translate(question.request, this.#context());
    const tool = stringOf(request.params?.name);
    const change = request.method === "tools/call" ? definitions.changeIn(tool) : undefined;
    if (upstream.link.failure) return failure(request.id, INTERNAL_ERROR, upstream.link.failure);
    question.replaces?.withdraw();
    try {
      const permit = await pipeline.admit(change ? withChangedDefinition(call, change) : call, {
        sandbox: upstream.server.isConfined,
        keep: !upstream.server.isSupervised,
        reportsResult: request.method === "tools/call",
        ask: (confirm) => question.ask(confirm, cancellation.signal),
      });
      if (change) definitions.approve(tool, change);
      const answer = await upstream.run({ request, permit, pipeline, cancellation });
      const result = resultIn(answer);
      if (result !== undefined) permit.returned(result);
      return answer && question.carriedInto(answer, pipeline.policy.conditions.exist ? permit : undefined);
    } catch (error) {
      if (question.asResult) return question.asResult;
      throw error;
    }
  }

  async #list(request: Request): Promise<Message | undefined> {
    const { upstream, catalogue } = this.#parts;
    const answer = await upstream.link.exchange(request);
    const page = answer?.result;
    if (page === undefined) return answer;
    await catalogue.notePage(page, request);
    await this.#parts.pipeline.refresh();
    const context = this.#context();
    const tools = toolsIn(page).filter((tool) => canBeAllowed(stringOf(tool.name), context));
    if (tools.length === toolsIn(page).length) return answer;
    // The filtered list depends on this user's policy, so it must not be cached for another user.
    const scope = page.cacheScope === undefined ? {} : { cacheScope: "private" };
    return compose({ id: request.id, result: { ...page, ...scope, tools } });
  }

  #context(): CallContext {
    const { name: server, catalogue, pipeline } = this.#parts;
    const isSessionShared = pipeline.origin.session !== undefined;
    return { server, catalogue, isSessionShared, cwd: pipeline.cwd, policy: pipeline.policy };
  }
}
