import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathsIn } from "../../../core/os/entries.ts";
import { hostFolder } from "../folders.ts";
import type { Caller } from "../host.ts";
import { type OwnRule, wildcardRule } from "./rule.ts";

const TOKEN = /#.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|[[\]()]/g;
const VERDICTS = { forbidden: "deny", prompt: "ask" } as const;

/** The `prefix_rule`s that forbid or prompt. The strictest that matches wins. */
export async function codexRules({ project, env }: Caller): Promise<OwnRule[]> {
  const folders = [join(hostFolder("codex", env), "rules"), join(project, ".codex/rules"), "/etc/codex/rules"];
  const rules = folders
    .flatMap((folder) => pathsIn(folder, ".rules"))
    .flatMap((file) => prefixRules(readFileSync(file, "utf8"), file));
  return [...rules.filter(({ verdict }) => verdict === "deny"), ...rules.filter(({ verdict }) => verdict === "ask")];
}

/** Reads the calls whose arguments are literals, which is all of Starlark that rules files commonly use. */
function prefixRules(starlark: string, file: string): OwnRule[] {
  const tokens = (starlark.match(TOKEN) ?? []).filter((token) => !token.startsWith("#"));
  return tokens.flatMap((token, start) => {
    if (token !== "prefix_rule") return [];
    const call = tokens.slice(start, tokens.indexOf(")", start));
    const decision = Object.entries(VERDICTS).find(([word]) => unquoted(call[call.indexOf("decision") + 1]) === word);
    if (!decision) return [];
    return prefixesIn(call.slice(Math.max(call.indexOf("pattern"), 1) + 1)).map((prefix) =>
      wildcardRule(decision[1], "spawn", `${prefix} *`, `prefix_rule for "${prefix}" in ${file}`),
    );
  });
}

/** `["git", ["push", "pull"]]` gives "git push" and "git pull". */
function prefixesIn(tokens: readonly string[]): string[] {
  if (tokens[0] !== "[") return [];
  let prefixes: string[][] = [[]];
  for (let at = 1; at < tokens.length && tokens[at] !== "]"; at++) {
    const end = tokens[at] === "[" ? Math.max(tokens.indexOf("]", at), at) : at;
    const choices = tokens.slice(at, end + 1).flatMap((token) => unquoted(token) ?? []);
    prefixes = prefixes.flatMap((prefix) => choices.map((choice) => [...prefix, choice]));
    at = end;
  }
  return prefixes.map((words) => words.join(" "));
}

function unquoted(token: string | undefined): string | undefined {
  return token && /^["']/.test(token) ? token.slice(1, -1).replace(/\\(.)/g, "$1") : undefined;
}
