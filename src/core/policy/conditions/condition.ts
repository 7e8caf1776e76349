import type { ParseResult } from "@marcbachmann/cel-js";
import { AmbitError, LimitError } from "../../model/errors.ts";
import { shorten } from "../../model/text.ts";
import { callsUseAt } from "./calls-use.ts";
import { disguiseIn, type FieldTree, fieldsReadBy } from "./disguises.ts";
import type { CallsUse, Facts } from "./facts.ts";
import { cel, LINEAR_MATCHES, languages, SELECTIONS } from "./language.ts";
import { METER, Meter, metered } from "./meter.ts";
import { summaryOf } from "./mistakes.ts";
import { isName, type Node, nodesIn, operandsOf } from "./syntax.ts";

const SHOWN_LENGTH = 300;

/** Why a condition does not hold. */
export interface Unmet {
  /** The operand of the outermost `&&` that is to blame. */
  readonly part: string;
  /** Set where that part is not false, but failed to evaluate. */
  readonly error?: string;
}

interface Part {
  readonly text: string;
  readonly uses: readonly CallsUse[];
  readonly evaluate: ParseResult;
}

function compilePart(root: Node): Part {
  const mentions = [...nodesIn(root)].filter(([node]) => isName(node, "calls"));
  const evaluate = languages().evaluated.parse(
    metered(root, (node, [text, pattern]) => {
      if (node.op === "rcall" && node.args[0] === "matches") return `${text}.${LINEAR_MATCHES}(${pattern})`;
      return isName(node, "calls") ? `${SELECTIONS}[${mentions.findIndex(([each]) => each === node)}]` : undefined;
    }),
  );
  const uses = mentions.map(([node, above]) => callsUseAt(node, above));
  return { text: shorten(cel().serialize(root), SHOWN_LENGTH), uses, evaluate };
}

/** The `when` of a rule, whose source has been checked for mistakes. */
export class Condition {
  readonly uses: readonly CallsUse[];
  readonly #parts: readonly Part[];
  readonly #fields: FieldTree;
  /** What it reads in the inputs of earlier calls. */
  readonly #earlierFields: FieldTree | undefined;

  constructor(source: string) {
    const { ast } = languages().written.parse(source);
    this.#parts = operandsOf(ast, "&&").map(compilePart);
    this.#fields = fieldsReadBy(ast, "input");
    this.#earlierFields = fieldsReadBy(ast, "calls").get("input");
    this.uses = this.#parts.flatMap(({ uses }) => uses);
  }

  /** As in CEL, a part that is false outweighs one that fails. Throws where the call cannot be judged at all. */
  unmetBy(facts: Facts): Unmet | undefined {
    requireUndisguised(facts, this.#fields);
    const meter = new Meter();
    let failed: Unmet | undefined;
    for (const part of this.#parts) {
      const value = evaluated(part, facts, meter);
      if (meter.isSpent)
        throw new LimitError(`The call is too large to be judged by: ${part.text}. Send less at once.`);
      if (value === false) return { part: part.text };
      if (value !== true)
        failed ??= { part: part.text, error: value instanceof Error ? summaryOf(value) : "It is not true or false" };
    }
    return failed;
  }

  /** Throws on a call that this condition would misread once it is among the earlier ones. */
  requireReadableLater(facts: Facts): void {
    if (this.#earlierFields?.size) requireUndisguised(facts, this.#earlierFields);
  }
}

function requireUndisguised({ values }: Facts, fields: FieldTree): void {
  const disguise = disguiseIn(values.input, fields);
  if (disguise) throw new AmbitError(disguise);
}

function evaluated({ uses, evaluate }: Part, { values, calls }: Facts, meter: Meter): unknown {
  const selections = uses.map((use) => calls.select(use));
  // A loop may absorb an error on each turn, and their stacks would take most of its time.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return evaluate({ input: values.input, context: values.context, [METER]: meter, [SELECTIONS]: selections });
  } catch (error) {
    return error;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}
