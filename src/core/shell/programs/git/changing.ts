import { posix } from "node:path";
import type { Invocation } from "../../invocation.ts";
import type { Arguments } from "../../options.ts";
import type { Program, Programs } from "../../program.ts";
import { concatenate, known, transformed, type Value } from "../../value.ts";
import { transferOperands } from "../copying.ts";
import { applyPatch } from "../patch.ts";
import { discard, giveUp } from "./discarding.ts";
import { printsBinary, readCommit, readPatches } from "./history.ts";
import { pathspecTest } from "./pathspec.ts";
import { LISTS_COMMITS, READ_ONLY } from "./reading.ts";
import {
  COMMIT_HOOKS,
  changeRepository,
  hasRun,
  isOnDisk,
  MERGE_HOOKS,
  readRepository,
  refName,
  repositoryOf,
} from "./repository.ts";

const FILTERS = "--contains --list --merged --no-contains --no-merged --points-at";
const LISTS_BRANCHES = `-[alrv] ${FILTERS} --all --remotes --show-current --verbose`;
const LISTS_TAGS = `-[lnv] ${FILTERS} --verify`;
const CHANGES: Program = { operands: "text...", flags: "*", refine: (call) => changeRepository(call) };
const LOSES_HISTORY: Program = { raw: true, refine: loseHistory };

/** Subcommands that add to the repository or move its branches. */
export const changingCommands = (): Programs => ({
  "add stage": { flags: "*", options: { script: "--pathspec-from-file" }, refine: add },
  commit: {
    operands: "text...",
    flags: "*",
    joined: "-[Su]",
    options: {
      text: "-[cCm] --author --cleanup --date --fixup --message --reedit-message --reuse-message --squash --trailer",
      read: "-[Ft] --file --template --pathspec-from-file",
    },
    refine(call, given) {
      const skips = given.has("-n --no-verify") && !given.has("--verify");
      changeRepository(call, skips ? COMMIT_HOOKS.replace(/pre-commit | commit-msg/g, "") : COMMIT_HOOKS);
    },
  },
  merge: merging({ text: "-[mX] --message --strategy-option", read: "-F --file" }),
  "cherry-pick revert": merging({ text: "-[mX] --mainline --strategy-option" }),
  rebase: merging({ text: "-X --onto --strategy-option", shell: "-x --exec" }),
  am: {
    operands: "text...",
    flags: "*",
    refine(call, given) {
      changeRepository(call, MERGE_HOOKS);
      giveUp(call, given);
      const onlyEnds = given.has("--abort --quit") && given.options.length + given.operands.length === 1;
      if (!onlyEnds) call.unknown("Which files its patches change is not known.");
    },
  },
  branch: {
    flags: "*",
    options: { text: "-u --format --set-upstream-to --sort" },
    refine(call, given) {
      const removes = given.has("-D") || (given.has("-d --delete") && given.has("-f --force"));
      if (
        given.has("-[cCdDmMuf] --copy --delete --move --set-upstream-to --unset-upstream") ||
        (given.operands.length > 0 && !given.has(LISTS_BRANCHES))
      )
        changeRepository(call);
      else readRepository(call);
      if (given.has("--show-current")) call.output = refName(call);
      const isKept = (name: string | undefined): boolean =>
        name !== undefined && repositoryOf(call)?.isKeptElsewhere(name) === true;
      if (removes && !given.has("-r --remotes") && !given.operands.map(known).every(isKept)) {
        call.unknown("The branch may hold commits that no other branch has.", true);
      }
    },
  },
  tag: {
    flags: "*",
    options: { text: "-[mu] --format --message --sort", read: "-F --file" },
    refine: (call, given) =>
      given.operands.length === 0 || given.has(LISTS_TAGS) ? readRepository(call) : changeRepository(call),
  },
  mv: {
    flags: "-[fkv] --force --verbose",
    refine(call, given) {
      changeRepository(call);
      if (given.has("-f --force")) discard(call, replacedByMove(call, given), () => true);
      transferOperands(call, "move", given);
    },
  },
  apply: {
    operands: "read...",
    flags:
      "-[3Rqv] --3way --allow-empty --cached --check --ignore-space-change --ignore-whitespace --index --numstat --quiet --recount --reverse --stat --summary --unidiff-zero --verbose",
    options: { text: "-[Cp] --exclude --include --whitespace" },
    refine(call, given) {
      changeRepository(call);
      if (given.has("--check --numstat --stat --summary")) return;
      // `git diff | git apply -R` is one more way to throw changes away.
      const undoesDiff = given.has("-R --reverse") && !given.has("--cached") && hasRun(call, "diff");
      if (undoesDiff) discard(call, [], (change) => !change.untracked);
      for (const file of given.operands.length > 0 ? given.operands : [undefined]) {
        applyPatch(call, file, given.value("-p") ?? "1", given.has("-R --reverse"));
      }
    },
  },
  init: {
    operands: "folder=.",
    flags: "-q --bare --quiet --object-format",
    options: { text: "-b --initial-branch" },
  },
  "hash-object": {
    operands: "read...",
    flags: "-w --literally --no-filters --stdin",
    options: { text: "-t --path" },
    refine: (call) => changeRepository(call),
  },
  "format-patch": {
    ...READ_ONLY,
    options: { folder: "-o --output-directory", write: "--output", read: "-O --signature-file" },
    refine(call, given) {
      if (given.has("-o --output --output-directory --stdout")) readRepository(call);
      else changeRepository(call);
      if (!given.has("--no-binary") || printsBinary(given)) readPatches(call, given, "format-patch");
    },
  },
  bundle: {
    commands: {
      create: { ...READ_ONLY, operands: "write text..." },
      "verify list-heads": { ...READ_ONLY, operands: "read text..." },
    },
  },
  archive: {
    ...READ_ONLY,
    options: { text: "--format --prefix", write: "-o --output", read: "--add-file", code: "--exec --remote" },
    refine(call, { operands: [revision, ...pathspecs] }) {
      readRepository(call);
      if (revision !== undefined) readCommit(call, revision, pathspecs);
    },
  },
  "write-tree commit-tree merge-tree mktree pack-refs rerere": { ...CHANGES, options: { read: "-F" } },
  notes: { ...CHANGES, options: { text: "-m --message", read: "-F --file" } },
  "symbolic-ref": {
    ...CHANGES,
    refine(call, given) {
      if (given.operands.length > 1 || given.has("-d --delete")) changeRepository(call);
      else readRepository(call);
      if (given.operands[0] === "HEAD") call.output = refName(call);
    },
  },
  "update-index": {
    operands: "read...",
    flags:
      "-q --add --assume-unchanged --chmod --no-assume-unchanged --no-skip-worktree --refresh --remove --skip-worktree",
    refine: (call) => changeRepository(call),
  },
  fsck: {
    ...READ_ONLY,
    refine: (call, given) => (given.has("--lost-found") ? changeRepository(call) : readRepository(call)),
  },
  gc: {
    flags: "--aggressive --auto --no-prune --prune --quiet",
    refine: (call, given) =>
      given.value("--prune") === undefined ? changeRepository(call, "pre-auto-gc") : loseHistory(call),
  },
  reflog: {
    ...LISTS_COMMITS,
    options: { text: "-n", write: "--output" },
    commands: { "expire delete drop": LOSES_HISTORY, show: LISTS_COMMITS },
  },
  "prune filter-branch filter-repo update-ref": LOSES_HISTORY,
  bisect: {
    commands: {
      "start good bad new old skip reset log terms": {
        ...CHANGES,
        refine: (call) => changeRepository(call, "post-checkout"),
      },
      run: { operands: "command", refine: (call) => changeRepository(call, "post-checkout") },
    },
  },
  worktree: {
    commands: {
      list: READ_ONLY,
      "prune lock unlock": CHANGES,
      add: {
        operands: "folder text",
        flags:
          "-[dfq] --checkout --detach --force --guess-remote --lock --no-checkout --no-track --orphan --quiet --track",
        options: { text: "-[bB] --reason" },
        refine: (call) => changeRepository(call, "post-checkout"),
      },
      move: { flags: "-f --force", refine: (call, given) => transferOperands(call, "move", given) },
      remove: { operands: "folder", flags: "-f --force", refine: removeWorktree },
    },
  },
});

function merging(options: NonNullable<Program["options"]>): Program {
  return {
    operands: "text...",
    flags: "*",
    joined: "-S",
    options,
    refine(call, given) {
      changeRepository(call, MERGE_HOOKS);
      giveUp(call, given);
    },
  };
}

function replacedByMove(call: Invocation, { operands }: Arguments): Value[] {
  const destination = operands.at(-1) ?? ".";
  if (!call.isFolder(destination)) return [destination];
  const inside = (source: Value): Value =>
    concatenate([destination, "/", transformed(source, (path) => posix.basename(path))]);
  return operands.slice(0, -1).map(inside);
}

function loseHistory(call: Invocation): void {
  changeRepository(call);
  call.unknown("It can remove commits for good.", true);
}

/** An added file can be printed from the index, so adding it counts as reading it. */
function add(call: Invocation, given: Arguments): void {
  changeRepository(call);
  if (given.has("-[nu] --dry-run --update")) return;
  const isFile = (name: Value): boolean => typeof name === "string" && !/^:|[*?]/.test(name) && !call.isFolder(name);
  for (const file of given.operands.filter(isFile))
    if (isOnDisk(call, file)) call.touch("read", file, { onLink: true });
  const wider = given.operands.filter((name) => !isFile(name));
  if (wider.length === 0 && given.operands.length > 0) return;

  const repository = repositoryOf(call);
  const isChosen = pathspecTest(call, wider);
  const ignored = given.has("-f --force") ? (repository?.strays("ignored") ?? []) : [];
  const untracked = repository?.changes()?.flatMap((change) => (change.untracked ? change.path : [])) ?? [];
  const spare = "To keep it out of git, list it in .gitignore.";
  for (const path of untracked.filter(isChosen)) call.touch("read", path, { onLink: true, spare });
  for (const path of ignored.filter(isChosen)) call.use("read-tree", path);
  if (given.has("-f --force"))
    for (const folder of wider) if (call.isFolder(folder)) call.use("read-tree", folder, { excludeFolders: [".git"] });
}

/** Git refuses a work tree with changes, unless it is forced. */
function removeWorktree(call: Invocation, given: Arguments): void {
  changeRepository(call);
  if (!given.has("-f --force")) return;
  const [name = ""] = given.operands;
  if (!call.isFolder(name)) call.unknown("Which work tree it removes is not known.", true);
  else {
    call.apply("directory", name);
    discard(call, [], () => true);
  }
}
