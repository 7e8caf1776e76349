import { memoised } from "../model/lists.ts";
import { operandSlots, type Role, type Usage } from "../model/program.ts";
import { shorten } from "../model/text.ts";
import type { Invocation } from "./invocation.ts";
import { Arguments, isListed, parseArguments } from "./options.ts";
import type { Program } from "./program.ts";
import { isMany } from "./state.ts";
import { anyLineOf, known, nameFor, shown, someNumber, type Value } from "./value.ts";

const slotsOf = memoised(operandSlots);

/** Gives a program's arguments the effects that its entry declares. `words` name it and the subcommands so far. */
export function followEntry(call: Invocation, program: Program, args: readonly Value[], words: readonly Value[]): void {
  const informs = program.informs ?? (program.runsCode ? undefined : "--version --help");
  if (args.length === 1 && isListed(known(args[0]) ?? "", informs)) return;
  if (program.raw) {
    program.refine?.(call, new Arguments(args.slice()));
    return;
  }
  const given = parseArguments(call, args, program);
  for (const { role, value } of given.options) if (role === "directory" && value !== undefined) call.apply(role, value);
  for (const { role, value } of given.options) {
    if (role !== "flag" && role !== "directory" && value !== undefined) call.apply(role, value);
  }

  if (program.commands || program.aliases) {
    const [first, ...rest] = given.operands;
    const spelled = known(first) ?? "";
    const { aliases = {}, commands = {} } = program;
    const name = Object.keys(aliases).find((each) => isListed(spelled, aliases[each])) ?? spelled;
    const names = Object.keys(commands).find((each) => isListed(name, each));
    const command = names === undefined ? undefined : commands[names];
    if (first !== undefined) call.means([...words, name || first, ...rest]);
    if (command) {
      followEntry(call, command, rest, [...words, name]);
      return;
    }
    if (first !== undefined && program.operands === undefined && !program.runsCode && !program.refine) {
      call.unknown(`What ${shorten([...words, first].map(shown).join(" "), 80)} does is not known.`);
      return;
    }
  }

  let usage: Usage = program;
  for (const list in program.when) if (given.has(list)) usage = { ...usage, ...program.when[list] };
  if (usage.operands !== undefined) applyOperands(call, usage.operands, given.operands);
  else if (given.operands.length > 0 && !usage.runsCode && !program.refine) call.unknown("Its operands are not known.");
  for (const effect of usage.always ?? []) {
    const [role, ...target] = effect.split(" ");
    const home = call.analysis.surroundings.variables.HOME ?? "~";
    call.apply(
      role as Role,
      target.join(" ").replace(/^~(?=\/|$)/, () => home),
    );
  }
  if (usage.runsCode) call.runsCode();
  if (program.prints) call.output = printed(call, program.prints, given);
  program.refine?.(call, given);
}

function applyOperands(call: Invocation, pattern: string, operands: readonly Value[]): void {
  const slots = slotsOf(pattern);
  let next = 0;
  let later = slots.length;
  for (const { role, repeats, fallback } of slots) {
    later--;
    if (role === "command") {
      call.output = call.run(operands.slice(next));
      return;
    }
    const count = repeats ? Math.max(0, operands.length - next - later) : 1;
    const values = operands.slice(next, next + count);
    next += values.length;
    if (fallback !== undefined && values.every(isMany)) call.apply(role as Role, fallback);
    for (const value of values) {
      // A word that stands for several may fill the other slots too.
      if (isMany(value)) for (const each of new Set(slots.map((slot) => slot.role))) call.apply(each as Role, value);
      else call.apply(role as Role, value);
    }
  }
  if (next < operands.length) call.unknown("It has more operands than are known.");
}

function printed(call: Invocation, kind: NonNullable<Program["prints"]>, given: Arguments): Value | undefined {
  if (kind === "number") return someNumber(call.cause.source);
  if (kind === "name") return nameFor(call.args, call.cause.source);
  const { stdin } = call.context;
  const keepsLines =
    given.operands.length === 0 && !given.has("-[cDv] --bytes --count --verbose --debug --files0-from");
  return keepsLines && stdin !== undefined ? anyLineOf(stdin) : undefined;
}
