// What the lines of Claude Code's and Codex's transcripts say about tool calls.
import { resolve } from "node:path";
import { type Fields, isFields } from "../../../core/model/fields.ts";
import { shellQuote } from "../../../core/model/text.ts";
import { textsIn, valueAt } from "../../../doors/hosts/fields.ts";

export interface ToolRequest {
  readonly id: unknown;
  readonly host: "claude-code" | "codex";
  /** The name and arguments as the host gives them to a hook. */
  readonly tool: string;
  readonly input: Fields;
  readonly cwd: string;
}

export interface ToolResult {
  readonly id: unknown;
  /** Neither a person, the host nor a hook refused the call. It may still have failed. */
  readonly ran: boolean;
}

export type TranscriptEvent = ToolRequest | ToolResult;

/** Matches every line that holds a result. */
export const RESULT_MARK = /"tool_result"|_call_output"/;

const CODEX_SHELLS = ["exec_command", "shell", "shell_command", "local_shell_call"];
const CODEX_REFUSAL = /\b(?:reject|approval|aborted|blocked|denied|declined|unsupported call)/i;
/** The prefix that Codex puts before the output of a command that it started. */
const CODEX_RAN = /^(?:Chunk ID|Exit code|Wall time|\{"output")/;

export function folderIn(line: Fields): string | undefined {
  return textsIn(line.cwd ?? valueAt(line, "payload", "cwd"))[0];
}

export function sessionIn(line: Fields): unknown {
  return line.type === "session_meta" ? valueAt(line, "payload", "id") : line.sessionId;
}

export function stepsIn(line: Fields, cwd: string): TranscriptEvent[] {
  if (line.type === "response_item" && isFields(line.payload)) return codexSteps(line.payload, cwd);
  const blocks = [valueAt(line, "message", "content")].flat().filter(isFields);
  return blocks.flatMap((block) => claudeSteps(block, line, cwd));
}

function claudeSteps(block: Fields, line: Fields, cwd: string): TranscriptEvent[] {
  if (block.type === "tool_use") {
    const input = isFields(block.input) ? block.input : {};
    return [{ id: block.id, host: "claude-code", tool: String(block.name), input, cwd }];
  }
  if (block.type !== "tool_result") return [];
  // Versions that note no decision word a refusal in many ways, and a command's own failure in one.
  const decision = valueAt(line, "permissionDecision", "decision");
  const ran = decision ? decision === "accept" : !block.is_error || /^Exit code \d/.test(textOf(block.content));
  return [{ id: block.tool_use_id, ran: ran && !line.toolDenialKind }];
}

function codexSteps(item: Fields, cwd: string): TranscriptEvent[] {
  const { type, call_id: id } = item;
  if (type === "function_call_output" || type === "custom_tool_call_output") {
    const output = textOf(item.output);
    return [{ id, ran: CODEX_RAN.test(output) || !CODEX_REFUSAL.test(output.slice(0, 200)) }];
  }
  if (type !== "function_call" && type !== "custom_tool_call" && type !== "local_shell_call") return [];
  const name = String(item.name ?? type);
  const given: unknown = typeof item.arguments === "string" ? JSON.parse(item.arguments) : (item.action ?? item);
  const input = isFields(given) ? given : {};
  const request = { id, host: "codex", cwd } as const;
  if (name === "apply_patch") return [{ ...request, tool: name, input: { command: input.input } }];
  // It types into a command that was decided when it started.
  if (name === "write_stdin") return [];
  if (!CODEX_SHELLS.includes(name)) {
    return [
      { ...request, tool: String(item.namespace).startsWith("mcp__") ? `${item.namespace}__${name}` : name, input },
    ];
  }
  const folder = resolve(cwd, ...textsIn(input.workdir ?? input.working_directory));
  return [{ ...request, tool: "Bash", input: { command: commandText(input.cmd ?? input.command) }, cwd: folder }];
}

function commandText(command: unknown): unknown {
  if (!Array.isArray(command)) return command;
  const [shell, option, text] = command;
  const isScript = command.length === 3 && /sh$/.test(shell) && /^-l?c$/.test(option);
  return isScript ? text : textsIn(command).map(shellQuote).join(" ");
}

function textOf(content: unknown): string {
  const [first] = [content].flat();
  return String(isFields(first) ? (first.text ?? first.content) : first);
}
