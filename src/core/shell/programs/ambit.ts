import type { Invocation } from "../invocation.ts";
import { isListed } from "../options.ts";
import type { Programs } from "../program.ts";
import { after, known, startOf, type Value } from "../value.ts";

const SCRIPT = /\/(ambit|ambit-run|ambit-guard)(?:\.cjs|\/dist\/cli\.cjs)?$/;
const ONLY_REPORT = "check log doctor approvals diff replay completion help";

export const ambitPrograms = (): Programs => ({
  "ambit-run.cjs ambit-run.bash": {
    raw: true,
    refine: (call, { operands }) =>
      readAmbit(call, ["run", "--ticket", operands.at(-2) ?? "", "--shell", operands.at(-1) ?? ""]),
    examples: {
      "node bin/ambit-run.cjs state ticket 'rm a'": "unknown; read bin/ambit-run.cjs; delete a",
      "bash bin/ambit-run.bash node state ticket 'rm a'": "read bin/ambit-run.bash; unknown; delete a",
    },
  },
  "ambit ambit.cjs ambit-guard": {
    raw: true,
    informs: "--version --help -h",
    refine: (call, { operands }) => readAmbit(call, operands),
    examples: {
      "ambit check shell 'rm a'": "",
      "ambit check --policy a read b": "read a",
      "ambit run -- rm a": "delete a",
      "ambit run --shell 'rm a'": "delete a",
      "ambit verify": "unknown",
    },
  },
});

/** `node path/to/ambit.cjs trust` is `ambit trust`, and the rules about that must hold for it. */
export function runAmbitScript(call: Invocation, words: readonly Value[]): void {
  const { disk, surroundings } = call.analysis;
  for (const [index, word] of words.entries()) {
    const path = typeof word === "string" && word.length < 1024 ? call.path(word) : undefined;
    if (path === undefined) continue;
    const isFile = disk.kind(path) === "file";
    const name = [path, isFile ? surroundings.realPath(path) : ""].map((each) => SCRIPT.exec(each)?.[1]).find(Boolean);
    if (name) call.run([name === "ambit-run" ? "ambit-run.cjs" : "ambit", ...words.slice(index + 1)]);
    if (name || isFile) return;
  }
}

function readAmbit(call: Invocation, words: readonly Value[]): void {
  call.means(["ambit", ...words]);
  const [command = "help", ...args] = words;
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const optionValue = (option: string): Value | undefined => {
    const at = args.slice(0, end).findIndex((word) => word === option || startOf(word).startsWith(`${option}=`));
    const word = args[at];
    return word === option ? args[at + 1] : word && after(word, option.length + 1);
  };
  const files = command === "diff" ? args.filter((word) => !startOf(word).startsWith("-")) : [optionValue("--policy")];
  for (const file of files) if (file !== undefined) call.use("read", file);

  const script = optionValue("--shell");
  if (command === "run" && script !== undefined) call.runShell(script);
  else if (command === "run" && end < args.length) call.run(args.slice(end + 1));
  else if (!isListed(known(command) ?? "", ONLY_REPORT)) call.runsCode();
}
