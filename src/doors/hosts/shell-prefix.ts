// Claude Code starts every command through the program in CLAUDE_CODE_SHELL_PREFIX. With Ambit's script there, a
// command reaches `ambit run` whatever other hooks make of it, and the host's own rules see it as it was written.
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Origin, Pipeline } from "../../core/gate/pipeline.ts";
import { AmbitError } from "../../core/model/errors.ts";
import type { Grant } from "../../core/model/gate.ts";
import { expiredIn } from "../../core/os/entries.ts";
import { type Environment, INSTALL_FOLDER } from "../../core/os/places.ts";
import { systemProgram } from "../../core/os/programs.ts";
import { readStored, writeStored } from "../../core/state/json-file.ts";
import { PREFIXED_SESSIONS } from "../../core/state/layout.ts";
import { HOOK_SCRIPT_NAME } from "./folders.ts";
import { commandLine, type Launcher, readRewritten } from "./rewrite.ts";
import { openTickets, redeemTicket, spendTicket, type Ticket, updateTicket } from "./ticket.ts";

export const PREFIX_VARIABLE = "CLAUDE_CODE_SHELL_PREFIX";
export const PREFIX_NAME = "ambit-shell";
/** Names the mark that an application has made for the sessions that it starts, until a hook marks each. */
export const APPLICATION_VARIABLE = "AMBIT_APPLICATION";

const KEPT_MS = 30 * 24 * 60 * 60 * 1000;

/** What a command that comes without a ticket needs to know of its session. */
interface PrefixedSession {
  readonly origin: Origin;
  readonly session: string;
  readonly node: string;
  readonly readOnly: boolean;
  /** Some of the grants follow from it. */
  readonly transcript?: string | undefined;
  /** The folders that a skill's inline commands may read. */
  readonly grants: readonly Grant[];
}

/** It also starts every hook and MCP server, in every folder, so it is plain `sh`, and starts no other program before Ambit's hook. */
export function prefixScript({ node, stateFolder }: Launcher, env: Environment): string {
  const marks = commandLine([join(stateFolder, PREFIXED_SESSIONS.path)]);
  return `#!/bin/sh
# Written by \`ambit init\`. Hands the commands of guarded sessions to Ambit, and runs all else as Claude Code would.

# The settings have replaced any prefix that Claude Code was started with. What follows its last " -" is options.
find_earlier() {
  AMBIT_EARLIER=$(command -p tr '\\0' '\\n' 2>/dev/null <"/proc/\${CLAUDE_PID:-$PPID}/environ" |
    command -p sed -n '/\\/${PREFIX_NAME}$/d; s/^${PREFIX_VARIABLE}=//p') AMBIT_OPTIONS=
  case $AMBIT_EARLIER in *" -"*) AMBIT_OPTIONS=-\${AMBIT_EARLIER##* -} AMBIT_EARLIER=\${AMBIT_EARLIER% -*} ;; esac
}
run_plainly() {
  [ -z "$AMBIT_EARLIER" ] || exec "$AMBIT_EARLIER" $AMBIT_OPTIONS "$2"
  exec "$1" -c "$2"
}

case $1 in
*" && pwd -P >| "*) ;;
*)
  case $CLAUDE_PROJECT_DIR:$AI_AGENT in
  :*_agent) ;;
  *)
    export AMBIT_PREFIXED=${commandLine([stateFolder])}":$CLAUDE_CODE_SESSION_ID"
    case $1 in *${HOOK_SCRIPT_NAME}*) eval "$1"; exit ;; esac
    find_earlier
    run_plainly /bin/sh "$1"
    ;;
  esac
  ;;
esac

AMBIT_SHELL=\${CLAUDE_CODE_SHELL:-$SHELL}
case \${1%% 2>*} in
"source "*/snapshot-zsh-*) kind=zsh ;;
"source "*/snapshot-bash-*) kind=bash ;;
*) case $AMBIT_SHELL in *zsh) kind=zsh ;; *) kind=bash ;; esac ;;
esac
case $AMBIT_SHELL in *$kind) ;; *) AMBIT_SHELL=$kind ;; esac
if [ -z "$AMBIT_LAUNCH" ] && [ ! -f ${marks}"/$CLAUDE_CODE_SESSION_ID" ]; then
  if [ -z "$CLAUDE_CODE_SESSION_ID" ] || [ -f ${marks}"/$CLAUDE_CODE_SESSION_ID.$CLAUDE_PID" ]; then
    find_earlier
    run_plainly "$AMBIT_SHELL" "$1"
  fi
fi

bin=${commandLine([join(INSTALL_FOLDER, "bin")])}
[ -d "$bin" ] || bin=$(dirname "$(realpath "$(command -v ambit)")")
exec ${commandLine([systemProgram("bash", env) ?? "bash"])} "$bin/ambit-shell.bash" ${commandLine([node, stateFolder])} "$AMBIT_SHELL" "$1"
`;
}

export function isOwnPrefix(prefix: unknown): boolean {
  return String(prefix).endsWith(`/${PREFIX_NAME}`);
}

/** Whether the script started this hook, and so will also start this session's commands. */
export function isPrefixed(env: Environment, stateFolder: string, session: string | undefined): boolean {
  return isPlainName(session) && env.AMBIT_PREFIXED === `${stateFolder}:${session}`;
}

function isPlainName(session: string | undefined): session is string {
  return /^[\w-]+$/.test(session ?? "");
}

function fileOf(stateFolder: string, hostSession: string): string {
  return join(stateFolder, PREFIXED_SESSIONS.path, hostSession);
}

function readSession(stateFolder: string, hostSession: string): PrefixedSession | undefined {
  return isPlainName(hostSession) ? readStored(fileOf(stateFolder, hostSession), PREFIXED_SESSIONS.version) : undefined;
}

/** From now on the script hands this session's commands over. */
export function catchCommands(
  { stateFolder, origin, session }: Pipeline,
  hostSession: string | undefined,
  {
    node,
    readOnly,
    transcript,
    grants,
  }: Pick<PrefixedSession, "node" | "readOnly" | "transcript"> & { grants(): readonly Grant[] },
): void {
  if (!isPlainName(hostSession)) return;
  const known = readSession(stateFolder, hostSession);
  const isSame = known?.readOnly === readOnly && known.node === node && known.transcript === transcript;
  if (isSame && known.session === session) return;
  const stored: PrefixedSession = {
    origin: { ...origin, session },
    session,
    node,
    readOnly,
    transcript,
    grants: grants(),
  };
  writeMark(fileOf(stateFolder, hostSession), stored);
}

/** The script asks no more about this session, until another process resumes it. A hook can still catch its commands. */
export function leaveCommands(
  stateFolder: string,
  { CLAUDE_CODE_SESSION_ID: session, CLAUDE_PID: pid = "" }: Environment,
): void {
  if (isPlainName(session) && /^\d*$/.test(pid)) writeMark(fileOf(stateFolder, `${session}.${pid}`), {});
}

function writeMark(file: string, content: object): void {
  for (const old of expiredIn(dirname(file), KEPT_MS)) rmSync(old, { force: true });
  writeStored(file, PREFIXED_SESSIONS.version, content);
}

/** A launched host may run without hooks, and its commands are handed over all the same. */
export function catchLaunchedCommands(pipeline: Pipeline, node: string): void {
  if (!readSession(pipeline.stateFolder, pipeline.session))
    catchCommands(pipeline, pipeline.session, { node, readOnly: false, grants: () => [] });
}

/** Whether the hook has passed this command as it stands, to run in the sandbox. */
export function isAwaitedConfined(stateFolder: string, hostSession: string, command: string): boolean {
  const { session } = readSession(stateFolder, hostSession) ?? {};
  const tickets = session === undefined ? [] : openTickets(stateFolder, session);
  return tickets.some(({ ticket }) => ticket.isConfined && ticket.command === command);
}

/**
 * The ticket for a command that the script hands over. One that another hook has changed, or that a skill holds, gets
 * one without any yes, so it is decided anew.
 */
export function ticketOnArrival(stateFolder: string, hostSession: string, command: string, cwd: string): Ticket {
  const known = readSession(stateFolder, hostSession);
  if (!known) throw new AmbitError("No hook has seen this session, so the command was not run. Run `ambit doctor`.");
  const { origin, session, node, readOnly, grants } = known;
  const rewritten = readRewritten({ node, stateFolder }, command);
  if (rewritten) {
    const ticket = redeemTicket(stateFolder, rewritten.ticketId, rewritten.command);
    // An application's guard and the installed hook may both have passed the command.
    if (ticket.session !== hostSession)
      openTickets(stateFolder, hostSession).some(({ id }) => spendTicket(stateFolder, id, ticket.command));
    return ticket;
  }

  // Only its id shows that a ticket which went to a prompt was answered with a yes.
  const admitted = openTickets(stateFolder, session).filter(({ ticket }) => ticket.recordId !== undefined);
  for (const { id } of admitted) {
    const ticket = spendTicket(stateFolder, id, command);
    if (ticket) return ticket;
  }
  // It most likely stands for the latest. That ticket stays good, in case its own command is still to come.
  const [latest] = admitted
    .filter(({ ticket }) => !ticket.awaited?.isReplaced)
    .sort((a, b) => (b.ticket.awaited?.since ?? 0) - (a.ticket.awaited?.since ?? 0));
  const { awaited } = latest?.ticket ?? {};
  if (latest && awaited) updateTicket(latest, { ...awaited, isReplaced: true });
  else if (latest) rmSync(latest.file, { force: true });
  return {
    command,
    origin,
    session,
    cwd,
    grants,
    readOnly: readOnly || latest?.ticket.readOnly === true,
    background: latest?.ticket.background ?? false,
    keeps: "folder",
  };
}
