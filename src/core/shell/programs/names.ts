import type { Invocation } from "../invocation.ts";
import type { Arguments } from "../options.ts";
import type { Programs } from "../program.ts";
import { known, oneOf, type Value } from "../value.ts";
import { listThroughLinks } from "./listing.ts";

const FOLLOWS = "-[DHL] --dereference --dereference-args --dereference-command-line";

/** Programs that show the names and sizes of files, but not their content. */
export const namePrograms = (): Programs => ({
  "ls dir vdir exa eza": {
    flags: "*",
    options: { text: "-I --ignore --hide --width --tabsize --format --sort --time-style --block-size" },
    refine(call, given) {
      // In `ls -d */` the slash only picks the folders, and none of them is opened.
      const onlyNames = given.has("-d --directory") && /^(?:ls|v?dir)$/.test(call.name) && !given.has(FOLLOWS);
      const operands = given.operands.map((word) => (onlyNames && known(word)?.replace(/(?<=[^/])\/$/, "")) || word);
      listOperands(call, operands, !given.has("-[dlF] --directory") || given.has(FOLLOWS));
      if (given.has("-R --recursive") && given.has("-L --dereference")) listThroughLinks(call, given.operands);
      printNames(call, given);
    },
    examples: {
      "ls -la": "read .",
      "ls dir .env": "read dir; name .env",
      "ls dir/*.ts | xargs cat": "read dir; name dir/x.ts; read dir/x.ts",
    },
  },
  tree: {
    operands: "list...=.",
    flags: "-[aACdDfFghiJnNpQqrsStuUvxX] --dirsfirst --du --gitignore --noreport --prune --matchdirs",
    options: { text: "-[ILP] --charset --filelimit --sort", write: "-o" },
    examples: { "tree -L 2 -I node_modules dir": "read dir", "tree -o a": "write a; read ." },
  },
  du: {
    flags: "*",
    options: { text: "-[Bdt] --max-depth --exclude --threshold", read: "-X --exclude-from", script: "--files0-from" },
    refine(call, given) {
      listOperands(call, given.operands, given.has(FOLLOWS));
      if (given.has("-L --dereference")) listThroughLinks(call, given.operands);
    },
    examples: { "du -d 1 -h dir": "read dir" },
  },
  stat: {
    operands: "name...",
    flags: "*",
    options: { text: "-c --format --printf" },
    examples: { "stat -c %s .env": "name .env" },
  },
  "readlink realpath": {
    operands: "name...",
    flags: "*",
    refine(call, given) {
      const [operand, ...others] = given.operands;
      const path = operand === undefined || others.length > 0 ? undefined : call.path(operand);
      const resolves =
        given.options.every(({ name }) => /^-[fm]$/.test(name)) && (call.name === "realpath" || given.has("-[fm]"));
      if (path && resolves && call.analysis.surroundings.kind(path)) {
        call.output = `${call.analysis.surroundings.realPath(path)}\n`;
      }
    },
    examples: { 'cat "$(realpath dir/../a)"': "name a; read a" },
  },
});

function printNames(call: Invocation, given: Arguments): void {
  const operands = given.operands.length > 0 ? given.operands : ["."];
  if (given.options.some(({ name }) => !/^-[1AdrStU]$/.test(name))) return;
  const namesOf = (operand: Value): readonly string[] | undefined => {
    const path = call.path(operand);
    if (path === undefined) return undefined;
    if (given.has("-d") || !call.isFolder(operand)) return [`${operand}`];
    const names = call.analysis.disk.list(path).map(({ name }) => name);
    return names.filter((name) => given.has("-A") || !name.startsWith("."));
  };
  call.output = oneOf(call.cause.source, () => {
    const lists = operands.map(namesOf);
    return lists.every((list) => list !== undefined) ? lists.flat() : undefined;
  });
}

function listOperands(call: Invocation, operands: readonly Value[], followsLinks: boolean): void {
  for (const operand of operands.length > 0 ? operands.flatMap((each) => call.eachOf(each)) : ["."]) {
    call.use(!followsLinks && call.isFolder(operand) && call.isLink(operand) ? "name" : "list", operand);
  }
}
