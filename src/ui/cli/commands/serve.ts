import { UsageError } from "../../../core/model/errors.ts";
import { printable } from "../../../core/model/text.ts";
import { createGuard, pipelineOf } from "../../../doors/library/guard.ts";
import { serve } from "../../../doors/serve/server.ts";
import { printError, printJson } from "../../render/terminal.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  usage: ["[--agent NAME] [--session NAME]"],
  details:
    "Speaks JSON-RPC on standard input and output, one message a line, until the input ends.\nMethods: check, admit, finish, approvals, answer.",
  examples: ["ambit serve --policy ambit.yaml --agent support"],
  options: {
    agent: { value: "NAME", help: "The agent's name in records (default: agent)" },
    session: { value: "NAME", help: "Share earlier calls with all that name this session (default: a new one)" },
  },
  async run({ options: { policy, agent, session }, operands, rest }) {
    if (operands.length + rest.length > 0) throw new UsageError("ambit serve takes its requests on standard input.");
    // The caller runs its commands itself, so none may pass on the strength of a sandbox.
    const guard = await createGuard({ policy, agent, session, sandbox: false });
    for (const notice of pipelineOf(guard).policy.notices) printError(`ambit: ${printable(notice)}`);
    try {
      await serve(guard, process.stdin, printJson);
    } finally {
      await guard.close();
    }
    return 0;
  },
});
