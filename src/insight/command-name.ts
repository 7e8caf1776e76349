import type { SpawnEffect } from "../model/effect.ts";
import { shellQuote } from "../model/text.ts";
import { findProgram } from "../shell/programs/catalogue.ts";

const SUBCOMMAND = /^-{0,2}[a-z][a-z\d:-]{0,30}$/i;

/** The program, with its subcommand if it has such: `git log`, `gh pr view`, `cat`. */
export function commandName({ argv, meaning = argv }: SpawnEffect): string {
  const [program = "?", ...args] = meaning;
  const depth = program === "gh" ? 2 : Number(program === "git" || findProgram(program, {})?.commands !== undefined);
  const end = args.findIndex((word, index) => index >= depth || !SUBCOMMAND.test(word ?? ""));
  return [/[\s"']/.test(program) ? shellQuote(program) : program, ...(end === -1 ? args : args.slice(0, end))].join(
    " ",
  );
}
