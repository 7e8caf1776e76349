import { posix } from "node:path";
import type { Invocation } from "../../invocation.ts";
import { type Arguments, type Grammar, parseArguments } from "../../options.ts";
import { lookUpIn, type Programs } from "../../program.ts";
import { followEntry } from "../../usage.ts";
import { known, shown, type Value } from "../../value.ts";
import { changingCommands } from "./changing.ts";
import { discardingCommands } from "./discarding.ts";
import { readingCommands } from "./reading.ts";
import { remoteCommands } from "./remotes.ts";
import { repositoryOf, rootOf } from "./repository.ts";
import { isHarmlessOnce } from "./settings.ts";

const findCommand = lookUpIn([readingCommands, changingCommands, discardingCommands, remoteCommands]);
const MOST_ALIASES = 10;

export const gitPrograms = (): Programs => ({
  git: {
    raw: true,
    refine: (call, { operands }) => readGit(call, operands, []),
    examples: {
      "git status -sb": "read .",
      "git -C dir --no-pager log -3 --output=out": "write dir/out; read .",
      "git show HEAD:.env": "read .; read .env",
      "git diff --no-index /dev/null .env": "read-tree .env; read .",
      "git add a && git commit -m 'rm -rf'": "write .; read a; write .",
      "git reset --hard": "write .; delete-tree b",
      "git -c core.pager=sh log": "unknown; read .",
      "git -c alias.x='!rm a' x": "unknown; delete a",
    },
  },
});

const GLOBAL_OPTIONS: Grammar = {
  ordered: true,
  flags:
    "-[Ppv] --literal-pathspecs --no-advice --no-lazy-fetch --no-optional-locks --no-pager --no-replace-objects --paginate",
  options: { text: "-[Cc] --git-dir --work-tree --namespace", code: "--config-env" },
};

/** Follows the options before the subcommand, and gives the settings among them. */
function applyGlobalOptions(call: Invocation, given: Arguments): string[] {
  for (const folder of given.values("-C")) call.apply("directory", folder);
  const settings = given.values("-c").map((setting) => known(setting) ?? "");
  const isHarmless = (setting: string): boolean =>
    isHarmlessOnce(setting.replace(/=.*/s, "").toLowerCase(), setting.replace(/^[^=]*=?/, ""));
  if (given.has("--config-env") || !settings.every(isHarmless)) {
    call.unknown("A setting on the command line can make git run any program.");
  }
  if (given.has("--git-dir --work-tree")) relocate(call, given);
  return settings;
}

function readGit(call: Invocation, words: readonly Value[], earlier: readonly string[], aliases = 0): void {
  const given = parseArguments(call, words, GLOBAL_OPTIONS);
  const settings = given.options.length > 0 ? [...earlier, ...applyGlobalOptions(call, given)] : earlier;
  const [name, ...args] = given.operands;
  if (name === undefined) return;
  call.means([call.name, ...given.operands]);
  const command = findCommand(known(name) ?? "");
  if (command) {
    followEntry(call, command, args, [call.name, name]);
    return;
  }

  const key = `alias.${known(name)?.toLowerCase()}`;
  const alias =
    settings.findLast((setting) => setting.toLowerCase().startsWith(`${key}=`))?.slice(key.length + 1) ??
    repositoryOf(call)
      ?.settings()
      ?.findLast((setting) => setting.key === key)?.value;
  if (alias === undefined || aliases > MOST_ALIASES) {
    call.unknown(`What git ${shown(name)} does is not known.`, typeof name !== "string");
  } else if (alias.startsWith("!")) {
    call.apply("directory", rootOf(call));
    call.runShell(args.length > 0 ? `${alias.slice(1)} "$@"` : alias.slice(1), [alias, ...args]);
  } else {
    const expansion = (alias.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(/["'\\]/g, ""));
    readGit(call, [...expansion, ...args], settings, aliases + 1);
  }
}

/** `--git-dir` and `--work-tree` are followed only where they name a work tree and its own `.git`. */
function relocate(call: Invocation, given: Arguments): void {
  const tree = call.path(given.value("--work-tree") ?? ".");
  const gitFolder = call.path(given.value("--git-dir") ?? ".git");
  if (tree !== undefined && gitFolder !== undefined && posix.resolve(gitFolder) === posix.resolve(tree, ".git"))
    call.cwd = tree;
  else {
    for (const folder of given.values("--git-dir --work-tree")) call.use("read", folder);
    call.cwd = undefined;
  }
}
