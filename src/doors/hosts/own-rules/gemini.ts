import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Verdict } from "../../../core/model/decision.ts";
import { AmbitError, messageOf } from "../../../core/model/errors.ts";
import { type Fields, isFields } from "../../../core/model/fields.ts";
import { pathsIn } from "../../../core/os/entries.ts";
import { textsIn, valueAt } from "../fields.ts";
import { hostFolder } from "../folders.ts";
import type { Caller } from "../host.ts";
import { readSettings } from "../settings.ts";
import { parseEntry } from "./entry.ts";
import { matchesWildcards, type OwnRule, wildcardRule } from "./rule.ts";

/** The file in which `ambit init` approves rewritten commands. It holds no rule of the user's. */
export const GEMINI_APPROVALS = "ambit.toml";

const SYSTEM = process.platform === "darwin" ? "/Library/Application Support/GeminiCli" : "/etc/gemini-cli";
const SHELL_TOOLS = ["run_shell_command", "ShellTool"];
const VERDICTS: Readonly<Record<string, Verdict>> = { allow: "allow", ask_user: "ask", deny: "deny" };

/** The rules about commands: the administrator's policies, `tools.exclude`, then the user's policies. */
export async function geminiRules({ cwd, env }: Caller): Promise<OwnRule[]> {
  const user = hostFolder("gemini", env);
  const excluded: OwnRule[] = [];
  for (const file of [SYSTEM, user, join(cwd, ".gemini")].map((folder) => join(folder, "settings.json"))) {
    for (const entry of textsIn(valueAt(await readSettings(file), "tools", "exclude"))) {
      const { kind, detail = "*" } = parseEntry(entry);
      if (SHELL_TOOLS.includes(kind))
        excluded.push(wildcardRule("deny", "spawn", `${detail} *`, `${entry} in ${file}`));
    }
  }
  return [...(await policyRules(SYSTEM)), ...excluded, ...(await policyRules(user))];
}

async function policyRules(folder: string): Promise<OwnRule[]> {
  const found: { file: string; rule: Fields }[] = [];
  for (const file of pathsIn(join(folder, "policies"), ".toml")) {
    if (basename(file) === GEMINI_APPROVALS) continue;
    const { parse } = await import("smol-toml");
    try {
      const rules = [parse(readFileSync(file, "utf8")).rule].flat() as unknown[];
      found.push(...rules.filter(isFields).map((rule) => ({ file, rule })));
    } catch (error) {
      throw new AmbitError(`${file} cannot be read: ${messageOf(error)}`);
    }
  }
  return found
    .filter(({ rule }) => isAboutCommands(rule))
    .sort((a, b) => Number(b.rule.priority ?? 0) - Number(a.rule.priority ?? 0))
    .map(({ file, rule }) => ({
      verdict: VERDICTS[String(rule.decision)] ?? "deny",
      about: "spawn",
      name: `a rule in ${file}`,
      matches: (command) => matchesCommand(rule, command),
    }));
}

/** A hook is not told the mode. So a rule that allows only sometimes is left out, and one that refuses holds. */
function isAboutCommands({ toolName, mcpName, modes, subagent, interactive, decision }: Fields): boolean {
  const namesShell = textsIn(toolName).some((name) => SHELL_TOOLS.some((tool) => matchesWildcards(name, tool)));
  const isConditional = [modes, subagent, interactive].some((condition) => condition !== undefined);
  return namesShell && mcpName === undefined && String(modes) !== "plan" && !(decision === "allow" && isConditional);
}

function matchesCommand({ commandPrefix, commandRegex, argsPattern }: Fields, command: string): boolean {
  if (commandPrefix) return textsIn(commandPrefix).some((prefix) => matchesWildcards(`${prefix} *`, command));
  const pattern = commandRegex ? `"command":"${commandRegex}` : String(argsPattern ?? "");
  return new RegExp(pattern).test(`{\0"command":${JSON.stringify(command)}\0}`);
}
