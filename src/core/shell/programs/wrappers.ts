import { splitVague } from "../fields.ts";
import type { Invocation } from "../invocation.ts";
import type { Arguments } from "../options.ts";
import type { Programs } from "../program.ts";
import { after, anyLineOf, concatenate, known, startOf, vague } from "../value.ts";
import { runFilledIn } from "./find.ts";

/** Programs that start another. */
export const wrapperPrograms = (): Programs => ({
  env: {
    ordered: true,
    flags: "-[0iv] --ignore-environment --null",
    options: { text: "-u --unset", directory: "-C --chdir", shell: "-S --split-string" },
    refine(call, given) {
      if (given.has("-S --split-string")) call.unknown("It splits its command by rules of its own.");
      runWithVariables(call, given);
    },
    examples: { env: "", "env -C dir A=1 cat x.ts": "read dir/x.ts", "env PATH=. ls": "unknown; read ." },
  },
  "timeout gtimeout": {
    operands: "text command",
    flags: "-v --foreground --preserve-status --verbose",
    options: { text: "-[ks] --kill-after --signal" },
    examples: { "timeout -s KILL 5 rm a": "delete a" },
  },
  nice: {
    operands: "command",
    flags: "-[0123456789]",
    options: { text: "-n --adjustment" },
    examples: { "nice -n 19 rm a": "delete a" },
  },
  ionice: { operands: "command", flags: "-t", options: { text: "-[cn]" }, examples: { "ionice -c3 rm a": "delete a" } },
  stdbuf: {
    operands: "command",
    options: { text: "-[eio] --error --input --output" },
    examples: { "stdbuf -oL rm a": "delete a" },
  },
  "command busybox toybox unbuffer chronic caffeinate noglob shx": {
    operands: "command",
    examples: { "busybox rm a": "delete a" },
  },
  "nohup setsid": {
    ordered: true,
    flags: "-[fw] --fork --wait",
    refine: (call, { operands }) =>
      call.run(operands, { background: call.context.background || call.name === "setsid" }),
    examples: { "nohup rm a": "delete a" },
  },
  time: {
    operands: "command",
    flags: "-[alpqv] --append --portability --quiet --verbose",
    options: { text: "-f --format", write: "-o --output" },
    examples: { "/usr/bin/time -o b rm a": "write b; delete a" },
  },
  "taskset chrt": { operands: "text command", flags: "-[bcfior]", examples: { "taskset -c 0 rm a": "delete a" } },
  flock: {
    ordered: true,
    flags: "-[enosux] --exclusive --nonblock --shared --unlock",
    options: { text: "-[Ew] --timeout" },
    refine(call, { operands: [lock = "", ...command] }) {
      if (command.length > 0) call.use("write", lock);
      if (command[0] === "-c" || command[0] === "--command") call.runShell(command[1] ?? "");
      else call.run(command);
    },
    examples: { "flock b -c 'rm a'": "write b; delete a" },
  },
  watch: {
    ordered: true,
    flags: "-[bcdegtx] --color --differences --exec --no-title",
    options: { text: "-n --interval" },
    refine(call, given) {
      if (given.has("-x --exec")) call.run(given.operands);
      else call.runShell(concatenate(given.operands.flatMap((word) => [word, " "])));
    },
    examples: { "watch -n1 'ls; rm' a": "read .; delete a" },
  },
  "sudo doas pkexec": {
    ordered: true,
    flags: "-[AbEHiknPSsv] --login --non-interactive --preserve-env --shell --stdin",
    options: { text: "-[gpu] --group --prompt --user", directory: "-D --chdir" },
    refine(call, given) {
      call.unknown("It acts with another user's rights.");
      if (given.has("-i --login")) call.cwd = undefined;
      runWithVariables(call, given);
    },
    examples: { "sudo -u root rm a": "unknown; delete a" },
  },
  "su runuser script": {
    options: { shell: "-c --command" },
    runsCode: true,
    examples: { "su -c 'rm a'": "delete a; unknown" },
  },
  "strace ltrace valgrind xvfb-run rtk cross-env dotenv": {
    ordered: true,
    options: { text: "-[esp]", write: "-o" },
    runsCode: true,
    refine: runWithVariables,
    examples: { "strace -f -o b rm a": "write b; unknown; delete a" },
  },
  xargs: {
    ordered: true,
    flags: "-[0oprtx] --exit --interactive --no-run-if-empty --null --open-tty --replace --verbose",
    joined: "-[eil]",
    options: {
      text: "-[dEIJLnPs] --delimiter --max-args --max-chars --max-procs",
      read: "-a --arg-file",
    },
    refine: runForInput,
    examples: {
      "echo a b | xargs rm": "delete a; delete b",
      "echo a | xargs -I% cp % dir": "copy a dir/a",
      "cat a | xargs rm": "read a; unknown; unknown!",
      "cat a | xargs": "read a",
    },
  },
  parallel: {
    ordered: true,
    options: { text: "-[jnNIP] --jobs" },
    runsCode: true,
    refine(call, { operands }) {
      const end = operands.findIndex((word) => /^:::|^\{/.test(startOf(word)));
      const command = operands.slice(0, end < 0 ? undefined : end).flatMap((word) => known(word)?.split(" ") ?? word);
      if (command.length > 0) call.run([...command, { ...vague("its input"), many: true }], { stdin: undefined });
    },
    examples: { "parallel rm ::: a": "unknown; unknown; unknown!" },
  },
});

/** Runs `NAME=value... command`. */
export function runWithVariables(call: Invocation, given: Arguments): void {
  const operands = given.operands.slice(given.operands[0] === "-" ? 1 : 0);
  let { state } = call;
  // The command no longer sees these, whatever the shell holds.
  const dropped =
    given.has("-i --ignore-environment") || given.operands[0] === "-" || call.name === "sudo"
      ? [...state.variables.keys(), ...Object.keys(call.analysis.surroundings.variables)]
      : given.values("-u --unset").map((name) => known(name) ?? "");
  const unknowns = dropped.map((name) => [name, { values: [vague(`$${name}`)], exported: true }] as const);
  state = { ...state, variables: new Map([...state.variables, ...unknowns]) };

  while (operands[0] !== undefined) {
    const name = /^[^=]+(?==)/.exec(startOf(operands[0]))?.[0];
    if (name === undefined) break;
    state = call.withVariable(state, name, after(operands[0], name.length + 1));
    operands.shift();
  }
  call.output = call.run(operands, {}, state);
}

function runForInput(call: Invocation, given: Arguments): void {
  const placeholder = given.value("-[IJi] --replace") ?? (given.has("-i --replace") ? "{}" : undefined);
  const stdin = given.has("-a --arg-file") ? undefined : call.context.stdin;
  const isWhole = given.has("-0 --null") || /^(?:\n|\\n)$/.test(known(given.value("-d --delimiter")) ?? "");
  // Quotes and other delimiters cut the input in ways that are not followed here.
  const isClear =
    (isWhole || !given.has("-d --delimiter")) &&
    (typeof stdin !== "string" || !(isWhole ? /\n./s : /["'\\]|^[ \t]/m).test(stdin));
  const line = anyLineOf((isClear ? stdin : undefined) ?? vague("its input"));
  if (typeof line === "string" || given.operands.length === 0) return;

  if (typeof placeholder === "string")
    runFilledIn(call, given.operands, placeholder, { ...line, many: given.has("-J") });
  else if (placeholder !== undefined) call.unknown("Where its input goes in the command is not known.");
  else call.run([...given.operands, { ...(isWhole ? line : splitVague(line)), many: true }], { stdin: undefined });
}
