import { dirname, join, relative } from "node:path";
import { repositoryAround } from "../../core/config/machine.ts";
import { verifiedGitFolders } from "../../core/git/finder.ts";
import { readGit } from "../../core/git/git.ts";
import { isWithin } from "../../core/model/paths.ts";
import type { Environment } from "../../core/os/places.ts";
import { realPathOrItself } from "../../core/os/resolve.ts";
import type { EditPlan } from "./plan.ts";

const COMMENT = "# Ambit's policy, which git should neither clean nor stash. To commit it: git add --force";

/** The repository's own list of ignored files, and the lines in it that name `file`. */
function exclusionOf(file: string, env: Environment): { list: string; lines: string } | undefined {
  const top = repositoryAround(dirname(file), env);
  const [gitFolder] = verifiedGitFolders(top);
  if (!top || !gitFolder || /[\r\n]/.test(file)) return undefined;
  const list = join(gitFolder, "info/exclude");
  // An unpacked archive can bring a link there.
  if (!isWithin(realPathOrItself(list), gitFolder)) return undefined;
  return { list, lines: `${COMMENT}\n/${relative(top, file).replace(/[*?[\]\\]/g, "\\$&")}\n` };
}

/**
 * Has git ignore a policy whenever it is untracked, so that `stash -u`, `clean` and `add -A` pass it by. It changes
 * nothing while the file is tracked.
 */
export function planExcluding(plan: EditPlan, file: string, env: Environment): void {
  const { list, lines } = exclusionOf(file, env) ?? {};
  if (!list || !lines) return;
  const text = plan.read(list) ?? "";
  if (!text.includes(lines)) plan.write("policy", list, text + (/(^|\n)$/.test(text) ? "" : "\n") + lines);
}

export function planIncluding(plan: EditPlan, file: string, env: Environment): void {
  const { list, lines } = exclusionOf(file, env) ?? {};
  if (list && lines) plan.write("policy", list, plan.read(list)?.replace(lines, ""));
}

export function isTracked(file: string, env: Environment): boolean {
  return Boolean(readGit(dirname(file), ["--literal-pathspecs", "ls-files", "-z", "--", file], { env })?.length);
}
