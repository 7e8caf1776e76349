import { runText } from "./analysis.ts";
import { read, set, setVariables, shift } from "./declarations.ts";
import { cd, popd, pushd } from "./directories.ts";
import type { Invocation } from "./invocation.ts";
import { echoed, formatted } from "./printing.ts";
import { type Exits, either, NEVER } from "./state.ts";
import { isNumeric, known, nameFor, sample, startOf, type Value, vague } from "./value.ts";

/** `run` starts another command in the same shell, passing over functions. */
type Builtin = (call: Invocation, run: (argv: readonly Value[]) => Exits) => Exits;

export const FILE_TEST = /^-(?:[bcdefghkprsuwxGLNOS]|nt|ot|ef)$/;

const succeed: Builtin = ({ state }) => ({ ok: [state], failed: [], output: "" });
const harmless: Builtin = ({ state }) => either(state);
const opaque: Builtin = (call) => {
  call.unknown(`What ${call.name} changes in the shell cannot be followed.`);
  return either(call.state);
};
/** A builtin that is harmless so long as its words, joined by spaces, fit a pattern. */
const harmlessWith =
  (words: RegExp): Builtin =>
  (call, run) =>
    (words.test(call.args.map((word) => sample(word) ?? "?").join(" ")) ? harmless : opaque)(call, run);
const onlyShows = harmlessWith(/^(?:-[rpl]|\w*)$/);

const BUILTINS: Readonly<Record<string, Builtin>> = {
  ":": succeed,
  true: succeed,
  false: ({ state }) => ({ ok: [], failed: [state], output: "" }),
  echo: (call) => either(call.state, echoed(call.args)),
  printf,
  pwd: (call) => {
    const folder = call.cwd && (call.args.includes("-P") ? call.analysis.surroundings.realPath(call.cwd) : call.cwd);
    return either(call.state, folder && `${folder}\n`);
  },
  cd,
  pushd,
  popd,
  test,
  "[": test,
  read,
  set,
  shift,
  unset,
  mapfile: readLines,
  readarray: readLines,
  getopts: (call) => setVariables(call, [...call.args.slice(1, 2), "OPTARG", "OPTIND"]),
  exit: leave,
  return: leave,
  break: jump,
  continue: jump,
  command,
  builtin: (call, run) => (call.args.length > 0 ? run(call.args) : either(call.state)),
  exec: (call) => {
    if (call.args.length > 0) call.run(call.args);
    return either(call.state);
  },
  eval: evaluate,
  source,
  ".": source,
  trap,
  shopt: harmlessWith(/^(?:-[pq] \w+|(?:-[su](?: globstar| extglob)+)?)$/),
  alias: onlyShows,
  hash: onlyShows,
  history: onlyShows,
  jobs: onlyShows,
  wait: harmlessWith(/^(?!.*-\w*p)/),
  type: harmless,
  dirs: onlyShows,
  disown: harmless,
  help: harmless,
  times: harmless,
  ulimit: harmless,
  umask: harmlessWith(/^(?:-S|0{1,2}[0-7]{2})?$/),
  unalias: harmless,
};

const BY_NAME = new Map(Object.entries(BUILTINS));

export function findBuiltin(name: string): Builtin | undefined {
  return BY_NAME.get(name);
}

function printf(call: Invocation): Exits {
  const [first = "", ...rest] = call.args;
  if (first === "-v") return setVariables(call, rest.slice(0, 1));
  if (startOf(first).startsWith("-v") || (typeof first !== "string" && first.start === "" && rest.length > 0)) {
    call.unknown("It may set a variable that cannot be named.");
  }
  return either(call.state, formatted(first === "--" ? rest : call.args));
}

function test(call: Invocation): Exits {
  for (const [index, word] of call.args.entries()) {
    const operand = call.args[index + 1];
    if (operand === undefined || operand === "]") break;
    if (FILE_TEST.test(known(word) ?? "")) call.use("name", operand);
    if (word === "-v" && !/^\w+$/.test(known(operand) ?? "")) call.unknown("A computed name can hold commands.");
  }
  return either(call.state);
}

function unset(call: Invocation): Exits {
  const names = call.args.filter((word) => word !== "-v" && word !== "-f");
  const functions = new Map([...call.state.functions].filter(([name]) => !names.includes(name)));
  if (call.args.includes("-f")) return either({ ...call.state, functions });
  if (functions.size < call.state.functions.size) call.unknown("It may remove a function or a variable.");
  // Unsetting a variable is harmless, unless the shell uses it for look-ups.
  const variables = new Map(call.state.variables);
  const plain = names.filter(
    (name) => /^(?!PATH$|HOME$)\w+$/.test(known(name) ?? "") && !variables.get(`${name}`)?.readOnly,
  );
  for (const name of plain) variables.set(`${name}`, { values: [call.context.frame ? vague(`$${name}`) : ""] });
  if (plain.includes("IFS")) variables.delete("IFS");
  call.state = { ...call.state, variables };
  return setVariables(
    call,
    names.filter((name) => !plain.includes(name)),
  );
}

function readLines(call: Invocation): Exits {
  const names = call.args.filter((word) => word !== "-t");
  return setVariables(call, names.length > 0 ? names : ["MAPFILE"], [{ ...vague("the input"), many: true }]);
}

/** Given an argument that is not one number, the builtin prints an error and the shell goes on. */
function leave({ name, args, state, context }: Invocation): Exits {
  const destination = name === "return" ? context.frame?.returns : context.shell.exits;
  (destination ?? context.shell.exits).push(state);
  return destination && args.length < 2 && args.every(isNumeric) ? NEVER : either(state);
}

function jump({ name, args, state, context }: Invocation): Exits {
  const loops = context.loops ?? [];
  for (const loop of args.length === 0 ? loops.slice(-1) : loops) {
    (name === "break" ? loop.breaks : loop.continues).push(state);
    if (args.length > 0) loop.breaks.push(state);
  }
  return loops.length > 0 && args.length === 0 ? NEVER : either(state);
}

function command(call: Invocation, run: (argv: readonly Value[]) => Exits): Exits {
  const start = call.args.findIndex((word) => !/^-(?:[pvV]+|-)$/.test(known(word) ?? ""));
  const looksUp = call.args.slice(0, start).some((word) => /v/i.test(`${word}`));
  return start < 0 || looksUp
    ? either(call.state, nameFor(call.args, "the path of a program"))
    : run(call.args.slice(start));
}

function evaluate(call: Invocation): Exits {
  call.unknown("eval runs text as a command.");
  const words = call.args.map(known);
  return words.includes(undefined) ? either(call.state) : runText(words.join(" "), call.state, call.context);
}

function source(call: Invocation): Exits {
  for (const file of call.args.slice(0, 1)) {
    if (file !== "-") call.touch("read", file, { loads: true });
    call.runsCode();
  }
  return either(call.state);
}

function trap(call: Invocation): Exits {
  const [action = "", ...events] = call.args[0] === "--" ? call.args.slice(1) : call.args;
  if (typeof action !== "string") call.unknown("The command that the trap runs is not known.");
  else if (events.length > 0 && !/^-?[lp]?$/.test(action)) {
    call.context.shell.traps.push(action);
    if (!events.every((event) => /^(?:0|1|2|15|EXIT|(?:SIG)?(?:INT|TERM|HUP|QUIT))$/.test(known(event) ?? ""))) {
      call.unknown("The trap can run between any two commands.");
    }
  }
  return either(call.state);
}
