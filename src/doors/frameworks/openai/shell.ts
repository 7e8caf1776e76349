import { type ShellAction, type ShellOutputResult, type ShellTool, shellTool } from "@openai/agents";
import type { Guard } from "../../library/guard.ts";
import { COMMAND_TIMEOUT_MS } from "../catalogue.ts";
import { LONGEST_RESULT } from "../excerpt.ts";
import { refusalText, requestOf, type ToolRequest } from "../tool-calls.ts";
import { type Approvals, isWished } from "./approvals.ts";

export interface ShellOptions extends Partial<Pick<ShellTool, "name" | "onApproval" | "allowedCallers">> {
  readonly needsApproval?: boolean | ShellTool["needsApproval"];
  readonly environment?: Extract<ShellTool["environment"], { type: "local" }>;
}

const CUT = "\n[Cut short]\n";

/** The SDK's shell tool. Each command is decided, recorded and confined as by `guard.shell`. */
export function guardedShell(guard: Guard, approvals: Approvals, options: ShellOptions): ShellTool {
  const { name = "shell" } = options;
  const partsOf = (callId: string, { commands }: ShellAction): (ToolRequest & { command: string })[] =>
    commands.map((command, index) => ({
      ...requestOf(`${callId}/${index}`, name, { command }),
      plan: () => ({ op: "shell", target: command }),
      command,
    }));

  async function execute(command: string, action: ShellAction): Promise<ShellOutputResult> {
    const timeout = positive(action.timeoutMs) ?? COMMAND_TIMEOUT_MS;
    const length = positive(action.maxOutputLength) ?? LONGEST_RESULT;
    const { stdout, stderr, exitCode, timedOut } = await guard.shell(command, { timeout });
    const outcome = timedOut ? ({ type: "timeout" } as const) : ({ type: "exit", exitCode } as const);
    return { stdout: bothEnds(stdout, length), stderr: bothEnds(stderr, length), outcome };
  }

  return shellTool({
    ...options,
    needsApproval: async (context, action, callId = "") =>
      (await approvals.pause(callId, name, partsOf(callId, action))) ||
      isWished(options.needsApproval, context, action, callId),
    shell: {
      async run(action) {
        const { callId, answer } = approvals.started(action);
        const output: ShellOutputResult[] = [];
        try {
          for (const part of partsOf(callId, action))
            output.push(await approvals.calls.run(part, answer, () => execute(part.command, action)));
        } catch (error) {
          // A later command may count on the refused one, as a delete does on a backup.
          const skipped = action.commands
            .slice(output.length + 1)
            .map(() => "Not run, because an earlier command was not.");
          for (const stderr of [refusalText(error), ...skipped])
            output.push({ stdout: "", stderr, outcome: { type: "exit", exitCode: null } });
        }
        return { output, maxOutputLength: action.maxOutputLength };
      },
    },
  });
}

function positive(value: number | undefined): number | undefined {
  return value !== undefined && value > 0 ? value : undefined;
}

/** The end is kept too, because Ambit's notes on a command stand there. */
function bothEnds(text: string, length: number): string {
  if (text.length <= length) return text;
  const half = Math.max(0, length - CUT.length) >> 1;
  return text.slice(0, half) + CUT + text.slice(text.length - half);
}
