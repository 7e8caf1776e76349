import { createHash, randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { readStored, writeStored } from "../../core/state/json-file.ts";
import { CONSOLE_TICKETS } from "../../core/state/layout.ts";

export const LINK_MINUTES = 10;
/** Long enough for a page to reload. */
const LEAVING_MS = 30_000;
const NEVER = Number.POSITIVE_INFINITY;

/** Where a person ran `ambit console`, which selects the policy that the page checks calls against. */
export interface Workdir {
  readonly cwd: string;
  readonly policy?: string | undefined;
}

interface Pass {
  readonly place: Workdir;
  readonly expires: number;
  /** On a token that has not been used yet: the digest of the one that it was traded for. */
  readonly replaces?: string;
}

const newSecret = (): string => randomBytes(24).toString("base64url");

/** Secrets are stored and looked up by digest, so neither a file nor the timing of a comparison leaks one. */
const digestOf = (secret: string): string => createHash("sha256").update(secret).digest("hex");

const ticketFolder = (stateFolder: string): string => join(stateFolder, CONSOLE_TICKETS.path);
const ticketFile = (stateFolder: string, ticket: string): string => join(ticketFolder(stateFolder), digestOf(ticket));

/** A ticket is the secret in a console link. It works once, as links live on in scrollback, history and argv. */
export function issueTicket(stateFolder: string, place: Workdir): string {
  const ticket = newSecret();
  writeStored(ticketFile(stateFolder, ticket), CONSOLE_TICKETS.version, {
    place,
    expires: Date.now() + LINK_MINUTES * 60_000,
  });
  return ticket;
}

/** The tokens of open pages. They exist only in memory. A cookie would also go to an agent's server on another port. */
export class Access {
  readonly #stateFolder: string;
  readonly #passes = new Map<string, Pass>();

  constructor(stateFolder: string) {
    this.#stateFolder = stateFolder;
  }

  /**
   * Gives a new token for a ticket, which is spent, or for the token of a page that has reloaded. That is spent only
   * when the new one is used, since another reload may lose the answer.
   */
  enter(secret: string): string | undefined {
    const reloaded = this.placeOf(secret);
    const place = reloaded ?? this.#redeem(secret);
    if (!place) return undefined;
    this.leave(secret);
    const token = newSecret();
    const terms = reloaded ? { expires: Date.now() + LEAVING_MS, replaces: digestOf(secret) } : { expires: NEVER };
    this.#passes.set(digestOf(token), { place, ...terms });
    return token;
  }

  /** A page that unloads hands its token to the browser, which may write it to disk. */
  leave(token: string): void {
    const pass = this.#passes.get(digestOf(token));
    if (pass) this.#passes.set(digestOf(token), { ...pass, expires: Math.min(pass.expires, Date.now() + LEAVING_MS) });
  }

  placeOf(token: string): Workdir | undefined {
    const pass = this.#passes.get(digestOf(token));
    const place = unexpired(pass);
    if (place && pass?.replaces) {
      this.#passes.delete(pass.replaces);
      this.#passes.set(digestOf(token), { place, expires: NEVER });
    }
    return place;
  }

  /** Makes every link that has not been used worthless. */
  voidTickets(): void {
    rmSync(ticketFolder(this.#stateFolder), { recursive: true, force: true });
  }

  #redeem(ticket: string): Workdir | undefined {
    const file = ticketFile(this.#stateFolder, ticket);
    const pass = readStored<Pass>(file, CONSOLE_TICKETS.version);
    rmSync(file, { force: true });
    return unexpired(pass);
  }
}

function unexpired(pass: Pass | undefined): Workdir | undefined {
  return pass && pass.expires > Date.now() ? pass.place : undefined;
}
