import { closeSync, rmSync, unlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Origin } from "../../core/gate/pipeline.ts";
import { AmbitError, unlessGone, unlessThrown } from "../../core/model/errors.ts";
import type { Grant } from "../../core/model/gate.ts";
import type { Operation } from "../../core/model/operation.ts";
import { digestOf, expiredIn, openPrivate, pathsIn } from "../../core/os/entries.ts";
import { privateFolder } from "../../core/os/places.ts";
import type { ShellStateScope } from "../../core/sandbox/shell-state.ts";
import { quickHash } from "../../core/state/file-key.ts";
import { newRecordId } from "../../core/state/ids.ts";
import { readStored } from "../../core/state/json-file.ts";
import { TICKETS } from "../../core/state/layout.ts";
import type { TranscriptPlace } from "./adapters/claude-transcript.ts";

/** Long enough for a prompt that waits overnight. */
const LIFETIME = 24 * 60 * 60 * 1000;

/** A ticket is a single-use record by which a hook passes an admitted command to the `ambit run` that replaces it. */
export interface Ticket {
  readonly command: string;
  /** The options that reopen the pipeline which decided the command. */
  readonly origin: Origin;
  readonly session: string;
  /** The folder in which the hook assumed that the command would run. */
  readonly cwd: string;
  /** The hook's record of the call, if it was admitted there. */
  readonly recordId?: string;
  /** The grants that a person approved, or must approve at the host's prompt before the command starts. */
  readonly grants: readonly Grant[];
  /** The host is in a mode in which nothing may be changed. */
  readonly readOnly: boolean;
  readonly background: boolean;
  readonly keeps: ShellStateScope;
  /** The hook expects it to run in the sandbox. */
  readonly isConfined?: boolean | undefined;
  /** Whatever comes from the command's terminal was typed by the model. */
  readonly isTypedInto?: boolean | undefined;
  readonly awaited?: Awaited | undefined;
}

/** What it takes to say later what became of a call. */
export interface Awaited {
  readonly op: Operation;
  /** As it may be shown. */
  readonly target: string;
  readonly since: number;
  /** It went to the host's prompt. */
  readonly isAsked: boolean;
  readonly approvalId?: string | undefined;
  /** The shell prefix hands the command over, however another hook changes it. */
  readonly isCaught: boolean;
  /** The prefix has caught another command, which seems to have taken its place. */
  readonly isReplaced?: boolean;
  readonly transcript?: TranscriptPlace | undefined;
}

/** A question about another tool leaves a ticket too. It has no command, so it runs nothing. */
type Issued = Pick<Ticket, "origin" | "session"> & Partial<Ticket>;

/** The name under which a session that began above a project is known in it. */
export function visitName(session: string, project: string): string {
  return `${session} in ${project}`;
}

function hostSessionOf(session: string): string {
  return session.replace(/ in \/.*/s, "");
}

/** A ticket's id begins with this, so that a session finds its own by name. */
function tagOf(session: string): string {
  return `${quickHash(hostSessionOf(session))[0].toString(36)}_`;
}

export interface OpenTicket {
  readonly id: string;
  readonly file: string;
  readonly ticket: Issued;
}

/** Writes in place, so that a ticket which was used meanwhile does not come back. */
export function updateTicket({ file, ticket }: OpenTicket, awaited: Awaited | undefined): void {
  const text = JSON.stringify({ ...ticket, awaited });
  // JSON may end in spaces, so the file need not be cut short.
  unlessGone(() => writeFileSync(file, text.padEnd(JSON.stringify(ticket).length), { flag: "r+" }));
}

export function openTickets(stateFolder: string, session: string): OpenTicket[] {
  return ticketsWithVisits(stateFolder, hostSessionOf(session)).filter(({ ticket }) => ticket.session === session);
}

/** The open tickets of a host's session, and of its visits to projects below it. */
export function ticketsWithVisits(stateFolder: string, session: string): OpenTicket[] {
  const tag = tagOf(session);
  return pathsIn(join(stateFolder, TICKETS.path)).flatMap((file) => {
    const id = basename(file);
    // Another process may be writing or using it.
    const ticket = id.startsWith(tag) ? unlessThrown(() => readStored<Issued>(file, TICKETS.version)) : undefined;
    return ticket && hostSessionOf(ticket.session) === session ? { id, file, ticket } : [];
  });
}

/** Gives the ticket's id, which means nothing outside this state folder. A command that `holdsSecret` is stored as a digest. */
export function issueTicket(stateFolder: string, { command, ...ticket }: Issued, holdsSecret = false): string {
  const id = tagOf(ticket.session) + newRecordId();
  const file = openPrivate(`${stateFolder}/${TICKETS.path}/${id}`, "wx");
  try {
    writeFileSync(
      file,
      JSON.stringify({
        version: TICKETS.version,
        ...(holdsSecret ? { digest: digestOf([command ?? ""]) } : { command }),
        ...ticket,
      }),
    );
  } finally {
    closeSync(file);
  }
  return id;
}

export function readTicket(stateFolder: string, id: string): (Ticket & { readonly digest?: string }) | undefined {
  return /^[\w-]+$/.test(id) ? readStored(join(stateFolder, TICKETS.path, id), TICKETS.version) : undefined;
}

export function redeemTicket(stateFolder: string, id: string, command: string): Ticket {
  const ticket = spendTicket(stateFolder, id, command);
  if (ticket) return ticket;
  throw new AmbitError("This ticket is used up, or is for another command. Send the plain command again.");
}

/** Uses a ticket up, if it is for this command. Of several callers, the one that removes the file gets it. */
export function spendTicket(stateFolder: string, id: string, command: string): Ticket | undefined {
  const folder = privateFolder(stateFolder, TICKETS.path);
  // A prompt that was declined leaves its ticket behind.
  for (const file of expiredIn(folder, LIFETIME)) rmSync(file, { force: true });
  const ticket = readTicket(stateFolder, id);
  const fits = ticket?.digest ? ticket.digest === digestOf([command]) : ticket?.command === command;
  return ticket && fits && unlessGone(() => unlinkSync(join(folder, id))) ? { ...ticket, command } : undefined;
}
