import { INSTALL_FOLDER } from "../../core/os/places.ts";

/** The paths with which a host's settings start Ambit. */
export interface Launcher {
  readonly node: string;
  readonly stateFolder: string;
}

/**
 * The words that every rewritten command starts with, and that `ambit init` approves in a host's settings.
 * They fix the state folder, so they are of no use without a ticket that a hook put there.
 */
export function rewrittenPrefix({ node, stateFolder }: Launcher): string[] {
  return [node, `${INSTALL_FOLDER}/bin/ambit-run.cjs`, stateFolder];
}

export function rewrittenCommand(launcher: Launcher, ticketId: string, command: string): string {
  return commandLine([...rewrittenPrefix(launcher), ticketId, command]);
}

/**
 * The command inside a rewritten one. A second hook may be sent the first one's result, and a model that has
 * seen one may copy it. Either way the command is decided anew, and the ticket counts for nothing.
 */
export function originalCommand(launcher: Launcher, command: string): string | undefined {
  return readRewritten(launcher, command)?.command;
}

export function readRewritten(launcher: Launcher, command: string): { ticketId: string; command: string } | undefined {
  const prefix = `${commandLine(rewrittenPrefix(launcher))} `;
  if (!command.startsWith(prefix)) return undefined;
  const [, id = "", word = ""] = /^(\w+) (.*)$/s.exec(command.slice(prefix.length)) ?? [];
  const original = word.startsWith("'") ? word.slice(1, -1).replaceAll(QUOTE, "'") : word;
  return rewrittenCommand(launcher, id, original) === command ? { ticketId: id, command: original } : undefined;
}

const QUOTE = `'"'"'`;

/** Without backslashes, because Codex applies no rule to a command that has one outside quotes. */
export function commandLine(words: readonly string[]): string {
  return words.map((word) => (/^[\w/.-][\w/.=@+-]*$/.test(word) ? word : `'${word.replaceAll("'", QUOTE)}'`)).join(" ");
}
