import { existsSync, readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type { Verdict } from "../../../core/model/decision.ts";
import { AmbitError, messageOf } from "../../../core/model/errors.ts";
import { type Fields, isFields } from "../../../core/model/fields.ts";
import { pathsIn, reachableTarget } from "../../../core/os/entries.ts";
import { homeFolder } from "../../../core/os/places.ts";
import { textsIn, valueAt } from "../fields.ts";
import { hostFolder } from "../folders.ts";
import type { Caller } from "../host.ts";
import { hostProcess, optionValues } from "../host-process.ts";
import { readSettings } from "../settings.ts";
import { fromHome } from "../tools/spellings.ts";
import { entriesIn, parseEntry } from "./entry.ts";
import { matchesWildcards, type OwnRule, wildcardRule } from "./rule.ts";

/** The file in which `ambit init` approves rewritten commands. It holds no rule of the user's. */
export const GEMINI_APPROVALS = "ambit.toml";

const SYSTEM = process.platform === "darwin" ? "/Library/Application Support/GeminiCli" : "/etc/gemini-cli";
const SHELL_TOOLS = ["run_shell_command", "ShellTool"];
const VERDICTS: Readonly<Record<string, Verdict>> = { allow: "allow", ask_user: "ask", deny: "deny" };

const EDITING_TOOLS = ["write_file", "replace"];

/** The weakest first. */
export function geminiSettingsFiles({ cwd, env }: Pick<Caller, "cwd" | "env">): string[] {
  return [
    env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || join(SYSTEM, "system-defaults.json"),
    ...new Set([hostFolder("gemini", env), join(cwd, ".gemini")].map((folder) => join(folder, "settings.json"))),
    env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || join(SYSTEM, "settings.json"),
  ];
}

/** The rules about commands: the administrator's policies, `tools.exclude`, the user's policies, then the rest. */
export async function geminiRules(caller: Caller): Promise<OwnRule[]> {
  const { cwd, env, pid } = caller;
  const words = hostProcess(pid)?.words ?? [];
  const excluded: OwnRule[] = [];
  const all: Fields[] = [];
  for (const file of geminiSettingsFiles(caller)) {
    const settings = await readSettings(file);
    all.push(settings);
    for (const entry of textsIn(valueAt(settings, "tools", "exclude"))) {
      const { kind, detail = "*" } = parseEntry(entry);
      if (SHELL_TOOLS.includes(kind))
        excluded.push(wildcardRule("deny", "spawn", `${detail} *`, `${entry} in ${file}`));
    }
  }
  const named = (option: string, key: string): string[] => {
    const given = optionValues(words, option).flatMap((value) => value.split(","));
    return (given.length > 0 ? given : all.flatMap((settings) => textsIn(settings[key])))
      .map((path) => resolve(cwd, fromHome(path.trim(), homeFolder(env))))
      .flatMap((path) => (reachableTarget(path)?.isDirectory() ? pathsIn(path, ".toml") : path))
      .filter((path) => path.endsWith(".toml") && existsSync(path));
  };
  const policiesIn = (folder: string): string[] => pathsIn(join(folder, "policies"), ".toml");
  const user = hostFolder("gemini", env);
  const system = policiesIn(SYSTEM);
  const chosen = named("--policy", "policyPaths");
  const lesser = [join(cwd, ".gemini"), ...pathsIn(join(user, "extensions"))].flatMap(policiesIn);
  return [
    ...unlistedTools(words),
    ...(await policyRules(system.length > 0 ? system : named("--admin-policy", "adminPolicyPaths"))),
    ...excluded,
    ...(await policyRules(chosen.length > 0 ? chosen : policiesIn(user))),
    ...(await policyRules(lesser)).filter(({ verdict }) => verdict !== "allow"),
  ];
}

/** With nobody to ask, Gemini refuses what `--allowed-tools` does not name, but for the approvals of `ambit init`. */
function unlistedTools(words: readonly string[]): OwnRule[] {
  const listed = optionValues(words, "--allowed-tools").flatMap(entriesIn);
  const [mode] = words.some((word) => /^(-y|--yolo)$/.test(word)) ? ["yolo"] : optionValues(words, "--approval-mode");
  if (listed.length === 0 || mode === "yolo" || optionValues(words, "-p", "--prompt").length === 0) return [];
  const isListed = (names: readonly string[]): boolean =>
    listed.some((entry) => names.includes(parseEntry(entry).kind));
  return [SHELL_TOOLS, ...(mode === "auto_edit" ? [] : EDITING_TOOLS.map((tool) => [tool]))]
    .filter((names) => !isListed(names))
    .map(([tool = ""]) => wildcardRule("deny", "tool", tool, "--allowed-tools"));
}

async function policyRules(files: readonly string[]): Promise<OwnRule[]> {
  const found: { file: string; rule: Fields }[] = [];
  for (const file of files) {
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
