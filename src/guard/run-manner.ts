import type { Decision } from "../model/decision.ts";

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
