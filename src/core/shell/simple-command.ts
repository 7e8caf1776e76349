import type { Assignment, Command } from "unbash";
import { type Context, contextWith, deeper, type Frame, sourceOf } from "./analysis.ts";

import { findBuiltin } from "./builtins.ts";
import { assignedValues, DECLARING, declare } from "./declarations.ts";
import { Expander } from "./expander.ts";
import { Invocation } from "./invocation.ts";
import { applyRedirects, checkSharedInput } from "./redirects.ts";
import { type Exits, either, type State, union, type Variable, withVariable } from "./state.ts";
import { known, type Value } from "./value.ts";

export function runCommand(node: Command, state: State, outer: Context): Exits {
  const expander = new Expander(state, outer);
  const source = sourceOf(node, outer);
  const argv = node.name ? expander.fields(node.name) : [];
  const declared: Assignment[] = [];
  for (const argument of node.args) {
    if (argument.type === "Assignment") declared.push(argument);
    else for (const field of expander.fields(argument)) argv.push(field);
  }
  const assignments = node.prefix.filter((item) => item.type === "Assignment");
  const assignAll = (attributes: Partial<Variable>): void => {
    for (const each of assignments)
      expander.assign(each.name, { ...attributes, values: assignedValues(each, expander) }, each.text);
  };
  // Bare assignments come before redirects. Those in front of a command come after, and hold only for it.
  if (argv.length === 0) assignAll({});
  const { stdin, divertsOutput, mayFail } = applyRedirects(node.redirects, expander);
  const context = stdin === outer.stdin ? outer : contextWith(outer, { stdin });
  checkSharedInput(argv, stdin, expander, source);
  const before = expander.state;
  if (argv.length > 0) assignAll({ exported: true });

  let outcome: Exits;
  if (argv.length === 0) outcome = either(expander.state);
  else if (DECLARING.has(known(argv[0]) ?? "") && !state.functions.has(known(argv[0]) ?? "")) {
    if (assignments.length > 0) expander.unknown(source, "Which of its variables last is not known.");
    declare(new Invocation(argv, expander.state, context, source, true), declared, expander);
    outcome = either(expander.state);
  } else {
    if (declared.length > 0) expander.unknown(source, "Its arguments cannot be read.");
    outcome = dispatch(argv, expander.state, context, source);
    if (assignments.length > 0) {
      outcome = restoring(outcome, new Map(assignments.map(({ name }) => [name, before.variables.get(name)])));
    }
  }

  const failed = mayFail ? union(outcome.failed, [before]) : outcome.failed;
  const output = divertsOutput ? undefined : outcome.output;
  if (!state.exitsOnError || context.tested) return { ok: outcome.ok, failed, output };
  context.shell.exits.push(...failed);
  return { ok: outcome.ok, failed: [], output };
}

/** Runs a function, a builtin or a program, in the order in which bash looks for them. */
function dispatch(
  argv: readonly Value[],
  state: State,
  context: Context,
  source: string,
  skipFunctions = false,
): Exits {
  const name = known(argv[0]) ?? "";
  if (!skipFunctions && state.functions.has(name)) return callFunction(name, argv.slice(1), state, context, source);
  const builtin = findBuiltin(name);
  const call = new Invocation(argv, state, context, source, builtin !== undefined);
  if (builtin) return builtin(call, (words) => dispatch(words, state, deeper(context), source, true));
  call.analyse();
  return either(call.state, call.output);
}

function callFunction(name: string, args: readonly Value[], state: State, context: Context, source: string): Exits {
  const definition = state.functions.get(name);
  const callers = context.frame?.names ?? [];
  if (!definition || callers.includes(name)) {
    context.analysis.unknown({ source }, `What the function ${name} does here cannot be followed.`, true);
    return either(state);
  }
  const frame: Frame = { names: [...callers, name], returns: [], hidden: new Map([["@", state.variables.get("@")]]) };
  const inner = deeper(context, { script: definition.source, frame, loops: undefined });
  const { ok, failed } = context.analysis.interpret(
    definition.node.body,
    withVariable(state, "@", { values: args }),
    inner,
  );
  return restoring({ ok: union(ok, frame.returns), failed: union(failed, frame.returns) }, frame.hidden);
}

/** Puts back the variables that held only for one command or function. */
function restoring({ ok, failed, output }: Exits, hidden: Frame["hidden"]): Exits {
  const restore = (state: State): State => {
    const variables = new Map(state.variables);
    for (const [name, variable] of hidden) {
      if (variable) variables.set(name, variable);
      else variables.delete(name);
    }
    return { ...state, variables };
  };
  return { ok: ok.map(restore), failed: failed.map(restore), output };
}
