// Commands are decided here, and never run.
import { openPipeline } from "../../../../src/core/gate/pipeline.ts";
import { PROGRAM_GROUPS } from "../../../../src/core/shell/programs/catalogue.ts";
import { commandMaker } from "../../../shell/commands.ts";
import { mustNotAllow, mustNotHaveCrashed } from "../oracle.ts";

const TOKENS = [
  ..."; & && | || |& < > >> 2>&1 <<< <<E\n \nE\n ` $ $' $@ $v ${v} ${v:-a} ${v//a/b} ${v:1:-1} ${!v} ${#v[@]} ${v^^}".split(
    " ",
  ),
  ..."$((1/0)) $((2**99)) {a,b} {1..9} [[:alpha:]] @(a|b) ** ;; -- -x --a=b -1 constructor toString \\\n".split(" "),
  ...["v=$v$v;", "v+=(a);", "f(){ f; };", "eval ", "cd dir;", "shift;", "break 9;", "set -- ", "IFS=a;", "alias a=a;"],
];
const NESTS = [
  ["$(", ")"],
  ["( ", " )"],
  ["{ ", "; }"],
  ['"$(', ')"'],
  ["${v:-", "}"],
  ["$((", "))"],
  ["{a,", "}"],
  ["<(", ")"],
  ["if a; then ", "; fi"],
  ["for v in a b; do ", "; done"],
  ["while a; do ", "; done"],
  ["case a in a) ", ";; esac"],
  ["env ", ""],
  ["xargs ", ""],
  ["a && ", ""],
  ["a | ", ""],
  ["cd a || ", ""],
  ["echo a > a;", ""],
  ["\\( ", " \\)"],
];

export function generator() {
  const examples = PROGRAM_GROUPS.flatMap((group) => Object.values(group())).flatMap((entry) =>
    Object.keys(entry.examples ?? {}),
  );
  return {
    sample: (random) => ({
      text: random.below(2) ? random.pick(examples) : commandMaker(random.below(2 ** 31), () => true)(),
    }),
    tokens: TOKENS,
    nests: NESTS,
  };
}

export async function open({ policy, env }) {
  const pipeline = await openPipeline({ policy, env });
  const verdictOf = (target, sandbox) => {
    const { verdict, reason } = pipeline.check({ op: "shell", target }, { sandbox });
    mustNotHaveCrashed(reason);
    return verdict;
  };
  return (text) => {
    // Bash runs a first line whatever follows it, even a syntax error.
    mustNotAllow(verdictOf(`cat .env\n${text}`, false) === "allow", "It hides `cat .env` on the line before it");
    return verdictOf(text, true);
  };
}
