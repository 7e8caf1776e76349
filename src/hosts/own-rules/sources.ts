import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { readText } from "../../system/settings-file.ts";
import { type Fields, isFields } from "../fields.ts";

/** Settings are nearly always plain JSON, which spares a cold hook the load of a parser for comments. */
export async function parseSettings(text: string | undefined, file: string): Promise<Fields> {
  try {
    const settings: unknown = JSON.parse(text ?? "{}");
    if (isFields(settings)) return settings;
  } catch {
    // The full parser either reads it or names the line.
  }
  return (await import("../../system/jsonc.ts")).readJsonc(text, file);
}

export function readSettings(file: string): Promise<Fields> {
  return parseSettings(readText(file), file);
}

export function filesIn(folder: string, extension: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.endsWith(extension)).map((name) => join(folder, name));
}

const SHELL = /^-?(ba|da|z|k|fi)?sh$/;

/** The host and the words that it was started with: the hook's nearest ancestor that is no shell. */
export function hostProcess(hookPid: number): { pid: number; words: string[] } | undefined {
  try {
    for (let pid = hookPid; ; ) {
      const status = readFileSync(`/proc/${pid}/stat`, "utf8");
      pid = Number(status.slice(status.lastIndexOf(")")).split(" ")[2]);
      const words = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
      if (!SHELL.test(basename(words[0] ?? ""))) return { pid, words };
    }
  } catch {
    return undefined;
  }
}

/** The values of an option that takes any number of them and may be repeated. */
export function optionValues(words: readonly string[], ...names: string[]): string[] {
  let isWanted = false;
  return words.flatMap((word) => {
    if (!word.startsWith("-")) return isWanted && word ? word : [];
    const [name = "", ...value] = word.split("=");
    isWanted = names.includes(name);
    return isWanted && value.length > 0 ? value.join("=") : [];
  });
}

/** Splits `Bash(git push:*),Edit` into its entries. */
export function entriesIn(list: string): string[] {
  return list.match(/[^\s,(]+(\(.*?\)(?=[\s,]|$))?/gs) ?? [];
}

/** Takes `Bash(git push:*)` apart. The old `:*` ending becomes ` *`. */
export function parseEntry(entry: string): { kind: string; detail: string | undefined } {
  const [, kind = entry, detail] = /^([^(]+)\((.*)\)$/s.exec(entry.trim()) ?? [];
  return { kind, detail: detail?.replace(/:\*$/, " *") || undefined };
}
