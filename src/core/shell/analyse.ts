import type { Effect } from "../model/effect.ts";
import { shellQuote, shorten } from "../model/text.ts";
import { Analysis, type Context, inSubshell, LONGEST_SOURCE, runText } from "./analysis.ts";
import { Expander } from "./expander.ts";
import { interpret } from "./flow.ts";
import { Invocation } from "./invocation.ts";
import { type State, startingState } from "./state.ts";
import type { Surroundings } from "./surroundings.ts";

/** What a bash command would do, in the order of its text. Throws `LimitError` past the stated limits. */
export function analyseShell(text: string, surroundings: Surroundings): Effect[] {
  const { state, context } = begin(surroundings);
  if (text.includes("\0"))
    context.analysis.unknown({ source: shorten(text, LONGEST_SOURCE) }, "It holds a null character.");
  inSubshell(context, (inner) => runText(text.replaceAll("\0", ""), state, inner));
  return context.analysis.effects;
}

/** What a program would do when started with these words, with no shell in between. */
export function analyseSpawn(argv: readonly string[], surroundings: Surroundings): Effect[] {
  const { state, context } = begin(surroundings);
  new Invocation(argv, state, context, shorten(argv.map(shellQuote).join(" "), LONGEST_SOURCE)).analyse();
  return context.analysis.effects;
}

function begin(surroundings: Surroundings): { readonly state: State; readonly context: Context } {
  const analysis = new Analysis(surroundings, interpret);
  const context = { analysis, script: "", depth: 0, shell: { traps: [], exits: [] } };
  const expander = new Expander(startingState(surroundings.cwd, new Map()), context);
  for (const [name, value] of Object.entries(surroundings.addedVariables)) {
    expander.assign(name, { values: [value], exported: true }, `${name}=…`);
  }
  return { state: expander.state, context };
}
