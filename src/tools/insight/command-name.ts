import type { SpawnEffect } from "../../core/model/effect.ts";
import { shellQuote } from "../../core/model/text.ts";
import { isListed } from "../../core/shell/options.ts";
import { findProgram } from "../../core/shell/programs/catalogue.ts";
import { interpreterPrograms } from "../../core/shell/programs/interpreters.ts";
import { wrapperPrograms } from "../../core/shell/programs/wrappers.ts";

const SUBCOMMAND = /^-{0,2}[a-z][a-z\d:-]{0,30}$/i;

/** The program, with its subcommand if it has such: `git log`, `gh pr view`, `cat`. */
export function commandName({ argv, meaning = argv }: SpawnEffect): string {
  const [program = "?", ...args] = meaning;
  const depth = subcommandDepth(program);
  const end = args.findIndex((word, index) => index >= depth || !SUBCOMMAND.test(word ?? ""));
  return [/[\s"']/.test(program) ? shellQuote(program) : program, ...(end === -1 ? args : args.slice(0, end))].join(
    " ",
  );
}

function subcommandDepth(program: string): number {
  if (program === "gh") return 2;
  const entry = findProgram(program, {});
  return program === "git" || entry?.commands || entry?.aliases ? 1 : 0;
}

/** What a `shell` rule for a command would name. Trust in a bare `bash` or `env` would be trust in everything. */
export function trustedName(command: SpawnEffect): string | undefined {
  const [program = "", script = ""] = command.argv;
  const bare = program.replace(/^.*\/|(?<=[a-z])[\d.]+$/g, "");
  const runsAnything = Object.keys({ ...interpreterPrograms(), ...wrapperPrograms() }).some((names) =>
    isListed(bare, names),
  );
  // Trust covers a command as it is written, not what it means.
  const name = commandName({ ...command, meaning: undefined });
  if (!runsAnything) return name;
  return /^[\w./][\w./-]*\.\w+$/.test(script) ? `${name} ${script}` : undefined;
}
