import { randomBytes } from "node:crypto";
import type { Fields } from "../../core/model/fields.ts";
import type { Permit } from "../../core/model/gate.ts";
import { valueDigest } from "./definitions.ts";
import type { Request } from "./message.ts";

const PREFIX = "ambit.";
const LIFETIME_MS = 10 * 60_000;
const MAX_TICKETS = 1000;

/** A ticket is the single-use state that Ambit keeps between a result that asks for input and the client's retry. */
export interface Ticket {
  /** The fingerprint of the question that was asked, or approved. */
  readonly fingerprint: string | undefined;
  readonly approved?: true;
  /** The permit of the attempt that the server could not finish. The retry counts in its place. */
  readonly replaces?: Permit | undefined;
  /** The retry's parameters as the server must see them. */
  readonly forServer: Fields;
}

/**
 * The `requestState` values that Ambit has handed out. Each is 256 random bits and says nothing itself,
 * so it cannot be forged or altered. It counts once, for a while, and for the request that it was made for.
 */
export class Tickets {
  readonly #issued = new Map<string, { ticket: Ticket; request: string; expires: number }>();

  issue(request: Request, ticket: Ticket): string {
    const state = PREFIX + randomBytes(32).toString("base64url");
    this.#issued.set(state, { ticket, request: bindingOf(request), expires: Date.now() + LIFETIME_MS });
    const [oldest] = this.#issued.keys();
    if (this.#issued.size > MAX_TICKETS) this.#issued.delete(oldest as string);
    return state;
  }

  /** `undefined` if the request's state is the server's own; `"void"` if it passes for Ambit's but does not count. */
  redeem(request: Request): Ticket | "void" | undefined {
    const state = request.params?.requestState;
    if (typeof state !== "string" || !state.startsWith(PREFIX)) return undefined;
    const issued = this.#issued.get(state);
    this.#issued.delete(state);
    return issued && issued.expires > Date.now() && issued.request === bindingOf(request) ? issued.ticket : "void";
  }
}

function bindingOf({ method, params }: Request): string {
  return valueDigest([method, params?.name, params?.uri, params?.arguments]);
}
