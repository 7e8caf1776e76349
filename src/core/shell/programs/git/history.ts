// In the sandbox git takes a banned file for a binary one, and prints none of it. A command that prints binary files
// too therefore reads each file of the commits that it shows. Git is asked for their names, never with the caller's options.
import type { Invocation } from "../../invocation.ts";
import { type Arguments, isListed } from "../../options.ts";
import { known, type Value } from "../../value.ts";
import { pathspecTest } from "./pathspec.ts";
import { hasRun, isOnDisk, repositoryOf } from "./repository.ts";

type Shows = "log" | "show" | "diff" | "format-patch" | "stash" | "any";

const NAMES = "-z --name-only --no-renames --no-relative --no-ext-diff --no-textconv --ignore-submodules".split(" ");
const LOG = ["log", "--format=", "--root", "--no-follow", ...NAMES];
const EVERY_COMMIT = [...LOG, "--all", "--reflog", "-m", "--full-history", "--ignore-missing"];
const COUNTS = "-[0123456789n] --max-count";
/** These change only how a patch looks, or where it goes. */
const LOOKS =
  "-[abopquwMU] --binary --color --format --full-index --no-color --no-ext-diff --oneline --output --patch --pretty --stat --text --unified";
const MAILING =
  "-[kNsv] --base --cc --cover-letter --numbered --output-directory --quiet --signoff --stdout --subject-prefix --to";
/** Git also takes the start of an option for the whole. */
const PRINTS_BINARY = /^(?:-a|--text|--bin(?:a|ar|ary)?)$/;

export function printsBinary(given: Arguments): boolean {
  return given.options.some(({ name }) => PRINTS_BINARY.test(name));
}

export function readBinaryPatches(call: Invocation, given: Arguments, shows: Shows): void {
  if (printsBinary(given)) readPatches(call, given, shows);
}

/** Reads the files whose changes a command prints. Where its commits are in doubt, those of the whole history. */
export function readPatches(call: Invocation, given: Arguments, shows: Shows): void {
  const { operands, separator } = given;
  const isPath = (word: Value, index: number): boolean =>
    separator === undefined ? isOnDisk(call, word) : index >= separator;
  const revisions = operands.filter((word, index) => !isPath(word, index)).flatMap((word) => known(word) ?? []);
  const pathspecs = operands.filter(isPath).flatMap((word) => known(word) ?? []);
  const isKnown = revisions.length + pathspecs.length === operands.length;
  const isPlain = given.options.every(({ name }) => keepsCommits(shows, name));
  const exact = isKnown && isPlain && !hasRun(call, "checkout switch reset") && questionFor(shows, given, revisions);
  const within = isKnown && !given.has("--follow --full-diff") ? pathspecs : [];
  readAll(
    call,
    (exact ? filesOf(call, [...exact, "--", ...pathspecs]) : undefined) ??
      filesOf(call, [...EVERY_COMMIT, ...revisions.flatMap(endsOf), "--", ...within]),
  );
}

/** Reads the files that a commit holds and the work tree lacks. The caller judges those on the disk. */
export function readCommit(call: Invocation, revision: Value, pathspecs: readonly Value[]): void {
  const name = known(revision);
  const listing = name && filesOf(call, ["ls-tree", "-rz", "--name-only", "--full-name", "--end-of-options", name]);
  const files = listing || filesOf(call, EVERY_COMMIT);
  readAll(
    call,
    files?.filter(pathspecTest(call, pathspecs)).filter((path) => !isOnDisk(call, path)),
  );
}

/** Any option of `log` may choose other commits, and few of the rest do. */
function keepsCommits(shows: Shows, option: string): boolean {
  if (shows === "diff" || shows === "stash") return !/^--merge/.test(option);
  return [COUNTS, LOOKS, shows === "format-patch" ? MAILING : ""].some((list) => isListed(option, list));
}

function questionFor(shows: Shows, given: Arguments, revisions: readonly string[]): string[] | undefined {
  const digits = given.options.map(({ name }) => /^-(\d)$/.exec(name)?.[1] ?? "").join("");
  const counts = [...(digits ? [digits] : []), ...given.values(COUNTS).map((value) => known(value) ?? "")];
  if (shows === "any" || counts.length > 1) return undefined;
  const limit = counts.map((count) => `--max-count=${count}`);
  const isRange = revisions.length > 1 || revisions.some((revision) => /\.\.|\^[!@-]/.test(revision));
  // Confined git sees no change to a banned file in the work tree, so the index stands for that.
  if (shows === "diff") return ["diff", ...NAMES, ...(isRange ? [] : ["--cached"]), ...revisions];
  if (shows === "stash") return [...LOG, "--walk-reflogs", "-m", "--ignore-missing", "refs/stash", ...revisions];
  if (shows === "show") return [...LOG, "--no-walk", "--cc", ...limit, ...revisions];
  const isSince = shows === "format-patch" && !isRange && limit.length === 0;
  return [...LOG, ...limit, ...revisions.map((revision) => (isSince ? `${revision}..` : revision))];
}

/** A diff shows files of both ends, so neither may exclude commits. */
function endsOf(revision: string): string[] {
  return revision
    .replace(/^\^|\^[!@-]\d*$/g, "")
    .split(/\.{2,3}/)
    .filter((end) => /^[^-]/.test(end));
}

function filesOf(call: Invocation, args: readonly string[]): readonly string[] | undefined {
  return call.cwd === undefined ? undefined : repositoryOf(call)?.filesNamedBy(call.cwd, args);
}

function readAll(call: Invocation, files: readonly string[] | undefined): void {
  for (const file of files ?? []) call.touch("read", file, { onLink: true });
  if (!files && (call.cwd === undefined || repositoryOf(call)))
    call.unknown("Which files of git's history it prints is not known.", true);
}
