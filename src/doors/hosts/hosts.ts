import { claudeCode } from "./adapters/claude-code.ts";
import { codex } from "./adapters/codex.ts";
import { copilot } from "./adapters/copilot.ts";
import { cursor } from "./adapters/cursor.ts";
import { gemini } from "./adapters/gemini.ts";
import { openCode } from "./adapters/opencode.ts";
import { qwen } from "./adapters/qwen.ts";
import type { Host, HostName } from "./host.ts";

export const HOSTS: Readonly<Record<HostName, Host>> = {
  "claude-code": claudeCode,
  codex,
  gemini,
  copilot,
  cursor,
  qwen,
  opencode: openCode,
};
