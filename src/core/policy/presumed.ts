import { TOOLCHAINS } from "./placeholders.ts";
import type { Rule } from "./rule.ts";

/**
 * Installed software and its downloads, which a presumed ban leaves out beyond the project. A key there is a package's
 * own sample, and the sandbox would have to search all of it to hide one.
 */
const SOFTWARE: readonly string[] = [
  "/{bin,sbin,lib,lib32,lib64,usr,opt,etc,nix,snap,proc,sys,dev,System,Library,Applications}",
  "~/{.*/**,go,Library}",
  TOOLCHAINS,
];

/** A presumed ban on a name at any depth also holds beyond its policy's folder. `fromRoot` expands a text from `/`. */
export function presumedRules(
  rule: Rule,
  except: readonly string[],
  fromRoot: (text: string) => readonly string[],
): Rule[] {
  const own: Rule = { ...rule, presumed: true };
  if (!rule.match.startsWith("**/")) return [own];
  const floating = except.filter((text) => text.startsWith("**/"));
  const beyond = {
    patterns: fromRoot(rule.match),
    except: [...rule.except, ...[...floating, ...SOFTWARE].flatMap(fromRoot)],
  };
  return [{ ...own, ...beyond }, own];
}
