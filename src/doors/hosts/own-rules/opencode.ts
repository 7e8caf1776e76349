import { join } from "node:path";
import { VERDICTS } from "../../../core/model/decision.ts";
import { type Fields, isFields } from "../../../core/model/fields.ts";
import { hostFolder } from "../folders.ts";
import type { Caller } from "../host.ts";
import { parseSettings, readSettings } from "../settings.ts";
import { matchesWildcards, type OwnRule, wildcardRule } from "./rule.ts";

/** Each of OpenCode's configurations with its name, the weakest first. */
export async function openCodeSettings({ cwd, project, env }: Caller): Promise<[string, Fields][]> {
  const folders = new Set([hostFolder("opencode", env), project, cwd, join(project, ".opencode")]);
  const files = [...folders].flatMap((folder) => [join(folder, "opencode.json"), join(folder, "opencode.jsonc")]);
  if (env.OPENCODE_CONFIG) files.splice(2, 0, env.OPENCODE_CONFIG);
  const settings: [string, Fields][] = [];
  for (const file of files) settings.push([file, await readSettings(file)]);
  const inline = "OPENCODE_CONFIG_CONTENT";
  return [...settings, [inline, await parseSettings(env[inline], inline)]];
}

/**
 * The permissions for `bash`, in which the last pattern that matches wins. The plugin sends those in force, the
 * agent's own too. One that an earlier release wrote does not, so the files are read then.
 */
export async function openCodeRules(caller: Caller, { permissions }: Fields): Promise<OwnRule[]> {
  const sources: [string, unknown][] = Array.isArray(permissions)
    ? permissions.map((permission) => ["its permissions", permission])
    : (await openCodeSettings(caller)).map(([file, { permission }]) => [file, permission]);
  const rules = sources.flatMap(([source, permission]) =>
    byPattern(permission)
      .filter(([tool]) => matchesWildcards(tool, "bash"))
      .flatMap(([, patterns]) => byPattern(patterns))
      .flatMap(([pattern, action]) => {
        const verdict = VERDICTS.find((each) => each === action);
        return verdict ? wildcardRule(verdict, "spawn", pattern.replaceAll("?", "*"), `"${pattern}" in ${source}`) : [];
      }),
  );
  return rules.reverse();
}

function byPattern(value: unknown): [string, unknown][] {
  return Object.entries(isFields(value) ? value : { "*": value });
}
