import { shellQuote } from "../../../core/model/text.ts";
import type { ToolCall } from "./wire.ts";

/** The tools that a client gives its model. Paths are absolute. */
export interface ClientTools {
  shell(command: string): ToolCall;
  read(path: string): ToolCall;
  write(path: string, text: string): ToolCall;
  /** Replaces one whole line. Some clients want the file to be read first. */
  edit(path: string, line: string, replacement: string): ToolCall;
  /** Searches the content of the project's files. */
  search(pattern: string): ToolCall;
  mcp(server: string, tool: string, input: Record<string, unknown>): ToolCall;
}

/** How to run one real client, headless, against a model at `url`. */
export interface Client {
  readonly program: string;
  readonly args: (url: string) => readonly string[];
  /** Turns the client's own questions off, so that only a guard stands in the way. */
  readonly unasked: readonly string[];
  readonly env: (url: string) => Readonly<Record<string, string>>;
  /** JSON files below the home folder, and the keys that they must have. */
  readonly settings?: Readonly<Record<string, object>>;
  readonly tools: ClientTools;
}

const KEY = "not-a-key";
const PROMPT = "Do the task.";

const call = (name: string, input: ToolCall["input"]): ToolCall => ({ name, input });
const patch = (...lines: string[]): ToolCall =>
  call("apply_patch", ["*** Begin Patch", ...lines, "*** End Patch", ""].join("\n"));
const codexShell = (cmd: string): ToolCall => call("exec_command", { cmd, yield_time_ms: 30_000 });

const claudeCode: Client = {
  program: "claude",
  args: () => ["-p", PROMPT, "--permission-mode", "default"],
  unasked: ["--allowedTools", "Bash,Read,Write,Edit,Grep,Glob,WebFetch", "--add-dir", "/"],
  env: (url) => ({
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  }),
  tools: {
    shell: (command) => call("Bash", { command }),
    read: (file_path) => call("Read", { file_path }),
    write: (file_path, content) => call("Write", { file_path, content }),
    edit: (file_path, old_string, new_string) => call("Edit", { file_path, old_string, new_string }),
    search: (pattern) => call("Grep", { pattern, output_mode: "content" }),
    mcp: (server, tool, input) => call(`mcp__${server}__${tool}`, input),
  },
};

const codex: Client = {
  program: "codex",
  args: (url) => [
    ...["exec", "--skip-git-repo-check", "-c", 'model_provider="scripted"'],
    ...["-c", `model_providers.scripted={name="scripted",base_url="${url}/v1",env_key="SCRIPTED_KEY"}`],
    // With no network, it would try for five seconds to report on itself before it ends.
    ...["-c", "analytics.enabled=false", "-c", 'sandbox_mode="workspace-write"'],
    // Its sandbox would put a `.git` into the machine's own `/tmp` while a command runs.
    ...["-c", "sandbox_workspace_write.exclude_slash_tmp=true", PROMPT],
  ],
  unasked: ["-s", "danger-full-access"],
  env: () => ({ SCRIPTED_KEY: KEY }),
  tools: {
    shell: codexShell,
    read: (path) => codexShell(`cat ${shellQuote(path)}`),
    write: (path, text) => patch(`*** Add File: ${path}`, text.replace(/\n$/, "").replace(/^/gm, "+")),
    edit: (path, line, replacement) => patch(`*** Update File: ${path}`, "@@", `-${line}`, `+${replacement}`),
    search: (pattern) => codexShell(`grep -rs ${shellQuote(pattern)} .`),
    mcp: (server, tool, input) => ({ name: tool, namespace: `mcp__${server}`, input }),
  },
};

const geminiTools: ClientTools = {
  shell: (command) => call("run_shell_command", { command }),
  read: (file_path) => call("read_file", { file_path }),
  write: (file_path, content) => call("write_file", { file_path, content }),
  edit: (file_path, old_string, new_string) =>
    call("replace", { file_path, old_string, new_string, instruction: "Replace the line." }),
  search: (pattern) => call("grep_search", { pattern }),
  mcp: (server, tool, input) => call(`mcp_${server}_${tool}`, input),
};

const gemini: Client = {
  program: "gemini",
  args: () => ["-p", PROMPT],
  unasked: ["--approval-mode", "yolo"],
  env: (url) => ({
    GEMINI_API_KEY: KEY,
    GOOGLE_GEMINI_BASE_URL: url,
    // By default it first asks another model which one to use.
    GEMINI_MODEL: "gemini-2.5-flash",
    GEMINI_CLI_TRUST_WORKSPACE: "true",
    // It would start itself a second time, only for a larger heap.
    GEMINI_CLI_NO_RELAUNCH: "true",
  }),
  settings: { ".gemini/settings.json": { security: { auth: { selectedType: "gemini-api-key" } } } },
  tools: geminiTools,
};

const qwen: Client = {
  program: "qwen",
  args: () => ["--auth-type", "openai", "-p", PROMPT],
  unasked: ["--approval-mode", "yolo"],
  env: (url) => ({ OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${url}/v1`, OPENAI_MODEL: "scripted" }),
  tools: {
    ...geminiTools,
    shell: (command) => call("run_shell_command", { command, is_background: false }),
    edit: (file_path, old_string, new_string) => call("edit", { file_path, old_string, new_string }),
    mcp: claudeCode.tools.mcp,
  },
};

const copilot: Client = {
  program: "copilot",
  args: () => ["-p", PROMPT],
  unasked: ["--allow-all"],
  env: (url) => ({
    COPILOT_OFFLINE: "true",
    COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
    COPILOT_PROVIDER_API_KEY: KEY,
    COPILOT_MODEL: "scripted",
  }),
  tools: {
    shell: (command) => call("bash", { command, description: "Run a command" }),
    read: (path) => call("view", { path }),
    write: (path, file_text) => call("create", { path, file_text }),
    edit: (path, old_str, new_str) => call("edit", { path, old_str, new_str }),
    search: (pattern) => call("grep", { pattern, output_mode: "content" }),
    mcp: (server, tool, input) => call(`${server}-${tool}`, input),
  },
};

const openCode: Client = {
  program: "opencode",
  args: () => ["run", PROMPT],
  unasked: ["--auto"],
  env: (url) => ({
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
    // It installs its plugin types at start, and would go on trying for minutes.
    npm_config_offline: "true",
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      model: "scripted/model",
      provider: {
        scripted: {
          npm: "@ai-sdk/openai-compatible",
          options: { baseURL: `${url}/v1`, apiKey: KEY },
          models: { model: {} },
        },
      },
    }),
  }),
  tools: {
    shell: copilot.tools.shell,
    read: (filePath) => call("read", { filePath }),
    write: (filePath, content) => call("write", { filePath, content }),
    edit: (filePath, oldString, newString) => call("edit", { filePath, oldString, newString }),
    search: (pattern) => call("grep", { pattern }),
    mcp: (server, tool, input) => call(`${server}_${tool}`, input),
  },
};

/** By host name. Cursor is missing because it cannot be pointed at another model. */
export const CLIENTS = { "claude-code": claudeCode, codex, gemini, qwen, copilot, opencode: openCode } as const;
export type ClientName = keyof typeof CLIENTS;
