import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import type { Fields } from "../../core/model/fields.ts";
import type { Asker } from "../../core/model/question.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import { fileKey } from "../../core/state/file-key.ts";
import { replaceFile } from "../../core/state/json-file.ts";
import { PREFIX_SCRIPTS } from "../../core/state/layout.ts";
import { claudeCode } from "../hosts/adapters/claude-code.ts";
import { answerToolUse } from "../hosts/answer.ts";
import { machineHasSandbox } from "../hosts/delivery.ts";
import { textsIn, valueAt } from "../hosts/fields.ts";
import type { Answer, Caller, Host } from "../hosts/host.ts";
import { claudeCodeRules, sourcesOf } from "../hosts/own-rules/claude-code.ts";
import type { Launcher } from "../hosts/rewrite.ts";
import {
  APPLICATION_VARIABLE,
  catchCommands,
  isOwnPrefix,
  PREFIX_NAME,
  PREFIX_VARIABLE,
  prefixScript,
} from "../hosts/shell-prefix.ts";
import { type Guard, pipelineOf } from "../library/guard.ts";
import { readText } from "../settings/settings-file.ts";
import { NOT_COVERED, refusalText } from "./tool-calls.ts";

type Permission = { behavior: "allow"; updatedInput?: Fields } | { behavior: "deny"; message: string };
type CanUseTool = (tool: string, input: Fields, context: { toolUseID: string }) => Promise<Permission | null>;

/** The part of the SDK's `Options` that matters here. The SDK's licence keeps it out of Ambit's dependencies. */
export interface QueryOptions {
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly allowedTools?: readonly string[];
  readonly disallowedTools?: readonly string[];
  readonly permissionPromptToolName?: string;
  readonly settingSources?: readonly string[];
  readonly settings?: unknown;
  readonly hooks?: { readonly PreToolUse?: readonly unknown[] };
  readonly canUseTool?: (tool: string, input: never, context: never) => Promise<unknown>;
}

/** A call that has passed the hook, and may yet come to `canUseTool`. */
interface Passed {
  readonly payload: Fields;
  /** The fingerprint of the question that the hook raised, if any. */
  fingerprint?: string;
  answer?: Answer;
}

/** Most calls never come to `canUseTool`, and nothing says so. */
const MOST_REMEMBERED = 1000;

/**
 * Adds the guard to the options of the Claude Agent SDK's `query`. Every tool call is decided in a hook, whatever
 * the permission mode, and commands run confined. Questions go to your `canUseTool`; without one they are refused.
 * What `canUseTool` or `allowedTools` would have refused stays refused.
 *
 * @example query({ prompt, options: guardOptions(guard, { canUseTool }) });
 */
export function guardOptions<Options extends object>(guard: Guard, options = {} as Options & QueryOptions): Options {
  const pipeline = pipelineOf(guard);
  const askPerson = options.canUseTool as CanUseTool | undefined;
  const passed = new Map<unknown, Passed>();
  const words = asArguments(options);
  const ownRules: Host["ownRules"] = (caller, payload) =>
    claudeCodeRules({ ...caller, env: { ...caller.env, CLAUDE_CODE_ENTRYPOINT: "sdk-ts" } }, payload, words);
  const host: Host = { ...claudeCode, ownRules };
  const launcher = { node: process.execPath, stateFolder: pipeline.stateFolder };
  const env = withPrefix(options.env ?? process.env, launcher, pipeline);

  async function decide(payload: Fields, ask: Asker): Promise<Answer> {
    try {
      const use = host.read(payload);
      const caller = {
        cwd: use.cwd ?? pipeline.cwd,
        project: pipeline.policy.project,
        env: pipeline.env,
        pid: process.pid,
      };
      const inTime = <T>(work: () => T): T => work();
      const exchange = { host, payload, use, caller, pipeline, launcher, inTime, ask };
      return await answerToolUse({
        ...exchange,
        isSecondHook: false,
        prefix: (await keepsPrefix(env, caller, words)) ? "given" : undefined,
      });
    } catch (error) {
      return { verdict: "deny", reason: refusalText(error) };
    }
  }

  async function hook(payload: Fields): Promise<object> {
    const call: Passed = { payload };
    passed.set(payload.tool_use_id, call);
    if (passed.size > MOST_REMEMBERED) passed.delete(passed.keys().next().value);
    call.answer = await decide(payload, ({ fingerprint }) => {
      call.fingerprint = fingerprint;
      return askPerson ? { pending: "", proceeds: true } : { pending: "There is nobody to ask." };
    });
    return host.reply(call.answer) ?? {};
  }

  /** The person sees the model's own input, not a rewritten command, and what they let through is decided again. */
  const canUseTool: CanUseTool = async (tool, input, context) => {
    const call = passed.get(context.toolUseID);
    passed.delete(context.toolUseID);
    if (!askPerson || !call) return askPerson?.(tool, input, context) ?? null;
    const shown = call.payload.tool_input as Fields;
    const permission = await askPerson(tool, shown, context);
    if (permission?.behavior !== "allow") {
      // Deciding it once more, with the person's answer, puts the no on record.
      if (call.fingerprint) await decide(call.payload, () => false);
      return permission ?? { behavior: "deny", message: "Nobody answered." };
    }

    const wanted = permission.updatedInput ?? shown;
    const ask: Asker = ({ fingerprint }) => fingerprint === call.fingerprint || { pending: NOT_COVERED };
    const stands = !call.fingerprint && isDeepStrictEqual(wanted, shown) ? call.answer : undefined;
    const answer = stands ?? (await decide({ ...call.payload, tool_input: wanted }, ask));
    if (answer.verdict === "deny") return { behavior: "deny", message: answer.reason };
    return { ...permission, updatedInput: answer.input ?? wanted };
  };

  // Without `onFailure`, the SDK runs a call whose hook has failed.
  const PreToolUse = [...(options.hooks?.PreToolUse ?? []), { hooks: [hook], onFailure: "block" }];
  const hooks = { ...options.hooks, PreToolUse };
  return { cwd: pipeline.cwd, ...options, env, hooks, ...(askPerson && { canUseTool }) };
}

/** With the shell prefix, a command is confined even if another hook's rewrite wins. A prefix that is there stays. */
function withPrefix(env: Environment, launcher: Launcher, pipeline: Pipeline): Environment {
  if (env[PREFIX_VARIABLE] && !isOwnPrefix(env[PREFIX_VARIABLE])) return env;
  const text = prefixScript(launcher, env);
  const file = join(launcher.stateFolder, PREFIX_SCRIPTS.path, fileKey(text), PREFIX_NAME);
  if (!existsSync(file)) replaceFile(file, text);
  chmodSync(file, 0o700);
  // A prompt that names a skill runs its inline commands before any hook.
  const mark = `application-${fileKey(JSON.stringify([pipeline.session, pipeline.origin]))}`;
  if (machineHasSandbox(pipeline))
    catchCommands(pipeline, mark, { node: launcher.node, readOnly: false, grants: () => [] });
  return { ...env, [PREFIX_VARIABLE]: file, [APPLICATION_VARIABLE]: mark };
}

/** A prefix in Claude Code's settings replaces that in its environment. */
async function keepsPrefix(env: Environment, caller: Caller, words: readonly string[]): Promise<boolean> {
  const inSettings = (await sourcesOf(caller, words)).map(({ settings }) => valueAt(settings, "env", PREFIX_VARIABLE));
  return textsIn([env[PREFIX_VARIABLE], ...inSettings]).every(
    (prefix) => isOwnPrefix(prefix) && readText(prefix)?.includes(stateFolder(caller.env)),
  );
}

/** The words in which the SDK hands these options to Claude Code. */
function asArguments(options: QueryOptions): string[] {
  const {
    allowedTools,
    disallowedTools = [],
    settings,
    settingSources,
    canUseTool,
    permissionPromptToolName,
  } = options;
  return [
    ...["--input-format", "stream-json", "--disallowedTools", disallowedTools.join(",")],
    ...["--settings", typeof settings === "string" ? settings : JSON.stringify(settings ?? {})],
    ...(allowedTools ? ["--allowedTools", allowedTools.join(",")] : []),
    ...(settingSources ? [`--setting-sources=${settingSources.join(",")}`] : []),
    ...(canUseTool || permissionPromptToolName ? ["--permission-prompt-tool"] : []),
  ];
}
