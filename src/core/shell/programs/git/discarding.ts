import type { Invocation } from "../../invocation.ts";
import type { Arguments } from "../../options.ts";
import type { Programs } from "../../program.ts";
import type { Change } from "../../surroundings.ts";
import { known, possibilities, type Value } from "../../value.ts";
import { clean } from "./clean.ts";
import { pathspecTest } from "./pathspec.ts";
import { LISTS_COMMITS } from "./reading.ts";
import { changeRepository, hasRun, isOnDisk, repositoryOf, rootOf } from "./repository.ts";

const FORCE = "-f --force --discard-changes";
/** Git also takes the start of an option for the whole. */
const GIVES_UP = /^--(?:ab(?:o|or|ort)?|sk(?:i|ip)?)$/;
const FROM_FILE = { script: "--pathspec-from-file" };
const tracked = (change: Change): boolean => !change.untracked;

const STASH_SAVE = {
  flags: "-[akpquS] --all --include-untracked --keep-index --no-keep-index --patch --quiet --staged",
  options: { text: "-m --message" },
  refine: stash,
};

/** Subcommands that can destroy uncommitted work. */
export const discardingCommands = (): Programs => ({
  reset: {
    flags: "-[Npq] --hard --keep --merge --mixed --no-refresh --patch --quiet --recurse-submodules --soft",
    options: FROM_FILE,
    refine(call, given) {
      changeRepository(call);
      if (given.has("--hard")) discard(call, [], tracked);
      else if (given.has("--merge")) discard(call, [], (change) => change.staged);
    },
  },
  checkout: {
    flags:
      "-[fmpqtl23] --conflict --detach --force --guess --ignore-other-worktrees --merge --no-guess --no-overlay --no-track --ours --overlay --patch --progress --quiet --recurse-submodules --theirs --track",
    options: { text: "-[bB] --orphan", ...FROM_FILE },
    refine: checkOut,
  },
  switch: {
    flags: `-[dmqt] ${FORCE} --detach --guess --ignore-other-worktrees --merge --no-guess --no-track --quiet --recurse-submodules --track`,
    options: { text: "-[cC] --create --force-create --orphan" },
    refine(call, given) {
      changeRepository(call, "post-checkout");
      if (given.has(FORCE)) discard(call, [], tracked);
    },
  },
  restore: {
    flags:
      "-[mpqSW] --conflict --ignore-unmerged --merge --no-overlay --ours --overlay --patch --quiet --staged --theirs --worktree",
    options: { text: "-s --source", ...FROM_FILE },
    refine(call, given) {
      changeRepository(call, "post-checkout");
      if (given.has("-S --staged") && !given.has("-W --worktree")) return;
      overwrite(call, given.operands, given.has("-[sS] --source --staged"));
    },
  },
  "checkout-index read-tree": {
    flags: "-[afimqu] --all --empty --force --reset",
    refine(call, given) {
      changeRepository(call);
      if (given.has("-[fu] --force")) discard(call, [], tracked);
    },
  },
  rm: {
    flags: "-[fnqr] --cached --dry-run --force --ignore-unmatch --quiet --sparse",
    options: FROM_FILE,
    refine(call, given) {
      changeRepository(call);
      if (given.has("-n --cached --dry-run")) return;
      if (given.has(FORCE)) discard(call, given.operands, tracked);
      const paths = given.operands.every(possibilities) ? repositoryOf(call)?.tracked() : [];
      for (const path of paths?.filter(pathspecTest(call, given.operands)) ?? [])
        call.touch("write", path, { onLink: true });
      if (!given.operands.every(possibilities)) call.unknown("Which files it removes is not known.");
    },
  },
  clean: {
    flags: "-[dfinqxX] --dry-run --force --interactive --quiet",
    options: { text: "-e --exclude" },
    refine: clean,
  },
  stash: {
    ...STASH_SAVE,
    commands: {
      "push save": STASH_SAVE,
      "list show": LISTS_COMMITS,
      "pop apply branch": {
        flags: "-q --index --quiet",
        refine(call) {
          changeRepository(call);
          call.analysis.disk.noteChanged(repositoryOf(call)?.stashes()?.flat() ?? []);
        },
      },
      drop: { flags: "-q --quiet", refine: (call, { operands }) => dropStashes(call, operands[0] ?? "0") },
      clear: { refine: (call) => dropStashes(call, undefined) },
    },
  },
});

/** Deletes the uncommitted content of the chosen files, with what earlier parts of the command wrote there. */
export function discard(call: Invocation, pathspecs: readonly Value[], isLost: (change: Change) => boolean): void {
  for (const path of lostFiles(call, pathspecs, isLost)) call.use("delete-tree", path);
}

/** Giving up a merge or a step of one drops the conflicts resolved so far. That is routine, so they are only kept. */
export function giveUp(call: Invocation, given: Arguments): void {
  if (!given.options.some(({ name }) => GIVES_UP.test(name))) return;
  const drops = lostFiles(call, [], tracked);
  if (drops.length > 0) call.touch("write", rootOf(call), { folder: true, drops });
}

function lostFiles(call: Invocation, pathspecs: readonly Value[], isLost: (change: Change) => boolean): string[] {
  const repository = repositoryOf(call);
  const changes = repository ? repository.changes() : call.cwd === undefined ? undefined : [];
  if (!changes) {
    call.unknown("Which uncommitted changes it discards is not known.", true);
    return [];
  }
  const written = call.analysis.disk.writtenBelow(
    repository?.root ?? call.analysis.surroundings.realPath(call.cwd ?? "/"),
  );
  const inIndex = new Set(written.length > 0 ? repository?.tracked() : []);
  const fresh = written.map((path) => ({
    path,
    staged: false,
    unstaged: inIndex.has(path),
    untracked: !inIndex.has(path),
  }));
  // An earlier `git add` makes a new file one that git will remove.
  const mayBeAdded = hasRun(call, "add stage");
  const lost = [...changes, ...fresh].filter(
    (change) => isLost(change) || (mayBeAdded && isLost({ ...change, staged: true, untracked: false })),
  );
  return [...new Set(lost.map((change) => change.path).filter(pathspecTest(call, pathspecs)))];
}

/** From the index only unstaged changes are lost; from a commit, all that the file holds. */
function overwrite(call: Invocation, pathspecs: readonly Value[], fromCommit: boolean): void {
  discard(call, pathspecs, fromCommit || hasRun(call, "reset restore") ? tracked : (change) => change.unstaged);
  for (const text of pathspecs.flatMap((pathspec) => possibilities(pathspec) ?? [])) {
    if (!/^:|[*?]/.test(text)) call.touch("write", text, { onLink: true });
  }
}

function checkOut(call: Invocation, given: Arguments): void {
  changeRepository(call, "post-checkout");
  const { operands, separator } = given;
  const [first] = operands;
  // Without `--`, the first operand is a branch unless it can only be a path.
  const mayBePath =
    first !== undefined &&
    (typeof first === "string"
      ? /^:|[*?]/.test(first) || isOnDisk(call, first)
      : !first.isName && first.shape === undefined);
  const start = separator ?? (given.has("-[bB] --orphan") ? operands.length : mayBePath ? 0 : 1);
  const pathspecs = operands.slice(start);
  if (pathspecs.length > 0 || given.has("-p --patch --pathspec-from-file")) overwrite(call, pathspecs, start > 0);
  else if (given.has(FORCE)) discard(call, [], tracked);
}

function stash(call: Invocation, given: Arguments): void {
  changeRepository(call);
  // Ignored files are where secrets live, and a stash can be printed.
  for (const path of given.has("-a --all") ? (repositoryOf(call)?.strays("ignored") ?? []) : [])
    call.use("read-tree", path);
}

function dropStashes(call: Invocation, which: Value | undefined): void {
  changeRepository(call);
  const repository = repositoryOf(call);
  const stashes = repository?.stashes() ?? [];
  const index = /^(?:stash@\{)?(\d+)\}?$/.exec(known(which) ?? "")?.[1];
  for (const path of new Set(index === undefined ? stashes.flat() : stashes[Number(index)])) call.use("delete", path);
  // These two files are the refs of the stashes, so saving them for undo saves the stashes.
  const folder = repository?.sharedFolder ?? ".git";
  for (const record of ["refs/stash", "logs/refs/stash"]) call.use("delete", `${folder}/${record}`);
}
