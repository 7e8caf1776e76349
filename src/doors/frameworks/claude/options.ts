// What Ambit reads from the SDK's options, and adds to its environment.
import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import type { Pipeline } from "../../../core/gate/pipeline.ts";
import { type Environment, stateFolder } from "../../../core/os/places.ts";
import { fileKey } from "../../../core/state/file-key.ts";
import { replaceFile } from "../../../core/state/json-file.ts";
import { PREFIX_SCRIPTS } from "../../../core/state/layout.ts";
import { machineHasSandbox } from "../../hosts/delivery.ts";
import { textsIn, valueAt } from "../../hosts/fields.ts";
import type { Caller } from "../../hosts/host.ts";
import { sourcesOf } from "../../hosts/own-rules/claude-code.ts";
import type { Launcher } from "../../hosts/rewrite.ts";
import {
  APPLICATION_VARIABLE,
  catchCommands,
  isOwnPrefix,
  PREFIX_NAME,
  PREFIX_VARIABLE,
  prefixScript,
} from "../../hosts/shell-prefix.ts";
import { readText } from "../../settings/settings-file.ts";

/** The part of the SDK's `Options` that matters here. The SDK's licence keeps it out of Ambit's dependencies. */
export interface QueryOptions {
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly allowedTools?: readonly string[];
  readonly disallowedTools?: readonly string[];
  readonly permissionPromptToolName?: string;
  readonly settingSources?: readonly string[];
  readonly settings?: unknown;
  readonly hooks?: { readonly [Event in "PreToolUse" | "PostToolUse" | "PostToolBatch"]?: readonly unknown[] };
  readonly canUseTool?: (tool: string, input: never, context: never) => Promise<unknown>;
}

/** With the shell prefix, a command is confined even if another hook's rewrite wins. A prefix that is there stays. */
export function withPrefix(env: Environment, launcher: Launcher, pipeline: Pipeline): Environment {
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
export async function keepsPrefix(env: Environment, caller: Caller, words: readonly string[]): Promise<boolean> {
  const inSettings = (await sourcesOf(caller, words)).map(({ settings }) => valueAt(settings, "env", PREFIX_VARIABLE));
  return textsIn([env[PREFIX_VARIABLE], ...inSettings]).every(
    (prefix) => isOwnPrefix(prefix) && readText(prefix)?.includes(stateFolder(caller.env)),
  );
}

/** The words in which the SDK hands these options to Claude Code. */
export function asArguments(options: QueryOptions): string[] {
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
