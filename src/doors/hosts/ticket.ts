import { closeSync, rmSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Origin } from "../../core/gate/pipeline.ts";
import { AmbitError, unlessGone } from "../../core/model/errors.ts";
import type { Grant } from "../../core/model/gate.ts";
import { digestOf, expiredIn, openPrivate } from "../../core/os/entries.ts";
import { privateFolder } from "../../core/os/places.ts";
import type { ShellStateScope } from "../../core/sandbox/shell-state.ts";
import { newRecordId } from "../../core/state/ids.ts";
import { readStored } from "../../core/state/json-file.ts";
import { TICKETS } from "../../core/state/layout.ts";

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
  /** Whatever comes from the command's terminal was typed by the model. */
  readonly isTypedInto?: boolean | undefined;
}

/** Gives the ticket's id, which means nothing outside this state folder. A command that `holdsSecret` is stored as a digest. */
export function issueTicket(stateFolder: string, { command, ...ticket }: Ticket, holdsSecret = false): string {
  const id = newRecordId();
  const file = openPrivate(`${stateFolder}/${TICKETS.path}/${id}`, "wx");
  try {
    writeFileSync(
      file,
      JSON.stringify({
        version: TICKETS.version,
        ...(holdsSecret ? { digest: digestOf([command]) } : { command }),
        ...ticket,
      }),
    );
  } finally {
    closeSync(file);
  }
  return id;
}

/** Uses a ticket up. Of several callers, the one that removes the file gets it. */
export function redeemTicket(stateFolder: string, id: string, command: string): Ticket {
  const folder = privateFolder(stateFolder, TICKETS.path);
  // A prompt that was declined leaves its ticket behind.
  for (const file of expiredIn(folder, LIFETIME)) rmSync(file, { force: true });
  const ticket = /^[\w-]+$/.test(id)
    ? readStored<Ticket & { digest?: string }>(join(folder, id), TICKETS.version)
    : undefined;
  const fits = ticket?.digest ? ticket.digest === digestOf([command]) : ticket?.command === command;
  if (ticket && fits && unlessGone(() => unlinkSync(join(folder, id)))) return { ...ticket, command };
  throw new AmbitError("This ticket is used up, or is for another command. Send the plain command again.");
}
