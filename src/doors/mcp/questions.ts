import type { ElicitRequestFormParams, InputRequiredResult } from "@modelcontextprotocol/server";
import { effectLines } from "../../core/model/effect-text.ts";
import { type Fields, fieldsOf } from "../../core/model/fields.ts";
import type { Permit } from "../../core/model/gate.ts";
import { type Asker, type AskerReply, type ConfirmRequest, type Deferral, isYes } from "../../core/model/question.ts";
import { printable, shorten } from "../../core/model/text.ts";
import { type ClientLink, isStateless } from "./client-link.ts";
import { compose, type Message, type Request, withParams } from "./message.ts";
import type { Ticket, Tickets } from "./tickets.ts";

const INPUT_KEY = "ambit";
const MAX_EFFECTS_SHOWN = 20;

export interface Questioning {
  readonly client: ClientLink;
  readonly tickets: Tickets;
  /** Takes the question where the client cannot show it. */
  readonly queue: Asker;
}

/** Puts the question that one request may raise to a person, in the way that its client understands. */
export class Question {
  /** The request without what was meant for Ambit. */
  readonly request: Request;
  /** Set once the question must go to the client as the result of its request. */
  asResult: Message | undefined;
  readonly #via: Questioning;
  readonly #ticket: Ticket | undefined;
  readonly #answer: unknown;
  #approved: string | undefined;

  constructor(request: Request, via: Questioning) {
    const ticket = via.tickets.redeem(request);
    const forServer = ticket === "void" ? { requestState: undefined, inputResponses: undefined } : ticket?.forServer;
    this.request = forServer ? withParams(request, forServer) : request;
    this.#via = via;
    this.#ticket = ticket === "void" ? undefined : ticket;
    this.#answer = fieldsOf(request.params?.inputResponses)[INPUT_KEY];
  }

  /** The permit of the earlier attempt, if this request is its retry. */
  get replaces(): Permit | undefined {
    return this.#ticket?.replaces;
  }

  async ask(confirm: ConfirmRequest, cancelled: AbortSignal): Promise<AskerReply> {
    const answer = (await this.#elicit(confirm, cancelled)) ?? (await this.#via.queue(confirm));
    if (isYes(answer)) this.#approved = confirm.fingerprint;
    return answer;
  }

  /** Where the server in turn asks for input, the yes must last through the client's next retry, and the call count once. */
  carriedInto(answer: Message, counted: Permit | undefined): Message {
    const { id, result } = answer;
    if ((this.#approved === undefined && !counted) || result?.resultType !== "input_required") return answer;
    const ticket: Ticket = {
      fingerprint: this.#approved,
      approved: true,
      replaces: counted,
      forServer: { requestState: result.requestState },
    };
    return compose({ id, result: { ...result, requestState: this.#via.tickets.issue(this.request, ticket) } });
  }

  async #elicit(confirm: ConfirmRequest, cancelled: AbortSignal): Promise<boolean | Deferral | undefined> {
    const { client, tickets } = this.#via;
    if (this.#ticket?.fingerprint === confirm.fingerprint) return this.#ticket.approved ?? verdictIn(this.#answer);
    if (!client.showsForms(this.request)) return undefined;
    const params = formFor(confirm);
    if (!isStateless(this.request)) {
      const answer = await client.query("elicitation/create", params, [confirm.signal, cancelled]);
      return answer === undefined ? false : verdictIn(answer.result);
    }
    const { requestState, inputResponses } = fieldsOf(this.request.params);
    const ticket = { fingerprint: confirm.fingerprint, forServer: { requestState, inputResponses } };
    const result = {
      resultType: "input_required",
      inputRequests: { [INPUT_KEY]: { method: "elicitation/create", params } },
      requestState: tickets.issue(this.request, ticket),
    } satisfies InputRequiredResult;
    this.asResult = compose({ id: this.request.id, result });
    return { pending: "The client is asking its user." };
  }
}

/** `undefined` where nobody answered: a client without a user at hand cancels every form. */
function verdictIn(answer: unknown): boolean | undefined {
  const { action, content } = fieldsOf(answer);
  if (action === "accept") return fieldsOf(content).approve === true;
  return action === "decline" ? false : undefined;
}

/** The form has a field because some clients accept an empty one unseen. */
function formFor({ target, call, effects }: ConfirmRequest): ElicitRequestFormParams & Fields {
  const lines = effectLines(effects, MAX_EFFECTS_SHOWN);
  if (call.input !== undefined) lines.push(`Arguments: ${shorten(JSON.stringify(call.input), 2000)}`);
  return {
    mode: "form",
    message: [`Ambit: allow ${target}?`, ...lines].map(printable).join("\n"),
    requestedSchema: {
      type: "object",
      properties: { approve: { type: "boolean", title: "Allow this once" } },
      required: ["approve"],
    },
  };
}
