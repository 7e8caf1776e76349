import { INSTALL_FOLDER } from "../../core/os/places.ts";
import { systemProgram } from "../../core/os/programs.ts";
import { RUN_SCRIPT_NAME } from "./folders.ts";

/** The paths with which a host's settings start Ambit. */
export interface Launcher {
  readonly node: string;
  readonly stateFolder: string;
  readonly runsWithBash?: boolean | undefined;
}

/** The last argument of an installed hook whose host lets both of the `rewrittenPrefixes` pass. */
export const BASH_CLIENT = "--bash-client";

/**
 * The words that a rewritten command can start with, and that `ambit init` approves in a host's settings: for Node,
 * and on Linux for bash, which starts sooner. They fix the state folder, so they are of no use without a ticket that a
 * hook put there.
 */
export function rewrittenPrefixes({ node, stateFolder }: Launcher): string[][] {
  const bash = process.platform === "linux" ? systemProgram("bash", {}) : undefined;
  return [
    [node, `${INSTALL_FOLDER}/bin/ambit-run.cjs`, stateFolder],
    ...(bash ? [[bash, "-p", `${INSTALL_FOLDER}/bin/${RUN_SCRIPT_NAME}`, node, stateFolder]] : []),
  ];
}

export function rewrittenCommand(launcher: Launcher, ticketId: string, command: string): string {
  const prefix = rewrittenPrefixes(launcher).at(launcher.runsWithBash ? -1 : 0) as string[];
  return commandLine([...prefix, ticketId, command]);
}

/**
 * The command inside a rewritten one. A second hook may be sent the first one's result, and a model that has
 * seen one may copy it. Either way the command is decided anew, and the ticket counts for nothing.
 */
export function originalCommand(launcher: Launcher, command: string): string | undefined {
  return readRewritten(launcher, command)?.command;
}

export function readRewritten(launcher: Launcher, command: string): { ticketId: string; command: string } | undefined {
  const prefix = rewrittenPrefixes(launcher)
    .map((words) => `${commandLine(words)} `)
    .find((each) => command.startsWith(each));
  if (!prefix) return undefined;
  const [, id = "", word = ""] = /^(\w+) (.*)$/s.exec(command.slice(prefix.length)) ?? [];
  const original = word.startsWith("'") ? word.slice(1, -1).replaceAll(QUOTE, "'") : word;
  return prefix + commandLine([id, original]) === command ? { ticketId: id, command: original } : undefined;
}

const QUOTE = `'"'"'`;

/** Without backslashes, because Codex applies no rule to a command that has one outside quotes. */
export function commandLine(words: readonly string[]): string {
  return words.map((word) => (/^[\w/.-][\w/.=@+-]*$/.test(word) ? word : `'${word.replaceAll("'", QUOTE)}'`)).join(" ");
}
