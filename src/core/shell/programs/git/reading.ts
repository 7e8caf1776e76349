import { posix } from "node:path";
import type { Invocation } from "../../invocation.ts";
import { type Arguments, isListed } from "../../options.ts";
import type { Program, Programs } from "../../program.ts";
import { known, oneOf, possibilities, someNumber, type Vague, type Value } from "../../value.ts";
import { printsBinary, readBinaryPatches, readCommit } from "./history.ts";
import { pathspecTest, spelledFrom } from "./pathspec.ts";
import { hasRun, isOnDisk, readRepository, refName, repositoryOf, rootOf, subcommandOf } from "./repository.ts";

const SUMMARIES = "-s --stat --numstat --shortstat --name-only --name-status --no-patch --quiet --summary";
const PATCHES = "-[pucLU] --patch --unified --cc --word-diff --color-words --patch-with-stat --patch-with-raw";
const LISTS = `-a --decorate --graph --oneline --text ${SUMMARIES}`;

const CHOOSES_COMMITS =
  "-[0123456789GinS] --all --author --count --diff-filter --first-parent --follow --format --grep --max-count --max-parents --merges --no-merges --pretty --reverse --since --until";

const HISTORY: Program = {
  flags: "*",
  joined: "-[BCMU]",
  options: {
    text: "-[GLnS] --after --author --before --committer --grep --max-count --since --skip --until",
    read: "-O",
    write: "--output",
  },
};

export const READ_ONLY: Program = { operands: "text...", flags: "*", refine: readRepository };

/** A list of commits that an option can turn into patches. */
export const LISTS_COMMITS: Program = {
  ...READ_ONLY,
  options: { write: "--output" },
  refine(call, given) {
    readRepository(call);
    readBinaryPatches(call, given, subcommandOf(call) === "stash" ? "stash" : "any");
  },
};

/** Subcommands that change nothing. */
export const readingCommands = (): Programs => ({
  status: READ_ONLY,
  "name-rev show-ref show-branch for-each-ref ls-tree count-objects cherry var version check-ignore check-attr check-ref-format check-mailmap verify-commit verify-tag verify-pack patch-id help":
    READ_ONLY,
  describe: {
    ...READ_ONLY,
    refine(call, given) {
      readRepository(call);
      if (!given.has("--dirty --broken")) call.output = refName(call);
    },
  },
  "merge-base": { ...READ_ONLY, prints: "number" },
  "log whatchanged shortlog range-diff diff-tree diff-index diff-files": {
    ...HISTORY,
    refine(call, given) {
      readContent(call, given, given.has(PATCHES));
      const onlyLists = given.options.every(({ name }) => isListed(name, CHOOSES_COMMITS) || isListed(name, LISTS));
      if (!onlyLists || subcommandOf(call) === "range-diff")
        readBinaryPatches(call, given, subcommandOf(call) === "log" ? "log" : "any");
      const addsLines = given.options.some(({ name }) => !isListed(name, CHOOSES_COMMITS));
      if (/^(?:t?format:)?%[hH]$/.test(known(given.value("--format --pretty")) ?? "") && !addsLines) {
        call.output = { ...someNumber(call.cause.source), many: !given.has("-1") };
      }
    },
  },
  "rev-list": {
    ...HISTORY,
    refine(call, given) {
      readRepository(call);
      if (!given.has("--format --pretty") && given.options.every(({ name }) => isListed(name, CHOOSES_COMMITS))) {
        call.output = { ...someNumber(call.cause.source), many: !given.has("-1 --count") };
      }
    },
  },
  show: {
    ...HISTORY,
    refine(call, given) {
      readContent(call, given, given.has(PATCHES) || !given.has(SUMMARIES));
      readBinaryPatches(call, given, "show");
    },
  },
  diff: { ...HISTORY, refine: readDiff },
  "blame annotate": {
    flags: "*",
    options: { text: "-L --ignore-rev", read: "-S --contents --ignore-revs-file" },
    refine: (call, given) => readContent(call, given, true),
  },
  "cat-file": { flags: "*", refine: (call, given) => readContent(call, given, !given.has("-[est]")) },
  "rev-parse": {
    ...READ_ONLY,
    refine(call, given) {
      readRepository(call);
      const [only, ...others] = call.args.slice(call.args.indexOf("rev-parse") + 1);
      if (only === "--show-toplevel" && others.length === 0) call.output = repositoryOf(call) && `${rootOf(call)}\n`;
      else if (given.operands.length === 1 && /^HEAD[~^\d]*$/.test(known(given.operands[0]) ?? "")) {
        if (given.options.every(({ name }) => name === "--short" || name === "--verify"))
          call.output = someNumber(call.cause.source);
        else if (only === "--abbrev-ref" && others.length === 1) call.output = refName(call);
      }
    },
  },
  "ls-files": {
    operands: "text...",
    flags: "*",
    options: { text: "-x --exclude", read: "-X --exclude-from" },
    refine(call, given) {
      readRepository(call);
      if (given.options.some(({ name }) => !/^(?:-[cmz]|--cached|--modified)$/.test(name))) return;
      const isChanged = given.has("-m --modified") && !given.has("-c --cached");
      call.output = trackedNames(call, given.operands, "cwd", isChanged);
    },
  },
  grep: {
    flags:
      "-[0123456789acEFGhHiIlLnopPqrvwWz] --all-match --and --basic-regexp --break --cached --color --column --count --exclude-standard --extended-regexp --files-with-matches --files-without-match --fixed-strings --full-name --function-context --heading --ignore-case --invert-match --line-number --name-only --no-color --no-exclude-standard --no-index --not --null --only-matching --or --perl-regexp --quiet --recurse-submodules --show-function --text --untracked --word-regexp",
    options: {
      text: "-[ABCem] --after-context --before-context --context --max-count --max-depth --threads",
      read: "-f",
    },
    refine: readMatches,
  },
});

/** History is not hidden, but a file that the command names is read like any other. */
function readContent(call: Invocation, given: Arguments, showsContent: boolean): void {
  readRepository(call);
  const ranges = given.values("-L").flatMap((range) => known(range)?.match(/(?<=:)[^:]+$/) ?? []);
  for (const range of ranges) call.use("read", range);
  for (const [index, operand] of given.operands.entries()) {
    const isPath = index >= (given.separator ?? Infinity);
    const texts = typeof operand === "string" || operand.choices ? possibilities(operand) : [operand.shape ?? ""];
    const isRevision = typeof operand !== "string" && operand.isName && !isPath && !operand.text.includes(":");
    if (showsContent && typeof operand !== "string" && !operand.shape && !possibilities(operand) && !isRevision)
      call.use("read", operand);
    for (const text of texts ?? []) {
      const inside = isPath ? undefined : /^(?::\d:|(?:[^:{]|\{[^}]*\})*:)(?![/(!^])(.+)/s.exec(text)?.[1];
      if (inside !== undefined && !given.has("-[et]"))
        call.use("read", /^\.\.?\//.test(inside) ? inside : posix.join(rootOf(call), inside));
      else if (showsContent && !/^:|\0/.test(text) && (isPath || isOnDisk(call, text))) call.use("read", text);
    }
  }
}

function readDiff(call: Invocation, given: Arguments): void {
  // With two paths of which one is outside the repository, git compares them as `diff` does.
  const root = repositoryOf(call)?.root;
  const isOutside = (operand: Value): boolean =>
    root === undefined || !`${posix.resolve(call.path(operand) ?? root)}/`.startsWith(`${root}/`);
  if (given.has("--no-index") || (given.operands.length === 2 && given.operands.some(isOutside))) {
    for (const operand of given.operands) call.apply("read-tree", operand);
    readRepository(call);
    return;
  }
  readContent(call, given, given.has(PATCHES) || !given.has(SUMMARIES));
  readBinaryPatches(call, given, "diff");
  if (given.has("--name-only") && !given.has("--relative --line-prefix")) {
    const revisions = given.operands.slice(0, given.separator);
    call.output = trackedNames(
      call,
      given.operands.slice(revisions.length),
      "top",
      revisions.every((word) => word === "HEAD"),
    );
  }
}

function readMatches(call: Invocation, given: Arguments): void {
  readRepository(call);
  const first = given.has("-[ef]") ? 0 : 1;
  const pathspecs = given.operands.filter(
    (word, index) =>
      index >= first &&
      (index >= (given.separator ?? Infinity) || typeof word !== "string" || /[*?]/.test(word) || isOnDisk(call, word)),
  );
  const walk = {
    skipIgnored:
      !given.has("--no-exclude-standard") &&
      !call.analysis.disk.mayUnignore() &&
      (!given.has("--no-index") || given.has("--exclude-standard")),
    excludeFolders: [".git"],
  };
  const excluded = pathspecs.flatMap((word) => /^:(?:[!^]|\(exclude\))(\*[^/{]*)$/.exec(known(word) ?? "")?.[1] ?? []);
  const chosen = pathspecs.filter((word) => !/^:(?:[!^]|\(exclude\))/.test(known(word) ?? ""));
  for (const pathspec of chosen.length > 0 ? chosen : ["."]) {
    const text = known(pathspec) ?? "";
    const ending = /\*(\.\w+)$/.exec(text)?.[1];
    const folder = text.startsWith(":")
      ? rootOf(call)
      : /[*?[]/.test(text)
        ? posix.dirname(text.replace(/[*?[].*/s, "x"))
        : pathspec;
    call.use("read-tree", folder, { ...walk, exclude: excluded, include: ending ? [`*${ending}`] : undefined });
  }
  const revisions = given.operands.slice(first).filter((word) => !pathspecs.includes(word));
  if (printsBinary(given)) for (const revision of revisions) readCommit(call, revision, chosen);
  if (given.has("-l --name-only --files-with-matches") && !given.has("--no-index --untracked --full-name")) {
    const { choices } = trackedNames(call, chosen, "cwd", false);
    call.output = oneOf(call.cause.source, () => choices?.list(), {
      folders: ["."],
      names: undefined,
      byContent: true,
    });
  }
}

function trackedNames(
  call: Invocation,
  pathspecs: readonly Value[],
  start: "cwd" | "top",
  onlyChanged: boolean,
): Vague {
  return oneOf(call.cause.source, () => {
    const repository = repositoryOf(call);
    const changed = (): string[] | undefined =>
      repository?.changes()?.flatMap(({ path, untracked }) => (untracked ? [] : path));
    const paths = (onlyChanged ? changed() : repository?.tracked())?.concat(
      call.analysis.disk.writtenBelow(rootOf(call)),
      hasRun(call, "add stage") ? (repository?.changes()?.map(({ path }) => path) ?? []) : [],
    );
    return paths && spelledFrom(call, paths.filter(pathspecTest(call, pathspecs)), start);
  });
}
