import { dirname, resolve } from "node:path";
import type { Verdict } from "../../../core/model/decision.ts";
import { type Fields, isFields } from "../../../core/model/fields.ts";
import { pathsIn } from "../../../core/os/entries.ts";
import { homeFolder } from "../../../core/os/places.ts";
import { realPath } from "../../../core/os/resolve.ts";
import { escapeGlob } from "../../../core/policy/glob.ts";
import { textsIn, valueAt } from "../fields.ts";
import { hookFile, hostFolder } from "../folders.ts";
import type { Caller } from "../host.ts";
import { hostProcess, optionValues } from "../host-process.ts";
import { parseSettings, readSettings } from "../settings.ts";
import { entriesIn, parseEntry } from "./entry.ts";
import { type OwnRule, pathRule, unlistedRule, wildcardRule } from "./rule.ts";

const MANAGED = process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";

const ALLOWING = ["--allowedTools", "--allowed-tools"];

export interface Source {
  readonly file: string;
  /** Where a path with one leading slash starts. */
  readonly root: string;
  readonly settings: Fields;
}

/** `permissions.deny` and `permissions.ask` of every level of settings, and of the command line. */
export async function claudeCodeRules(
  caller: Caller,
  payload: Fields,
  words = hostProcess(caller.pid)?.words ?? [],
): Promise<OwnRule[]> {
  const sources = await sourcesOf(caller, words);
  const rules = (["deny", "ask"] as const).flatMap((verdict) =>
    sources.flatMap((source) =>
      textsIn(valueAt(source.settings, "permissions", verdict)).flatMap((entry) =>
        rulesOf(verdict, entry, source, caller),
      ),
    ),
  );
  if (!hasLastWord(payload, words, caller)) return rules;
  // Allowances in settings count only in some modes and folders, which Claude Code knows best.
  const listed = optionValues(words, ...ALLOWING)
    .flatMap(entriesIn)
    .map(parseEntry);
  return [...rules, unlistedRule(listed.flatMap(({ kind, detail = "*" }) => (kind === "Bash" ? detail : [])))];
}

/** Whether a list, a classifier or an application decides in the place of a person, whose prompts Ambit would spare. */
function hasLastWord({ permission_mode: mode }: Fields, words: readonly string[], { env }: Caller): boolean {
  const has = (...names: string[]): boolean => words.some((word) => names.includes(word.split("=", 1)[0] ?? ""));
  // An editor's extension puts its prompts to a person through the same option as an application.
  const isApplication = !env.CLAUDE_CODE_ENTRYPOINT?.startsWith("claude-");
  return (
    mode === "dontAsk" ||
    mode === "auto" ||
    optionValues(words, "--permission-prompts")[0] === "none" ||
    (isApplication && has("--permission-prompt-tool")) ||
    (isApplication && has(...ALLOWING) && has("-p", "--print", "--input-format"))
  );
}

/** The folders of the plugins that are turned on, or of the one with this name. */
export async function claudePlugins(place: Pick<Caller, "project" | "env">, name?: string): Promise<string[]> {
  const { plugins } = await readSettings(`${hostFolder("claude-code", place.env)}/plugins/installed_plugins.json`);
  if (!isFields(plugins)) return [];
  const settings = await Promise.all(claudeCodeSettingsFiles(place).map(readSettings));
  return Object.entries(plugins)
    .filter(([id]) => name === undefined || id.startsWith(`${name}@`))
    .filter(([id]) => settings.some((each) => valueAt(each, "enabledPlugins", id)))
    .flatMap(([, installs]) => [installs].flat().flatMap((install) => textsIn(valueAt(install, "installPath"))));
}

export function claudeCodeSettingsFiles({ project, env }: Pick<Caller, "project" | "env">): string[] {
  const starts = new Set([env.CLAUDE_PROJECT_DIR || project, project]);
  return [
    `${MANAGED}/managed-settings.json`,
    ...pathsIn(`${MANAGED}/managed-settings.d`, ".json"),
    ...[...starts].flatMap((start) => [`${start}/.claude/settings.local.json`, `${start}/.claude/settings.json`]),
    `${hostFolder("claude-code", env)}/settings.json`,
  ];
}

export async function sourcesOf(caller: Caller, words: readonly string[]): Promise<Source[]> {
  const root = caller.env.CLAUDE_PROJECT_DIR || caller.project;
  const sources: Source[] = [];
  const chosen = words.some((word) => word.startsWith("--setting-sources"))
    ? `managed,${optionValues(words, "--setting-sources")[0]}`
    : undefined;
  for (const file of claudeCodeSettingsFiles(caller)) {
    if (chosen?.includes(levelOf(file, caller)) === false) continue;
    const isInProject = file.startsWith(`${root}/.claude/`);
    sources.push({ file, root: isInProject ? root : dirname(file), settings: await readSettings(file) });
  }
  const deny = optionValues(words, "--disallowedTools", "--disallowed-tools").flatMap(entriesIn);
  sources.push({ file: "--disallowedTools", root, settings: { permissions: { deny } } });
  for (const given of optionValues(words, "--settings").slice(0, 1)) {
    const settings = given.startsWith("{") ? parseSettings(given, "--settings") : readSettings(resolve(root, given));
    sources.push({ file: "--settings", root, settings: await settings });
  }
  return sources;
}

function levelOf(file: string, { env }: Caller): string {
  if (file.startsWith(MANAGED)) return "managed";
  if (file === hookFile("claude-code", env)) return "user";
  return file.endsWith(".local.json") ? "local" : "project";
}

function rulesOf(verdict: Verdict, entry: string, source: Source, caller: Caller): OwnRule[] {
  const { kind, detail } = parseEntry(entry);
  const name = `${entry} in ${source.file}`;
  if (detail === undefined) {
    const patterns = kind.startsWith("mcp__") ? [kind, `${kind}__*`] : [kind];
    return patterns.map((pattern) => wildcardRule(verdict, "tool", pattern, name));
  }
  if (kind === "Bash") return [wildcardRule(verdict, "spawn", detail, name)];
  if (kind === "WebFetch") return [wildcardRule(verdict, "network", `${detail.replace(/^domain:/, "")}:*`, name)];
  if (!["Read", "Edit", "Write"].includes(kind)) return [wildcardRule(verdict, "tool", kind, name)];
  const pattern = (): string => absolutePattern(detail, source.root, caller);
  return [pathRule(verdict, kind === "Read" ? "read" : "write", pattern, name)];
}

/** As in `.gitignore`, but `//` is the root of the file system and `~/` the home folder. */
function absolutePattern(pattern: string, root: string, { project, env }: Caller): string {
  const below = (folder: string, rest: string): string => resolve(escapeGlob(realPath(folder)), rest);
  if (pattern.startsWith("//")) return resolve(pattern);
  if (pattern.startsWith("~/")) return below(homeFolder(env), pattern.slice(2));
  if (pattern.startsWith("/")) return below(root, pattern.slice(1));
  return below(env.CLAUDE_PROJECT_DIR || project, /\/./.test(pattern) ? pattern : `**/${pattern}`);
}
