import { resolve } from "node:path";
import { AmbitError, codeOf, messageOf, UsageError } from "../../../core/model/errors.ts";
import { HELD, TIMED_OUT } from "../../../core/model/exit-status.ts";
import { noteLines } from "../../../core/os/output.ts";
import { stateFolder } from "../../../core/os/places.ts";
import { isTerminal } from "../../../core/os/terminal.ts";
import { runAttached } from "../../../core/sandbox/attached.ts";
import type { CommandLine, Ending } from "../../../core/sandbox/run.ts";
import { writeAll } from "../../../core/sandbox/tap.ts";
import { runThroughResident } from "../../../doors/resident/run-client.ts";
import { failureStatus, type RunOrder } from "../../../doors/resident/run-protocol.ts";
import { defineCommand, type Invocation } from "../command.ts";

const OPTIONS = {
  shell: { value: "TEXT", help: "Run TEXT with bash" },
  background: { help: "The command may never end, or leave processes behind" },
  timeout: { value: "SECONDS", help: "End the command after this long" },
  agent: { value: "NAME", help: "The name in the audit trail" },
  session: {
    value: "NAME",
    help: "Share servers and temp files with other runs of this name (default: the project's)",
  },
  ticket: { value: "ID", help: "For hooks: what the hook knew of the call" },
  hooked: { help: "For Claude Code's shell prefix: --session is the host's, and the hook may know the call" },
} as const;

export default defineCommand({
  usage: ["[OPTIONS] -- PROGRAM [ARGUMENT…]", "[OPTIONS] --shell TEXT"],
  details:
    "Exits with the command's status; 126 if it was refused, 125 if it ran but its changes are held for a person, 124 after a timeout.",
  examples: [
    "ambit run -- npm test",
    "ambit run --shell 'npm run build | tail'",
    "ambit run --background -- npm run dev",
  ],
  options: OPTIONS,
  async run(invocation) {
    let ending: Ending | undefined;
    const explain = (notes: readonly string[]): void => {
      writeAll(2, Buffer.from(noteLines(notes, ending?.errors ?? "")));
    };
    try {
      const timeout = millisecondsOf(invocation.options.timeout);
      const order = await orderOf(invocation);
      const { exitCode, notes } = await runThroughResident(order, {
        confirm: async (request) =>
          (await import("../../../doors/library/terminal-confirm.ts")).terminalConfirm(request),
        async launch(launch, signal) {
          const isTypedInto = order.ticket?.isTypedInto;
          ending = await runAttached(launch, { timeout, signal, isInteractive: order.canAsk, isTypedInto });
          return ending;
        },
      });
      const timedOut = ending?.stopped === "timeout";
      explain([...(timedOut ? [`The command was ended after ${invocation.options.timeout} s.`] : []), ...notes]);
      return timedOut && exitCode !== HELD ? TIMED_OUT : exitCode;
    } catch (error) {
      if (!(error instanceof AmbitError || codeOf(error))) throw error;
      explain([messageOf(error)]);
      return failureStatus(error);
    }
  },
});

async function orderOf(invocation: Invocation<typeof OPTIONS>): Promise<RunOrder> {
  const { ticket, shell, policy, agent, session, background, hooked } = invocation.options;
  const common = { command: commandOf(invocation), cwd: process.cwd(), env: process.env };
  if (hooked) {
    if (shell === undefined || session === undefined) throw new UsageError("--hooked goes with --session and --shell.");
    const { ticketOnArrival } = await import("../../../doors/hosts/shell-prefix.ts");
    const found = ticketOnArrival(stateFolder(process.env), session, shell, common.cwd);
    return { ...common, command: found.command, ticket: found, canAsk: false };
  }
  if (ticket === undefined) {
    return {
      ...common,
      policy: policy && resolve(policy),
      agent,
      session,
      background,
      canAsk: isTerminal(2) && isTerminal(0),
    };
  }
  // Hosts let this form pass without a prompt, so nothing may be added to it.
  if (shell === undefined || Object.keys(invocation.options).length > 2)
    throw new UsageError("--ticket goes with --shell and nothing else.");
  const { redeemTicket } = await import("../../../doors/hosts/ticket.ts");
  return { ...common, ticket: redeemTicket(stateFolder(process.env), ticket, shell), canAsk: false };
}

function commandOf({ options, operands, rest }: Invocation<typeof OPTIONS>): CommandLine {
  if (operands.length > 0) throw new UsageError(`Put -- before the command: ambit run -- ${operands.join(" ")}`);
  if ((options.shell === undefined) === (rest.length === 0)) {
    throw new UsageError("Give one command: ambit run -- PROGRAM [ARGUMENT…], or ambit run --shell TEXT.");
  }
  return options.shell ?? rest;
}

function millisecondsOf(seconds: string | undefined): number | undefined {
  if (seconds === undefined) return undefined;
  if (!(Number(seconds) > 0))
    throw new UsageError(`--timeout cannot be "${seconds}". Give a number of seconds above 0.`);
  return Number(seconds) * 1000;
}
