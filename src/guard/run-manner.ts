import type { Decision } from "../model/decision.ts";
import type { Permit } from "../model/gate.ts";
import { shellQuote } from "../model/text.ts";
import { entryAt } from "../system/entries.ts";

/** They show no content of a file that git does not track, and what they are piped into reads no file. */
const LOOKS_AT_GIT = /^(git (status|diff|log|branch|rev-parse)|cd|echo|head|tail|wc)( |$)/;

/**
 * A command outside sees only the real tree, so `git commit && git push` would push the old commit from a stage.
 * Such a call writes directly if all of it could be read. Otherwise trust in one command would let unread code
 * beside it past the stage.
 */
export function feedsOutside({ effects }: Decision): boolean {
  const isRead = !effects.some(({ op, rule }) => op === "unknown" && rule === "confined");
  return isRead && effects.some(({ outside }) => outside) && effects.some(({ op }) => op === "write");
}

/**
 * Whether a call only asks git about the project. Git looks at every file for that, and the first look at a file
 * through an overlay takes twice as long, so such a call gets the project read-only and only `.git` staged.
 */
export function onlyLooksAtGit({ effects }: Decision): boolean {
  const isLook = ({ op, target }: (typeof effects)[number]): boolean =>
    op === "read" || (op === "spawn" && LOOKS_AT_GIT.test(target) && !target.includes("--no-index"));
  return effects.every(isLook) && effects.some(({ target }) => /^git (status|diff)/.test(target));
}

/**
 * Steps for bash that let `git mv` move a folder on a stage. An overlay can rename only a folder that was made on
 * it, and git, unlike `mv`, does not fall back to copying. So `mv` first makes the folder anew.
 */
export function stepsBeforeGitMove({ decision, paths }: Permit): string[] {
  if (!decision.effects.some(({ op, target }) => op === "spawn" && /^git (.* )?mv /.test(target))) return [];
  return paths.flatMap(({ from }) => {
    if (!from || !entryAt(from)?.isDirectory()) return [];
    const [folder, aside] = [shellQuote(from), shellQuote(`${from}.ambit-move`)];
    return `command -p mv -T ${folder} ${aside} && command -p mv -T ${aside} ${folder}`;
  });
}
