import { posix } from "node:path";
import { isWithin } from "../../../model/paths.ts";
import { patternTest } from "../../glob.ts";
import type { Invocation } from "../../invocation.ts";
import type { Arguments } from "../../options.ts";
import { known } from "../../value.ts";
import { pathspecTest } from "./pathspec.ts";
import { changeRepository, hasRun, readRepository, repositoryOf, rootOf } from "./repository.ts";

const PLAIN_NAME = /^[\w.][\w.-]*$/;

/** Deletes what `git clean` would. */
export function clean(call: Invocation, given: Arguments): void {
  if (given.has("-n --dry-run")) {
    readRepository(call);
    return;
  }
  changeRepository(call);
  const strays = straysNow(call, given);
  // A folder that is no repository may be inside one by the time that this runs.
  if (!strays) {
    call.use("delete-tree", ".");
    return;
  }
  const pathspecs = given.operands.length > 0 ? given.operands : ["."];
  const isChosen = pathspecTest(call, pathspecs);
  const hasGlob = pathspecs.some((pathspec) => /[*?[]/.test(known(pathspec) ?? ""));
  const named = pathspecs.flatMap((pathspec) => call.paths(pathspec) ?? []).map(call.analysis.surroundings.realPath);
  const entersFolders = given.has("-d") || given.operands.length > 0;
  const isKept = keptBy(call, given);
  const later = new Set(straysByThen(call));

  for (const stray of new Set([...strays, ...later])) {
    const path = posix.resolve(stray);
    const isFolder = stray.endsWith("/");
    // With `-X`, no pattern is sure to save what a folder holds, or a file in a folder that is ignored.
    const canKeep = !given.has("-X") || (!isFolder && !later.has(stray) && posix.dirname(path) === rootOf(call));
    if (canKeep && isKept(path)) continue;
    const option = canKeep ? optionToKeep(path, given) : undefined;
    const isWhole = isFolder ? entersFolders && (hasGlob || isChosen(path)) : isChosen(path);
    for (const target of isWhole ? [path] : named.filter((each) => isWithin(each, path)))
      call.touch("delete", target, { reach: "tree", ...(option && { spare: `To leave it in place, add ${option}.` }) });
  }
}

function optionToKeep(path: string, given: Arguments): string | undefined {
  const name = posix.basename(path);
  if (!PLAIN_NAME.test(name)) return undefined;
  return `\`-e ${given.has("-X") ? `'!${name}'` : name}\` to \`git clean\``;
}

function straysNow(call: Invocation, given: Arguments): string[] | undefined {
  const repository = repositoryOf(call);
  if (!repository) return undefined;
  const untracked = given.has("-X") ? [] : repository.strays("untracked");
  const ignored = given.has("-[xX]") || call.analysis.disk.mayUnignore() ? repository.strays("ignored") : [];
  return untracked && ignored && [...untracked, ...ignored];
}

/** Untracked files that earlier parts of the command create, or remove from the index. */
function straysByThen(call: Invocation): string[] {
  const repository = repositoryOf(call);
  const written = call.analysis.disk.writtenBelow(rootOf(call));
  const inIndex = new Set(written.length > 0 ? repository?.tracked() : []);
  const unstaged = hasRun(call, "reset restore rm") ? repository?.changes()?.filter(({ staged }) => staged) : [];
  return [...written.filter((path) => !inIndex.has(path)), ...(unstaged ?? []).map(({ path }) => path)];
}

function keptBy(call: Invocation, given: Arguments): (path: string) => boolean {
  const globs = given.values("-e --exclude").map((glob) => known(glob) ?? "!");
  if (given.has("-X") && globs.every((glob) => glob.startsWith("!") && PLAIN_NAME.test(glob.slice(1))))
    return (path) => globs.includes(`!${posix.basename(path)}`);
  // With `-X` a plain pattern adds to what is removed, and without it a negated one does.
  if (globs.some((glob) => glob.startsWith("!") || given.has("-X"))) {
    call.unknown("Its patterns can make it remove other files.", true);
    return () => false;
  }
  const tests = globs.map((glob) => patternTest(glob));
  return (path) => tests.some((matches) => matches(posix.basename(path)));
}
