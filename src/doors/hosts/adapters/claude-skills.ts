// Claude Code runs a skill's inline commands, and attaches each `@path` in it, without calling a hook.
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Effect } from "../../../core/model/effect.ts";
import { unlessThrown } from "../../../core/model/errors.ts";
import type { Fields } from "../../../core/model/fields.ts";
import { selfAndAbove } from "../../../core/model/paths.ts";
import { pathsIn } from "../../../core/os/entries.ts";
import { readText } from "../../settings/settings-file.ts";
import { optionalText, requiredText } from "../fields.ts";
import { hostFolder } from "../folders.ts";
import type { Action, Caller, ToolContext } from "../host.ts";
import { claudePlugins } from "../own-rules/claude-code.ts";
import { doesNothing, doing } from "../tools/readers.ts";

const INLINE_COMMAND = /!`|```!/;
const MENTION = /(?<=^|[\s。、？！])@(?:"([^"]+)"|(\S+))/g;
const PLACEHOLDER = /\$(ARGUMENTS\[\d+\]|\w+)/g;
const MOST_FOLDERS = 5000;

type Place = Omit<Caller, "pid">;

/** A skill that is not found may lie anywhere. Its arguments are put into its text. */
export async function mayRunCommands(input: Fields, place: Place): Promise<boolean> {
  const files = await skillFiles(input, place);
  const texts = [...files.map(readText), optionalText(input, "args")];
  return files.length === 0 || texts.some((text) => INLINE_COMMAND.test(text ?? ""));
}

/** A read of each file that the skill's text or arguments mention. */
export async function readSkill(input: Fields, context: ToolContext): Promise<Action> {
  const args = optionalText(input, "args") ?? "";
  const texts = (await skillFiles(input, context)).flatMap((file) => filledIn(file, args, context.project));
  const names = [args, ...texts]
    .flatMap((text) => [...text.matchAll(MENTION)].map(([, quoted, bare = ""]) => quoted ?? bare))
    // A name may be followed by a range of lines, or by punctuation.
    .flatMap((name) => [name, name.replace(/#.*/, ""), /^.*\w/.exec(name)?.[0] ?? ""]);
  const reads = [...new Set(names.filter(Boolean).flatMap((name) => context.paths(name)))]
    .filter((path) => existsSync(path))
    .map((target): Effect => ({ op: "read", target }));
  return reads.length > 0 ? { ...doing(reads, input), isQuiet: true } : doesNothing(input, context);
}

/** The text as it may come out: with the arguments in their places, and with any one of them in every place. */
function filledIn(file: string, args: string, project: string): string[] {
  const folders: Record<string, string> = {
    SKILL_DIR: dirname(file),
    PROJECT_DIR: project,
    PLUGIN_ROOT: file.replace(/(.*)\/(skills|commands)\/.*/, "$1"),
  };
  const text = (readText(file) ?? "").replace(/\$\{CLAUDE_(\w+)\}/g, (all, name) => folders[name] ?? all);
  const words = (args.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(/["'\\]/g, ""));
  const inPlace = (all: string): string => (all === "$ARGUMENTS" ? args : (words[Number(/\d+/.exec(all))] ?? ""));
  return [text, text.replace(PLACEHOLDER, inPlace), ...words.map((word) => text.replace(PLACEHOLDER, () => word))];
}

async function skillFiles(input: Fields, place: Place): Promise<string[]> {
  const name = requiredText(input, "skill").trim().replace(/^\//, "");
  const { project, cwd, env } = place;
  const [plugin = "", ...rest] = name.split(":");
  const claudeIn = (folder: string): string => join(folder, ".claude");
  const homes = [...[project, ...selfAndAbove(cwd)].map(claudeIn), hostFolder("claude-code", env)];
  const files = [
    ...[...new Set(homes)].flatMap((home) => filesIn(home, name.replaceAll(":", "/"))),
    ...(await claudePlugins(place, plugin)).flatMap((folder) => filesIn(folder, rest.join("/"))),
  ];
  if (files.length > 0) return files;
  return foldersIn(project).flatMap((folder) => filesIn(claudeIn(folder), rest.at(-1) ?? name));
}

/** A skill goes by the name of its folder, or by the one in its front matter. */
function filesIn(home: string, path: string): string[] {
  if (!existsSync(home)) return [];
  const named = (unlessThrown(() => pathsIn(join(home, "skills"))) ?? [])
    .map((folder) => join(folder, "SKILL.md"))
    .filter((file) => existsSync(file) && /^name:\W*(.*?)\W*$/m.exec(readText(file) ?? "")?.[1] === path);
  const files = [`skills/${path}/SKILL.md`, `commands/${path}.md`].map((file) => join(home, file));
  return [...files.filter((file) => existsSync(file)), ...named];
}

/** Claude Code also loads the skills of a subfolder once it has worked there. Nearer folders come first. */
function foldersIn(project: string): string[] {
  const folders = [project];
  for (const folder of folders) {
    if (folders.length >= MOST_FOLDERS) break;
    for (const entry of unlessThrown(() => readdirSync(folder, { withFileTypes: true })) ?? [])
      if (entry.isDirectory() && !/^(\.git|node_modules)$/.test(entry.name)) folders.push(join(folder, entry.name));
  }
  return folders;
}
