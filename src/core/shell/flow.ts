import type { AndOr, Case, If, Pipeline, Statement, SyntaxNode, TestExpression } from "unbash";
import { type Context, contextWith, deeper, inSubshell, sourceOf } from "./analysis.ts";
import { checkArithmeticWord, evaluateArithmetic } from "./arithmetic.ts";
import { FILE_TEST, findBuiltin } from "./builtins.ts";
import { Concurrent } from "./concurrent.ts";
import { Expander } from "./expander.ts";
import { checkLimit } from "./limits.ts";
import { runLoop } from "./loops.ts";
import { findProgram } from "./programs/catalogue.ts";
import { applyRedirects } from "./redirects.ts";
import { runCommand } from "./simple-command.ts";
import { Site } from "./site.ts";
import { combine, type Exits, either, endings, NEVER, type State, union } from "./state.ts";
import { anyLineOf, known, type Value, vague } from "./value.ts";

/** Follows every execution path through a node, and collects its effects. */
export function interpret(node: SyntaxNode, state: State, context: Context): Exits {
  context.analysis.spend("steps", 1);
  switch (node.type) {
    case "Script":
      for (const { message } of node.errors?.slice(0, 1) ?? []) {
        context.analysis.unknown({ source: sourceOf(node, context) }, `The command cannot be parsed: ${message}.`);
      }
      return runList(node.commands, state, context);
    case "CompoundList":
      return runList(node.commands, state, context);
    case "Command":
      return runCommand(node, state, context);
    case "Pipeline":
      return runPipeline(node, state, context);
    case "AndOr":
      return runAndOr(node, state, context);
    case "If":
      return runIf(node, state, compound(context));
    case "Case":
      return runCase(node, state, compound(context));
    case "For":
    case "Select":
    case "While":
    case "ArithmeticFor":
      return runLoop(node, state, compound(context));
    case "BraceGroup":
      return interpret(node.body, state, compound(context));
    case "Subshell":
    case "Coproc":
      inSubshell(compound(context), (inner) => interpret(node.body, state, inner));
      return either(state);
    case "Redirected": {
      const expander = new Expander(state, context);
      const { stdin, mayFail } = applyRedirects(node.redirects, expander);
      const { ok, failed } = interpret(node.command, expander.state, contextWith(context, { stdin }));
      return { ok, failed: mayFail ? union(failed, [state]) : failed };
    }
    case "Function": {
      const name = node.name.value;
      checkLimit("variables", state.functions.size);
      if (findBuiltin(name) ?? findProgram(name, context.analysis.surroundings.programs)) {
        context.analysis.unknown({ source: sourceOf(node, context) }, `It changes what ${name} means in later calls.`);
      }
      const functions = new Map(state.functions).set(name, { node, source: context.script });
      return { ok: [{ ...state, functions }], failed: [] };
    }
    case "TestCommand":
    case "ArithmeticCommand": {
      const expander = new Expander(state, context);
      if (node.type === "TestCommand") runTest(node.expression, expander, sourceOf(node, context));
      else evaluateArithmetic(node.expression, expander);
      return either(expander.state);
    }
    default:
      context.analysis.unknown({ source: sourceOf(node, context) }, "This syntax cannot be read.");
      return either(state);
  }
}

/** Several commands share a compound's input, so each may get any of its lines. */
function compound(context: Context): Context {
  return deeper(context, {
    stdin: context.stdin === undefined ? undefined : anyLineOf(context.stdin),
    sharesInput: true,
  });
}

function runFrom(node: SyntaxNode, states: readonly State[], context: Context): Exits {
  const [only] = states;
  if (only && states.length === 1) return interpret(node, only, context);
  return states.reduce((all, state) => combine(all, interpret(node, state, context)), NEVER);
}

function runList(statements: readonly Statement[], state: State, context: Context): Exits {
  let outcome: Exits = { ok: [state], failed: [], output: "" };
  const inner = statements.length > 1 && context.stdin !== undefined ? compound(context) : context;
  const jobs = new Concurrent(context.analysis);
  for (const { command, background } of statements) {
    const states = endings(outcome);
    if (background) {
      jobs.start(() =>
        inSubshell(contextWith(inner, { background }), (detached) => runFrom(command, states, detached)),
      );
      outcome = { ok: states, failed: [] };
    } else outcome = runFrom(command, states, inner);
  }
  jobs.finish();
  return statements.length > 1 ? { ok: outcome.ok, failed: outcome.failed } : outcome;
}

function runPipeline({ commands, prefixes }: Pipeline, state: State, context: Context): Exits {
  const [first] = commands;
  if (first && commands.length === 1) {
    const negations = prefixes.filter((prefix) => prefix.type === "Negation").length;
    const { ok, failed } = interpret(first, state, contextWith(context, { tested: context.tested || negations > 0 }));
    return negations % 2 === 1 ? { ok: failed, failed: ok } : { ok, failed };
  }
  let { stdin } = context;
  const stages = new Concurrent(context.analysis);
  for (const command of commands) {
    const stage = contextWith(context, { stdin, sharesInput: command === first && context.sharesInput });
    stdin = stages.start(() => inSubshell(stage, (inner) => interpret(command, state, inner))) ?? vague("its input");
  }
  stages.finish();
  return either(state, stdin);
}

function runAndOr({ commands, operators }: AndOr, state: State, outer: Context): Exits {
  const context = outer.stdin === undefined ? outer : compound(outer);
  const tested = contextWith(context, { tested: true });
  let outcome: Exits = { ok: [state], failed: [] };
  for (const [index, command] of commands.entries()) {
    const onFailure = operators[index - 1] === "||";
    const next = runFrom(command, onFailure ? outcome.failed : outcome.ok, index < operators.length ? tested : context);
    outcome = combine(next, onFailure ? { ok: outcome.ok, failed: [] } : { ok: [], failed: outcome.failed });
  }
  return outcome;
}

function runIf(node: If, state: State, context: Context): Exits {
  let outcome = NEVER;
  let remaining: readonly State[] = [state];
  for (const branch of [node, ...node.elif]) {
    const test = runFrom(branch.clause, remaining, contextWith(context, { tested: true }));
    outcome = combine(outcome, runFrom(branch.then, test.ok, context));
    remaining = test.failed;
  }
  return combine(outcome, node.else ? runFrom(node.else, remaining, context) : { ok: remaining, failed: [] });
}

function runCase({ word, items }: Case, state: State, context: Context): Exits {
  const expander = new Expander(state, context);
  for (const each of [word, ...items.flatMap((item) => item.pattern)]) expander.value(each);
  let entering: readonly State[] = [expander.state];
  let outcome: Exits = { ok: entering, failed: [] };
  for (const { body, terminator } of items) {
    const result = runFrom(body, entering, context);
    outcome = combine(outcome, result);
    if (terminator === ";&" || terminator === ";;&") entering = union(entering, endings(result));
  }
  return outcome;
}

function runTest(root: TestExpression, expander: Expander, source: string): void {
  const look = (path: Value): void => new Site(expander.context, expander.state.cwd, { source }).use("name", path);
  const pending = [root];
  for (const test of pending) {
    if (test.type === "TestLogical") pending.push(...test.operands);
    else if (test.type === "TestNot") pending.push(test.operand);
    else if (test.type === "TestGroup") pending.push(test.expression);
    else if (test.type === "TestUnary") {
      const operand = expander.value(test.operand);
      if (FILE_TEST.test(test.operator)) look(operand);
      else if (test.operator === "-v" && !/^\w+$/.test(known(operand) ?? "")) {
        expander.unknown(source, "A computed name can hold commands.");
      }
    } else {
      for (const word of [test.left, test.right]) {
        if (/^-(?:eq|ne|[lg][te])$/.test(test.operator)) checkArithmeticWord(word, expander);
        else if (FILE_TEST.test(test.operator)) look(expander.value(word));
        else expander.value(word);
      }
      if (test.operator === "=~") expander.assign("BASH_REMATCH", { values: [vague("$BASH_REMATCH")] }, source);
    }
  }
}
