import type { Call } from "../../core/model/call.ts";
import type { Fields } from "../../core/model/fields.ts";
import type { Environment } from "../../core/os/places.ts";
import type { ShellStateScope } from "../../core/sandbox/shell-state.ts";
import type { TranscriptPlace } from "./adapters/claude-transcript.ts";
import type { OwnRule } from "./own-rules/rule.ts";

export const HOST_NAMES = ["claude-code", "codex", "gemini", "copilot", "cursor", "qwen", "opencode"] as const;
export type HostName = (typeof HOST_NAMES)[number];

/** One call of a tool, as a host reports it before it acts. */
export interface ToolUse {
  readonly tool: string;
  readonly input: Fields;
  readonly cwd: string | undefined;
  readonly session: string | undefined;
  /** Set where the host says which MCP server has the tool. `tool` is then that server's name for it. */
  readonly server?: string | undefined;
}

/** Who makes a hook call, and from where. */
export interface Caller {
  readonly cwd: string;
  readonly project: string;
  readonly env: Environment;
  /** The process that the host started for this call. */
  readonly pid: number;
}

/** A tool call in the pipeline's terms. */
export interface Action {
  readonly call: Call;
  /** Arguments to put in place of the model's, so that the host acts on just what was decided. */
  readonly pinned?: Fields;
  /** For a search: the arguments with which it passes over the entries that these globs name. */
  readonly excluding?: (names: readonly string[]) => Fields;
  readonly background?: boolean;
  /** The tool only plans, talks or delegates. Whether it prompts stays with the host. */
  readonly isQuiet?: boolean;
  /** The MCP server that the call goes to. */
  readonly server?: string;
}

export interface ToolContext {
  readonly tool: string;
  readonly cwd: string;
  readonly project: string;
  readonly env: Environment;
  /** Every absolute path that the host might take an argument for. */
  paths(written: string): string[];
}

/** `undefined` if the call is to be decided as a `tool`, by its name. */
export type ToolReader = (input: Fields, context: ToolContext) => Action | undefined;

export interface Answer {
  /** `allow` also spares the host's own prompt. `pass` leaves the call to the host's own checks. */
  readonly verdict: "allow" | "pass" | "ask" | "deny";
  readonly reason: string;
  /** All of the tool's arguments, if any changed. */
  readonly input?: Fields | undefined;
  /** For the person and the agent, about an earlier call. */
  readonly notice?: string | undefined;
}

/** All that differs between hosts when a hook is called. */
export interface Host {
  readonly name: HostName;
  readonly title: string;
  /** The events that come before a tool acts. */
  readonly events: readonly string[];
  /** For a payload that is read and answered in another way: the host as it then behaves. */
  variantFor?(payload: Fields): Host | undefined;
  read(payload: Fields): ToolUse;
  /** `undefined` prints nothing. */
  reply(answer: Answer): object | undefined;
  readonly tools: Readonly<Record<string, ToolReader | ((input: Fields, context: ToolContext) => Promise<Action>)>>;
  /** The server and tool in the name that the host gives an MCP tool. */
  mcpName?(name: string, caller: Caller): Promise<McpName | undefined> | McpName | undefined;
  /** The ways in which the host rewrites a path before use, in order. */
  readonly respells?: readonly Respelling[];
  /** Whether `ask` reaches a person. Otherwise questions go to the approval queue. */
  prompts(payload: Fields): boolean;
  /** Present if the host can run a rewritten command. */
  readonly rewriting?: {
    readonly keeps: ShellStateScope;
    /** The host does not always say where a command will run, so the command must be decided again there. */
    readonly hidesFolder?: boolean;
    /** The model can type into a command's terminal. */
    readonly isTypedInto?: boolean;
    /** Nothing can replace the rewritten command, so one that does not arrive was stopped by the host. */
    readonly isFinal?: boolean;
  };
  /** Where the host will write what became of a call. */
  transcript?(payload: Fields): TranscriptPlace | undefined;
  /** Whether a call starts work that Ambit would not see. It then needs a `tool` rule or a yes. */
  startsUnseenWork?(use: ToolUse, payload: Fields, caller: Caller, catchesCommands: boolean): Promise<boolean>;
  /** Whether the person has put the host in a read-only mode. */
  isReadOnly?(payload: Fields, hookPid: number, env: Environment): boolean;
  /** Where the session began, for a host whose model can change the folder of a call. */
  startFolder?(payload: Fields, hook: Pick<Caller, "pid" | "env">): string | undefined;
  /** The folders in which the host has the model keep plans, memories and long outputs, or read skills. */
  notes?(payload: Fields, env: Environment): (string | { readonly readOnly: string })[];
  /** The rules in the host's own settings, highest priority first. `undefined` if they cannot be known. */
  ownRules?(caller: Caller, payload: Fields): Promise<OwnRule[] | undefined>;
}

export interface McpName {
  readonly server: string;
  readonly tool: string;
}

export type Respelling = (path: string, home: string) => string;
