import { join } from "node:path";
import { textsIn } from "../fields.ts";
import { hostFolder } from "../folders.ts";
import type { Caller } from "../host.ts";
import { hostProcess, optionValues } from "../host-process.ts";
import { readSettings } from "../settings.ts";
import { entriesIn, parseEntry } from "./entry.ts";
import { type OwnRule, unlistedRule, wildcardRule } from "./rule.ts";

const EDITING_TOOLS = ["create", "edit", "apply_patch", "str_replace_editor"];

/** Copilot takes most denials from its command line, and a hook's yes overrides them. */
export async function copilotRules({ project, env, pid }: Caller): Promise<OwnRule[] | undefined> {
  const words = hostProcess(pid)?.words;
  if (!words) return undefined;
  const entries = optionValues(words, "--deny-tool").flatMap(entriesIn);
  const urls = optionValues(words, "--deny-url").flatMap(entriesIn);
  const user = hostFolder("copilot", env);
  const local = join(project, ".github/copilot");
  for (const file of [`${user}/settings.json`, `${local}/settings.json`, `${local}/settings.local.json`]) {
    urls.push(...textsIn((await readSettings(file)).deniedUrls));
  }
  return [...[...entries, ...urls.map((url) => `url(${url})`)].flatMap(rulesOf), ...listOf(words, env)];
}

/** With nobody to ask, Copilot refuses whatever `--allow-tool` does not name. */
function listOf(words: readonly string[], env: Caller["env"]): OwnRule[] {
  const listed = optionValues(words, "--allow-tool").flatMap(entriesIn).map(parseEntry);
  const allowsAll =
    env.COPILOT_ALLOW_ALL === "true" || words.some((word) => /^--(allow-all(-tools)?|yolo)$/.test(word));
  if (allowsAll || listed.length === 0 || optionValues(words, "-p", "--prompt").length === 0) return [];
  const commands = listed.filter(({ kind }) => kind === "shell");
  return [unlistedRule(commands.map(({ detail }) => (detail ? detail.replace(/( \*)?$/, " *") : "*")))];
}

function rulesOf(entry: string): OwnRule[] {
  const { kind, detail = "*" } = parseEntry(entry);
  const denying = (about: OwnRule["about"], pattern: string): OwnRule =>
    wildcardRule("deny", about, pattern, `Copilot's denial of ${entry}`);
  if (kind === "shell") return [denying("spawn", `${detail} *`)];
  if (kind === "url") return [denying("network", `${detail.replace(/^\w+:\/\/|[:/].*$/g, "")}:*`)];
  if (kind === "write") return EDITING_TOOLS.map((tool) => denying("tool", tool));
  if (kind === "read") return [denying("tool", "view"), denying("tool", "grep")];
  return [denying("tool", kind), denying("tool", `${kind}-${detail}`)];
}
