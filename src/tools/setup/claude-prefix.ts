import { join } from "node:path";
import { valueAt } from "../../doors/hosts/fields.ts";
import { hookFile, hostFolder } from "../../doors/hosts/folders.ts";
import { readSettings } from "../../doors/hosts/settings.ts";
import { isOwnPrefix, PREFIX_NAME, PREFIX_VARIABLE, prefixScript } from "../../doors/hosts/shell-prefix.ts";
import { editJsonc, readJsonc } from "../../doors/settings/jsonc.ts";
import { widestHolding } from "./json-hooks.ts";
import type { EditPlan } from "./plan.ts";
import type { Site } from "./setup.ts";

const KEY = ["env", PREFIX_VARIABLE];

/** Not among Ambit's own files: Claude Code could run nothing once an upgrade had moved it. */
const scriptFile = ({ env }: Site): string => join(hostFolder("claude-code", env), "hooks", PREFIX_NAME);

/** The script finds a prefix of Claude Code's environment in `/proc`, and runs commands through it. */
export const CHAINS_PREFIX = process.platform === "linux";

export async function hasPrefix({ env }: Site): Promise<boolean> {
  return isOwnPrefix(valueAt(await readSettings(hookFile("claude-code", env)), ...KEY));
}

/** There is room for one prefix, so a person's own stays, and the hook then rewrites commands. */
export function installPrefix(plan: EditPlan, site: Site): void {
  const file = hookFile("claude-code", site.env);
  const script = scriptFile(site);
  const present = valueAt(readJsonc(plan.read(file), file), ...KEY);
  const isTaken = [present, !CHAINS_PREFIX && site.env[PREFIX_VARIABLE]].some(
    (prefix) => prefix && !isOwnPrefix(prefix),
  );
  // Claude Code takes what follows " -" for options.
  if (isTaken || script.includes(" -")) {
    removePrefix(plan, site);
    return;
  }
  plan.write("claude-code", script, prefixScript(site.launcher, site.env));
  if (present !== script) plan.write("claude-code", file, editJsonc(plan.read(file), KEY, script));
}

export function removePrefix(plan: EditPlan, site: Site): void {
  const file = hookFile("claude-code", site.env);
  const settings = readJsonc(plan.read(file), file);
  if (isOwnPrefix(valueAt(settings, ...KEY)))
    plan.write("claude-code", file, editJsonc(plan.read(file), widestHolding(settings, KEY), undefined));
  plan.write("claude-code", scriptFile(site), undefined);
}
