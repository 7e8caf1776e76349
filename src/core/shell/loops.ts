import type { ArithmeticFor, For, Select, While } from "unbash";
import { type Context, contextWith, type Loop } from "./analysis.ts";
import { evaluateArithmetic } from "./arithmetic.ts";
import { Expander } from "./expander.ts";
import { blend, type Exits, endings, isMany, isSameState, type State, union } from "./state.ts";
import { isNumeric, known, oneOf, someNumber, type Value, vague } from "./value.ts";

/** A longer list is not followed item by item: the variable stands for any of them. */
const MOST_ROUNDS = 500;

/** One iteration of a loop: from a state at its start to the states at the start of the next. */
type Round = (state: State) => readonly State[];

export function runLoop(node: For | Select | While | ArithmeticFor, state: State, outer: Context): Exits {
  const loop: Loop = { breaks: [], continues: [] };
  const context = contextWith(outer, { loops: [...(outer.loops ?? []), loop] });
  const { interpret } = context.analysis;
  const body: Round = (start) => union(endings(interpret(node.body, start, context)), loop.continues.splice(0));
  const changed = (start: State, change: (expander: Expander) => void): State => {
    const expander = new Expander(start, context);
    change(expander);
    return expander.state;
  };

  let states: readonly State[] = [];
  if (node.type === "While") {
    repeat(state, (start) => {
      const { ok, failed } = interpret(node.clause, start, contextWith(context, { tested: true }));
      states = union(states, node.kind === "while" ? failed : ok);
      return (node.kind === "while" ? ok : failed).flatMap(body);
    });
  } else if (node.type === "ArithmeticFor") {
    const evaluate = (start: State, part: ArithmeticFor["test"]): State =>
      changed(start, (expander) => evaluateArithmetic(part, expander));
    const round: Round = (start) => body(evaluate(start, node.test)).map((end) => evaluate(end, node.update));
    states = [repeat(evaluate(state, node.initialize), round)];
  } else {
    const expander = new Expander(state, context);
    const items = node.wordlist?.flatMap((word) => expander.fields(word)) ?? expander.lookUp("@");
    const name = node.name.value;
    const roundWith = (item: Value): Round => {
      const values = [typeof item === "string" ? item : { ...item, many: false }];
      return (start) => body(changed(start, (each) => each.assign(name, { values }, `for ${name}`)));
    };
    states = [expander.state];
    const inTurn = node.type === "For" && items.length <= MOST_ROUNDS;
    for (const item of inTurn ? items : [anyOf(items, `$${name}`)]) {
      const round = roundWith(item);
      states = union(
        [],
        states.flatMap((start) => (inTurn && !isMany(item) ? round(start) : repeat(start, round))),
      );
    }
  }
  states = union(states, loop.breaks);
  return { ok: states, failed: states };
}

/** Iterates to a fixed point. Returns a state that holds after any number of iterations. */
function repeat(first: State, round: Round): State {
  for (let state = first; ; ) {
    const next = round(state).reduce(blend, state);
    if (isSameState(next, state)) return state;
    state = next;
  }
}

function anyOf(items: readonly Value[], text: string): Value {
  if (items.every(isNumeric)) return someNumber(text);
  const texts = items.map(known).filter((item) => item !== undefined);
  return texts.length === items.length ? oneOf(text, () => texts) : vague(text);
}
