import type { DecidedEffect } from "../../model/decision.ts";

/** What a command's text says about its use of git. Git that a script starts is not seen here. */
export interface GitUse {
  readonly writes: boolean;
  /** Git may put files into the working tree, or take them out. */
  readonly checksOut: boolean;
  readonly stashes: boolean;
  readonly removesRefs: boolean;
}

const words = (text: string): readonly string[] => text.split(" ");

const CHECK_OUT = words(
  "am apply bisect checkout cherry-pick merge mv pull rebase reset restore revert rm stash switch",
);
const REMOVE_REFS = words("bisect branch fetch gc notes pull push rebase remote stash tag update-ref worktree");
const WRITE = [...CHECK_OUT, ...REMOVE_REFS, ...words("add commit config maintenance repack submodule update-index")];

const SUBCOMMAND = /^git(?: -[Cc] (?:'[^']*'|\S)+| -\S+)* ([a-z-]+)(?! list\b| show\b)(?: |$)/;

export function gitUseOf(effects: readonly DecidedEffect[]): GitUse {
  const used = effects.flatMap(({ op, target }) => (op === "spawn" && SUBCOMMAND.exec(target)?.[1]) || []);
  const anyOf = (subcommands: readonly string[]): boolean => used.some((name) => subcommands.includes(name));
  return {
    writes: anyOf(WRITE),
    checksOut: anyOf(CHECK_OUT),
    stashes: anyOf(["stash"]),
    removesRefs: anyOf(REMOVE_REFS),
  };
}
