import type { Fields } from "../../../core/model/fields.ts";
import { optionalText, requiredFields, requiredText } from "../fields.ts";
import type { Answer, ToolUse } from "../host.ts";

/** The input that Claude Code sends, which most other hosts have taken up. */
export function readClaudeStyle(payload: Fields): ToolUse {
  return {
    tool: requiredText(payload, "tool_name"),
    input: requiredFields(payload, "tool_input"),
    cwd: optionalText(payload, "cwd"),
    session: optionalText(payload, "session_id"),
  };
}

export function replyClaudeStyle({ verdict, reason, input, notice }: Answer): object | undefined {
  if (verdict === "pass" && !input) return undefined;
  const decision = verdict === "pass" ? {} : { permissionDecision: verdict, permissionDecisionReason: reason };
  const output = { hookEventName: "PreToolUse", ...decision, updatedInput: input, additionalContext: notice };
  return { hookSpecificOutput: output };
}
