import type { Invocation } from "../invocation.ts";
import { type Arguments, isListed, parseArguments } from "../options.ts";
import type { Programs } from "../program.ts";
import { known, sample, type Value } from "../value.ts";

/** Programs that query JSON, YAML and databases. */
export const structuredPrograms = (): Programs => ({
  "jq gojq jaq": {
    raw: true,
    refine: readJq,
    examples: {
      "jq -r --arg x .env '.[$x]' a": "read a",
      "jq -n --rawfile x .env '$x'": "read .env",
      "jq -f a b": "read a; unknown; read b",
      "jq -n '$ARGS' --args x y": "",
    },
  },
  yq: {
    flags: "-[CeijMNnPryY] --inplace --in-place --no-colors --null-input --prettyPrint --raw-output --exit-status",
    options: { text: "-[Iop] --indent --input-format --output-format" },
    refine(call, given) {
      const operands = given.operands.slice(isListed(known(given.operands[0]) ?? "", "e ea eval eval-all") ? 1 : 0);
      // The filter may be left out, so a first word that names a file is taken for one as well.
      const [first] = operands;
      const isFile = first !== undefined && call.analysis.disk.kind(call.path(first) ?? "/") === "file";
      if (first !== undefined && /load|eval|system|import|include/.test(sample(first) ?? "eval")) call.runsCode();
      for (const file of operands.slice(isFile ? 0 : 1))
        call.apply(given.has("-i --inplace --in-place") ? "edit" : "read", file);
    },
    examples: { "yq -i '.a = 1' a": "read a; write a", "yq .env": "read .env", "yq -n 'load(\"x\")'": "unknown" },
  },
  openssl: {
    options: { read: "-in -inkey -key", write: "-out -keyout" },
    informs: "version",
    runsCode: true,
    examples: { "openssl base64 -in a -out b": "read a; write b; unknown" },
  },
  sqlite3: {
    operands: "read text...",
    options: { text: "-separator -cmd -newline -nullvalue", read: "-init" },
    informs: "--version -version",
    runsCode: true,
    examples: { "sqlite3 a .tables": "read a; unknown" },
  },
});

function readJq(call: Invocation, { operands: words }: Arguments): void {
  const rest: Value[] = [];
  for (let index = 0; index < words.length; index++) {
    const word = words[index] ?? "";
    const readsFile = isListed(known(word) ?? "", "--slurpfile --rawfile --argfile");
    if (readsFile) call.use("read", words[index + 2] ?? "");
    if (readsFile || word === "--arg" || word === "--argjson") index += 2;
    else rest.push(word);
  }
  const given = parseArguments(call, rest, {
    flags:
      "-[aCcefjMnRrSs] --args --ascii-output --color-output --compact-output --exit-status --from-file --join-output --jsonargs --monochrome-output --null-input --raw-input --raw-output --raw-output0 --seq --slurp --sort-keys --stream --tab --unbuffered",
    options: { text: "--indent" },
  });
  const [filter = ".", ...files] = given.operands;
  if (given.has("-f --from-file")) call.apply("script", filter);
  else if (/\b(?:import|include)\s*["#]/.test(sample(filter) ?? 'import"'))
    call.unknown("Its filter may load other files.");
  const named = Math.max(words.indexOf("--args"), words.indexOf("--jsonargs"));
  for (const file of files) if (named < 0 || words.indexOf(file) < named) call.apply("read", file);
}
