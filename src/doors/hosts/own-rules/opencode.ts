import { join } from "node:path";
import { VERDICTS } from "../../../core/model/decision.ts";
import { type Fields, isFields } from "../../../core/model/fields.ts";
import { valueAt } from "../fields.ts";
import { hostFolder } from "../folders.ts";
import type { Caller } from "../host.ts";
import { parseSettings, readSettings } from "../settings.ts";
import { type OwnRule, wildcardRule } from "./rule.ts";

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

/** `permission.bash`, in which the last pattern that matches wins. */
export async function openCodeRules(caller: Caller): Promise<OwnRule[]> {
  const rules = (await openCodeSettings(caller)).flatMap(([file, settings]) => {
    const bash = valueAt(settings, "permission", "bash");
    return Object.entries(isFields(bash) ? bash : { "*": bash }).flatMap(([pattern, action]) => {
      const verdict = VERDICTS.find((each) => each === action);
      return verdict ? wildcardRule(verdict, "spawn", pattern.replaceAll("?", "*"), `"${pattern}" in ${file}`) : [];
    });
  });
  return rules.reverse();
}
