import { startingFrom } from "../../model/paths.ts";
import type { Invocation } from "../invocation.ts";
import type { Arguments } from "../options.ts";
import type { Programs } from "../program.ts";
import { Site } from "../site.ts";
import { isMany } from "../state.ts";
import {
  concatenate,
  known,
  mayBeOption,
  oneOf,
  possibilities,
  shown,
  transformed,
  type Vague,
  type Value,
} from "../value.ts";
import { type Action, FindExpression } from "./find-expression.ts";
import { listThroughLinks, visitTrees } from "./listing.ts";

export const findPrograms = (): Programs => ({
  "find gfind": {
    raw: true,
    refine: readFind,
    examples: {
      "find -name '*.ts' -mtime -1": "read .",
      "find dir -name '*.log' -delete": "read dir; delete dir/y.log",
      "find dir -delete -name '*.log'": "read dir; delete dir; delete dir/x.ts; delete dir/y.log",
      "find . -path ./dir -prune -o -name '*.log' -exec rm {} +": "read .",
      "find dir -type f -exec mv {} {}.old \\;": "read dir; move dir/x.ts dir/x.ts.old; move dir/y.log dir/y.log.old",
      "find dir -name '*.ts' -execdir rm {} \\;": "read dir; delete dir/x.ts",
      "find . -maxdepth 1 -name '.e*' -print0 | xargs -0 cat": "read .; read .env",
      "find dir -fprint out": "read dir; write out",
      "find dir $X": "read dir; unknown; unknown",
    },
  },
});

function readFind(call: Invocation, { operands: words }: Arguments): void {
  const start = words.findIndex((word) => !/^-(?:[HLPEXdsx]|O\d)$/.test(known(word) ?? ""));
  const rest = start < 0 ? [] : words.slice(start);
  const end = rest.findIndex((word) => /^(?:-.|[(!]$)/.test(known(word) ?? ""));
  const named = end < 0 ? rest : rest.slice(0, end);
  const roots = named.length > 0 ? named : ["."];
  const expression = new FindExpression(rest.slice(named.length));
  for (const root of roots) call.use("list", root);
  const stranger = expression.stranger ?? roots.find((root) => typeof root !== "string" && mayBeOption(root));
  if (stranger !== undefined) call.unknown(`What ${shown(stranger)} makes find do is not known.`);

  const prunes = !words.some((word) => word === "-depth" || word === "-d" || word === "-delete");
  const followLinks = words.includes("-L") || words.includes("-follow");
  if (followLinks) listThroughLinks(call, roots);
  const site = new Site(call.context, call.cwd, call.cause);
  const namesFor = (action: Action): Vague => {
    const list = (): string[] | undefined => {
      const names: string[] = [];
      const isWhole = visitTrees(site, roots, followLinks, (found) => {
        const fired = new Map<Action, boolean>();
        if (found.depth >= expression.depths["-mindepth"]) expression.test(found, true, fired);
        if (fired.has(action)) names.push(found.path);
        const isPruned = prunes && [...fired].some(([{ name }, isSure]) => isSure && name === "-prune");
        return !isPruned && found.depth < expression.depths["-maxdepth"];
      });
      return isWhole ? names : undefined;
    };
    return oneOf("what find finds", list, { folders: roots, names: requiredName(words), followLinks });
  };

  for (const action of expression.actions) {
    if (action.name === "-delete") call.use("delete", namesFor(action));
    else if (action.name.startsWith("-f")) call.use("write", action.words[0] ?? "");
    else if (/^-(?:exec|ok)/.test(action.name)) execute(call, action, namesFor(action));
  }
  const [only, ...others] = expression.actions.filter(({ name }) => name !== "-prune" && name !== "-quit");
  if (only && others.length === 0 && /^-print0?$/.test(only.name)) call.output = namesFor(only);
}

/** The `-name` glob that every result must match, if there is no `-o`, and no negation or action comes before it. */
function requiredName(words: readonly Value[]): string[] | undefined {
  const at = words.indexOf("-name");
  const glob = known(words[at + 1]);
  const isPlain = !words.some(
    (word, index) =>
      word === "-o" || word === "-or" || (index < at && /^(?:!|-not|-exec|-ok|-delete|-print)/.test(known(word) ?? "")),
  );
  return at >= 0 && isPlain && glob !== undefined && !/[{/]/.test(glob) ? [glob] : undefined;
}

function execute(call: Invocation, { name, words }: Action, names: Vague): void {
  const { cwd } = call;
  const inOwnFolder = name.endsWith("dir");
  const paths = inOwnFolder && cwd !== undefined ? transformed(names, (path) => startingFrom(cwd, path)) : names;
  const found = typeof paths === "string" ? paths : { ...paths, many: words.at(-1) === "+" };
  if (inOwnFolder) call.cwd = undefined;
  runFilledIn(call, words.slice(0, -1), "{}", found);
  call.cwd = cwd;
}

/** Runs a command with a value wherever a placeholder stands in it. */
export function runFilledIn(call: Invocation, words: readonly Value[], placeholder: string, value: Value): void {
  const holdsIt = (word: Value): word is string => typeof word === "string" && word.includes(placeholder);
  // In `mv {} {}.old` both stand for the same name, so the names are taken one by one.
  const names = words.filter(holdsIt).length > 1 && !isMany(value) ? possibilities(value) : undefined;
  for (const each of names ?? [value]) {
    const filled = (word: string): Value =>
      concatenate(
        word.split(placeholder).flatMap((piece, index) => (index > 0 ? [each, piece] : piece)),
        word,
      );
    call.run(
      words.map((word) => (holdsIt(word) ? filled(word) : word)),
      { stdin: undefined },
    );
  }
}
