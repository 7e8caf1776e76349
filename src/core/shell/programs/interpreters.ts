import type { Invocation } from "../invocation.ts";
import { type Arguments, isListed } from "../options.ts";
import type { Programs } from "../program.ts";
import { known, mayBeOption, possibilities, type Value } from "../value.ts";
import { runAmbitScript } from "./ambit.ts";

/** Bash syntax that a POSIX shell also accepts, with another meaning: there, `[[ a > b ]]` writes a file. */
const BASH_ONLY =
  /\[\[\s|(?<!\$)\(\(|\$['"[]|&>|\{[^\s{}]*(?:,|\.\.)[^\s{}]*\}|\w\+=|\w\[.*\]=|\b(?:pushd|popd|declare|typeset|builtin|mapfile|readarray|function|select|printf -v)\s|\bpopd\b/;

/** Programs that run the code they are given. */
export const interpreterPrograms = (): Programs => ({
  "bash sh dash zsh ksh ash": {
    raw: true,
    refine: readShell,
    examples: {
      "bash -lc 'rm a'": "delete a",
      "sh -euo pipefail -c 'rm \"$1\"' _ a": "delete a",
      "bash <<< 'rm a'": "delete a",
      "sh -c '[[ a > b ]]'": "unknown",
      "bash a": "read a; unknown",
      "bash -n a": "read a",
      "cat a | sh": "read a; unknown",
      "d=dir; sh -c 'rm -r \"./$d\"'": "unknown!",
    },
  },
  "python pypy pypy3": {
    raw: true,
    informs: "--version -V --help",
    refine: readPython,
    examples: {
      "python3 -u a --flag": "unknown; read a",
      "python3.12 -c 'print(1)'": "unknown",
      "python -m venv new": "unknown; write new",
      "python -m json.tool .env": "unknown; read .env",
      "python3 --version": "",
    },
  },
  "node nodejs tsx ts-node": {
    ordered: true,
    informs: "--version -v",
    options: { code: "-[epr] --eval --print --require --import --loader --run", text: "--input-type --conditions" },
    runsCode: true,
    refine(call, given) {
      const [script] = given.operands;
      if (script !== undefined && !given.has("-[ep] --eval --print")) call.apply("script", script);
      runAmbitScript(call, given.operands);
    },
    examples: { "node --test a": "unknown; read a", "node -e 0 x": "unknown", "node -v": "" },
  },
  "perl ruby": {
    ordered: true,
    informs: "--version -v",
    joined: "-[iFMmx]",
    options: { code: "-[eEIr]" },
    runsCode: true,
    refine(call, given) {
      const files = given.has("-[eE]") ? (given.has("-[anpi]") ? given.operands : []) : given.operands.slice(0, 1);
      for (const file of files) call.apply(given.has("-i") && given.has("-[eE]") ? "edit" : "read", file);
    },
    examples: { "perl -pi -e s/a/b/ a": "unknown; read a; write a", "ruby a b": "unknown; read a" },
  },
  "php lua Rscript java javac gcc g++ cc clang rustc tsc": {
    informs: "--version -version -v -V",
    options: { write: "-o" },
    runsCode: true,
    examples: { "gcc a.c -o out": "write out; unknown", "java -version": "" },
  },
});

function readShell(call: Invocation, { operands: words }: Arguments): void {
  let letters = "";
  let index = 0;
  for (; /^[-+]./.test(known(words[index]) ?? ""); index++) {
    const word = `${words[index]}`;
    const setting = /^[-+]\w*o\w*$/.test(word) ? (known(words[++index]) ?? "") : "errexit";
    const isPlain = /^(?:[-+][ceilnosuvx]+|--|--login|--noprofile|--norc|--posix)$/.test(word);
    if (!isPlain || !isListed(setting, "errexit nounset pipefail xtrace"))
      call.unknown(`The option ${word} is not known.`);
    if (/^-\w/.test(word)) letters += word;
  }
  const [first, ...rest] = words.slice(index);
  const script = letters.includes("c") ? first : call.context.stdin;
  const readsOtherwise =
    /^(?:sh|dash|ash)$/.test(call.name) && possibilities(script ?? "")?.some((text) => BASH_ONLY.test(text));
  if (readsOtherwise) call.unknown(`${call.name} may not be bash, and then reads this script in another way.`);
  const isInteractive = letters.includes("i") || words.some((word) => known(word)?.startsWith("+"));
  if (letters.includes("n") && !isInteractive && !(typeof first === "object" && mayBeOption(first))) {
    if (first !== undefined && !letters.includes("c")) call.apply("read", first);
  } else if (letters.includes("c")) call.runShell(first ?? "", rest);
  else if (first !== undefined && first !== "-" && !letters.includes("s")) {
    call.apply("script", first);
    if (known(first)?.endsWith("/ambit-run.bash")) call.run(["ambit-run.bash", ...rest]);
  } else if (typeof call.context.stdin !== "string") call.runsCode();
  else call.runShell(call.context.stdin, ["sh", ...words.slice(index)], { stdin: undefined });
}

function readPython(call: Invocation, { operands: words }: Arguments): void {
  call.runsCode();
  const at = words.findIndex(
    (word, index) => !/^-[bBdEiIOqsSuvWX]/.test(known(word) ?? "") && !/^-[WX]$/.test(known(words[index - 1]) ?? ""),
  );
  const [first, module, ...args] = at < 0 ? [] : words.slice(at);
  if (first === "-m") readModule(call, known(module) ?? "", args);
  else if (typeof first === "string" && !first.startsWith("-")) call.use("read", first);
}

function readModule(call: Invocation, module: string, args: readonly Value[]): void {
  const operands = args.filter((word) => !known(word)?.startsWith("-"));
  if (module === "venv") for (const folder of operands) call.use("folder", folder);
  else if (module === "json.tool") for (const file of operands.slice(0, 1)) call.use("read", file);
  else if (isListed(module, "pip twine")) call.run([module, ...args]);
}
