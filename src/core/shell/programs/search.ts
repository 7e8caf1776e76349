import type { Walk } from "../../model/effect.ts";
import { startingFrom } from "../../model/paths.ts";
import { patternTest } from "../glob.ts";
import type { Invocation } from "../invocation.ts";
import type { Arguments } from "../options.ts";
import type { Programs } from "../program.ts";
import { isMany } from "../state.ts";
import { anyLineOf, known, oneOf, someNumber, type Value, vague } from "../value.ts";
import { visitTrees } from "./listing.ts";

const PATTERN = "-[ef] --regexp --file";
const PRINTS_NAMES = "-l --files-with-matches --files-without-match --files";

export const searchPrograms = (): Programs => ({
  "grep egrep fgrep rgrep ggrep zgrep": {
    flags:
      "-[0123456789abcEFGhHiIlLnoPqrRsTUvwxyzZ] --basic-regexp --binary --byte-offset --color --colour --count --dereference-recursive --extended-regexp --files-with-matches --files-without-match --fixed-strings --ignore-case --initial-tab --invert-match --line-buffered --line-number --line-regexp --no-filename --no-group-separator --no-ignore-case --no-messages --null --null-data --only-matching --perl-regexp --quiet --recursive --silent --text --with-filename --word-regexp",
    options: {
      text: "-[ABCdDem] --after-context --before-context --binary-files --context --devices --directories --exclude --exclude-dir --group-separator --include --label --max-count --regexp",
      read: "-f --file --exclude-from",
    },
    refine(call, given) {
      const followLinks = given.has("-R --dereference-recursive");
      const action = given.value("-d --directories");
      const recurses =
        followLinks ||
        given.has("-r --recursive") ||
        call.name === "rgrep" ||
        !/^(?:skip|read)$/.test(`${action ?? "read"}`);
      search(call, given, recurses ? { ...grepFilters(given), followLinks } : undefined, recurses);
    },
    examples: {
      "grep -n .env a": "read a",
      "grep -e x -f a b": "read a; read b",
      "grep -r x": "read-tree .",
      "grep -rl x dir --include='*.ts' | xargs sed -i s/x/y/": "read-tree dir; read dir/x.ts; write dir/x.ts",
    },
  },
  rg: {
    flags:
      "-[.0abcFhHiIlLnNopPqsSuUvVwxz] --binary --block-buffered --byte-offset --case-sensitive --column --count --count-matches --crlf --debug --files --files-with-matches --files-without-match --fixed-strings --follow --glob-case-insensitive --heading --hidden --ignore-case --include-zero --invert-match --json --line-buffered --line-number --line-regexp --max-columns-preview --multiline --multiline-dotall --no-column --no-config --no-filename --no-heading --no-ignore --no-ignore-dot --no-ignore-exclude --no-ignore-global --no-ignore-parent --no-ignore-vcs --no-line-number --no-messages --no-require-git --no-unicode --null --null-data --one-file-system --only-matching --passthru --pcre2 --pretty --quiet --search-zip --smart-case --stats --text --trim --type-list --unrestricted --vimgrep --with-filename --word-regexp",
    options: {
      text: "-[ABCdeEgjmMrtT] --after-context --before-context --color --colors --context --context-separator --encoding --engine --field-match-separator --glob --iglob --max-columns --max-count --max-depth --max-filesize --maxdepth --path-separator --pre-glob --regexp --replace --sort --sortr --threads --type --type-add --type-not",
      read: "-f --file --ignore-file",
      code: "--pre --hostname-bin",
    },
    refine(call, given) {
      const searchesHere = call.context.stdin === undefined || given.has("--files");
      // An ignore file can also bring hidden files in.
      const walk = {
        ...ripgrepWalk(given),
        ...(call.analysis.disk.mayUnignore() && { skipHidden: false, skipIgnored: false }),
      };
      if (!given.has("--type-list")) search(call, given, walk, searchesHere);
    },
    examples: {
      "rg -n x": "read-tree .",
      "cat a | rg x": "read a",
      "rg --files dir": "read dir",
      "rg -l x | xargs cat": "read-tree .; read a; read b; read dir/x.ts; read dir/y.log",
      "rg -l --hidden x | xargs touch": "read-tree .; unknown",
      "rg --pre cat x a": "unknown; read a",
    },
  },
  "ag ack": {
    flags: "-[cFHilLnQsSuvw] --hidden --nocolor --nogroup",
    options: { text: "-[ABCGm] --ignore --ignore-dir" },
    refine: (call, given) => search(call, given, {}, true),
    examples: { "ag -i x dir": "read-tree dir" },
  },
  "fd fdfind": {
    operands: "text list...=.",
    flags: "-[01aFgHiIlLpsu] --absolute-path --fixed-strings --follow --full-path --glob --hidden --no-ignore --print0",
    options: {
      text: "-[cdeEStj] --changed-before --changed-within --color --exclude --extension --max-depth --max-results --min-depth --size --type",
      code: "-[xX] --exec --exec-batch",
    },
    refine(call, given) {
      for (const program of given.values("-[xX] --exec --exec-batch")) {
        call.run([program, { ...vague("what fd finds"), many: true }]);
      }
    },
    examples: { "fd -e ts x dir": "read dir", "fd x -x rm": "unknown; read .; unknown; unknown!" },
  },
});

function search(call: Invocation, given: Arguments, walk: Walk | undefined, searchesHere: boolean): void {
  const onlyLists = given.has("--files");
  const hasPattern = onlyLists || given.has(PATTERN) || isMany(given.operands[0]);
  const named = given.operands.slice(hasPattern ? 0 : 1);
  const paths = named.every(isMany) && searchesHere ? [...named, "."] : named;
  for (const path of paths) {
    if (onlyLists) call.apply("list", path);
    else
      call.apply(
        walk && (typeof path !== "string" || call.analysis.disk.kind(call.path(path) ?? "/") !== "file")
          ? "read-tree"
          : "read",
        path,
        walk,
      );
  }

  const { stdin } = call.context;
  const isOneInput = paths.length < 2 && paths.every((path) => typeof path === "string" && !call.isFolder(path));
  if (given.has(PRINTS_NAMES)) call.output = namesFound(call, paths, !onlyLists, walk);
  else if (given.has("-c --count") && isOneInput && !given.has("-H --with-filename"))
    call.output = someNumber(call.cause.source);
  else if (given.has("-n") && isOneInput && given.options.every(({ name }) => /^-[EeFimnPvwx]$/.test(name))) {
    const lines = { ...vague(call.cause.source), hasLineNumbers: true, many: given.value("-m") !== "1" };
    if (paths.length === 1 || !searchesHere) call.output = lines;
  } else if (
    paths.length === 0 &&
    stdin !== undefined &&
    given.options.every(({ name }) => /^-[EeFiPvwxz]$/.test(name))
  ) {
    call.output = anyLineOf(stdin);
  }
}

/** Any file that the search reaches may be one that it names. */
function namesFound(
  call: Invocation,
  roots: readonly Value[],
  byContent: boolean,
  walk: Walk = { maxDepth: 0 },
): Value {
  const list = (): string[] | undefined => {
    const [include, exclude, excludeFolders] = [walk.include, walk.exclude, walk.excludeFolders].map((globs) =>
      globs?.some((glob) => /[/{]/.test(glob)) ? undefined : globs?.map((glob) => patternTest(glob)),
    );
    const repository =
      walk.skipIgnored && !walk.include && call.cwd ? call.analysis.surroundings.repository(call.cwd) : undefined;
    const ignored = new Set(repository?.strays("ignored")?.map((path) => path.replace(/\/$/, "")));
    const names: string[] = [];
    const isWhole = visitTrees(call, roots, walk.followLinks === true, ({ path, name, kind, depth }) => {
      const matches = (tests: typeof include): boolean | undefined => tests?.some((test) => test(name));
      const isHidden = walk.skipHidden && name.startsWith(".") && (include ? !matches(include) : !walk.include);
      const isIgnored = ignored.has(startingFrom(call.cwd ?? "/", path.replace(/^\.\//, "")));
      if (depth > 0 && (isHidden || isIgnored || matches(kind === "folder" ? excludeFolders : exclude))) return false;
      if (kind === "file" && (depth === 0 || matches(include) !== false)) names.push(path);
      return depth < (walk.maxDepth ?? Infinity);
    });
    return isWhole ? names : undefined;
  };
  return oneOf(call.cause.source, list, { folders: roots, names: walk.include, byContent });
}

/** The last filter that matches wins, and a file that none matches is read unless the first is `--include`. */
function grepFilters(given: Arguments): Walk {
  const filters = given.options.filter(({ name }) => name === "--include" || name === "--exclude");
  const lastInclude = filters.findLastIndex(({ name }) => name === "--include");
  const plain = (globs: readonly (Value | undefined)[]): string[] =>
    globs.flatMap((glob) => known(glob)?.match(/^[^{/]+(?=\/?$)/) ?? []);
  const include = given.values("--include").map(known);
  return {
    include: filters[0]?.name === "--include" && include.every((glob) => glob !== undefined) ? include : undefined,
    exclude: plain(filters.slice(lastInclude + 1).map(({ value }) => value)),
    excludeFolders: plain(given.values("--exclude-dir")),
  };
}

function ripgrepWalk(given: Arguments): Walk {
  const unrestricted = given.options.filter(({ name }) => name === "-u" || name === "--unrestricted").length;
  const globs = given.values("-g --glob").map(known);
  const isClear = !globs.includes(undefined) && !given.has("--iglob --glob-case-insensitive --ignore-file --type-add");
  const lastInclude = globs.findLastIndex((glob) => !glob?.startsWith("!"));
  const include = globs.flatMap((glob) => (glob === undefined || glob.startsWith("!") ? [] : glob));
  const excluded = globs.slice(lastInclude + 1).map((glob) => glob?.slice(1) ?? "");
  // A glob with a slash starts from the working folder, which need not be the root of the walk.
  const floating = (glob: string): boolean => !glob.replace(/^\*\*\/|\/(?:\*\*)?$/g, "").includes("/");
  const exclude = excluded.filter((glob) => floating(glob) && !glob.endsWith("/"));
  const depth = Number(known(given.value("-d --max-depth --maxdepth")));
  const followLinks = given.has("-L --follow");
  if (!isClear) return { followLinks };
  return {
    // A file type can name a hidden file, as `sh` names `.env`.
    skipHidden:
      unrestricted < 2 &&
      !given.has("-. --hidden") &&
      !given.values("-t --type").some((type) => /sh$|^all$|^$/.test(known(type) ?? "")),
    skipIgnored: unrestricted < 1 && !given.options.some(({ name }) => name.startsWith("--no-ignore")),
    followLinks,
    include:
      include.length > 0
        ? include.map((glob) => (floating(glob) || given.operands.length < 2 ? glob : glob.replace(/^.*\//, "")))
        : undefined,
    exclude,
    excludeFolders: excluded.filter(floating),
    maxDepth: Number.isInteger(depth) ? depth : undefined,
  };
}
