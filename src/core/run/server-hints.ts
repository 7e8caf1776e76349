import { readFileSync } from "node:fs";
import { join } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { isWithin } from "../model/paths.ts";
import { shellQuote, some } from "../model/text.ts";

const PLACE_VARIABLE = /\b[A-Z][A-Z\d_]{0,60}_(?:PATH|DIR|FILE)\b/g;

/** Gives one server what it lacks, where a rule would give it to the agent too. */
export function readOptionHint(paths: readonly string[]): string {
  return `A person can add \`${paths.map((path) => `--read ${shellQuote(path)}`).join(" ")}\` to this server's \`ambit mcp\` command.`;
}

/** For a server that keeps its data beside its code, where a rule to write would let it rewrite itself. */
export function ownCodeHints(written: readonly string[], code: readonly string[]): string[] {
  const folder = code.find((root) => written.some((path) => isWithin(path, root)));
  if (folder === undefined) return [];
  const readme = unlessThrown(() => readFileSync(join(folder, "README.md"), "utf8")) ?? "";
  const [variable = "NAME", ...others] = new Set(readme.match(PLACE_VARIABLE));
  const named = others.length > 0 ? ` Its README also names ${some(others)}.` : "";
  return [
    `The server tried to save a file in ${folder}, which it may only read. A person can set it to use a place that the policy lets be written, and pass a variable for that with \`ambit mcp --env ${variable}\`.${named}`,
  ];
}
