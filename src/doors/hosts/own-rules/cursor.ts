import { resolve } from "node:path";
import { escapeGlob } from "../../../core/policy/glob.ts";
import { textsIn, valueAt } from "../fields.ts";
import { hostFolder } from "../folders.ts";
import type { Caller } from "../host.ts";
import { readSettings } from "../settings.ts";
import { parseEntry } from "./entry.ts";
import { type OwnRule, pathRule, wildcardRule } from "./rule.ts";

/** Cursor wants a yes or a no from every hook, and does not say that its own denials outlast a yes. */
export async function cursorRules({ project, env }: Caller): Promise<OwnRule[]> {
  const rules: OwnRule[] = [];
  for (const file of [`${hostFolder("cursor", env)}/cli-config.json`, `${project}/.cursor/cli.json`]) {
    for (const entry of textsIn(valueAt(await readSettings(file), "permissions", "deny"))) {
      const { kind, detail = "*" } = parseEntry(entry);
      const name = `${entry} in ${file}`;
      const pattern = (): string => resolve(escapeGlob(project), detail);
      if (kind === "Shell") rules.push(wildcardRule("deny", "spawn", `${detail.replace(":", " ")} *`, name));
      if (kind === "WebFetch") rules.push(wildcardRule("deny", "network", `${detail}:*`, name));
      if (kind === "Read") rules.push(pathRule("deny", "read", pattern, name));
      if (kind === "Write") rules.push(pathRule("deny", "write", pattern, name));
    }
  }
  return rules;
}
