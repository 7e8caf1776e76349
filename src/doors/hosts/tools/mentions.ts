// Some tools hand the model's text to the code that reads a person's prompt, which attaches each `@path` with no hook.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Effect } from "../../../core/model/effect.ts";
import { selfAndAbove } from "../../../core/model/paths.ts";
import { homeFolder } from "../../../core/os/places.ts";
import { optionalText } from "../fields.ts";
import type { ToolReader } from "../host.ts";
import { doesNothing, doing } from "./readers.ts";

const OPENCODE_MENTION = /(?<![\w`])@(\.?[^\s`,.]*(?:\.[^\s`,.]+)*)/g;
const QWEN_MENTION = /(?<!\\)@((?:\\.|[^\s,;!?()[\]{}])*)/gs;

/** OpenCode starts a path at the top of the repository, or at `/` if the session began outside one. */
export const openCodeTask: ToolReader = (input, context) => {
  const { cwd, env } = context;
  const tops = [...selfAndAbove(cwd)].filter((folder) => folder === "/" || existsSync(join(folder, ".git")));
  const reads = mentionsIn(optionalText(input, "prompt"), OPENCODE_MENTION)
    .flatMap((name) =>
      name.startsWith("~/") ? join(homeFolder(env), name.slice(2)) : tops.map((top) => resolve(top, name)),
    )
    // Most are no paths, such as `@types/node`. A word like `@media` at most lists a folder of the system.
    .filter((path) => existsSync(path) && !(dirname(path) === "/" && existsSync(`${path}/.`)))
    .map((target): Effect => ({ op: "read", target }));
  return reads.length > 0 ? { ...doing(reads, input), isQuiet: true } : doesNothing(input, context);
};

/**
 * Qwen later takes a scheduled prompt as if the person had typed it. What a path or a slash command will do by then
 * cannot be known, so either makes it a `tool`. `/loop` only schedules the rest of the prompt again.
 */
export const qwenScheduledPrompt: ToolReader = (input, context) => {
  const prompt = optionalText(input, "prompt") ?? "";
  const names = mentionsIn(prompt, QWEN_MENTION);
  if (names.length === 0 && !/^\s*(?!\/loop(\s|$))[/?!]/.test(prompt)) return doesNothing(input, context);
  const reads = names
    .flatMap((name) => context.paths(name.replace(/\.$/, "")))
    .filter((path) => existsSync(path))
    .map((target): Effect => ({ op: "read", target, reach: "tree" }));
  return doing([{ op: "tool", target: context.tool }, ...reads], input);
};

function mentionsIn(text: string | undefined, form: RegExp): string[] {
  return [...new Set([...(text ?? "").matchAll(form)].flatMap(([, name]) => name || []))];
}
