import type { DecidedEffect } from "../model/decision.ts";
import { holdsGitLogin } from "../secrets/settings/git-logins.ts";
import type { Finding } from "./finding.ts";

const REASON =
  "It holds a login, which only a command's output can have masked. Use `git config --list`, or ask the user to move the login to a credential helper.";

/** Refuses a read of git's settings with a login in them, for a tool whose result Ambit does not see. */
export function loginRead(findings: readonly Finding[]): DecidedEffect | undefined {
  for (const { op, target, isTree, cause } of findings) {
    if (op !== "read" || !target.includes("git") || ("reach" in cause && cause.reach === "name")) continue;
    const file = isTree && target.endsWith(".git") ? `${target}/config` : target;
    if (holdsGitLogin(file)) return { op, target: file, verdict: "deny", rule: "git login", reason: REASON };
  }
  return undefined;
}
