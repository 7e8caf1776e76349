import { memoised } from "../../../core/model/lists.ts";
import { Condition } from "../../../core/policy/conditions/condition.ts";
import type { CallsUse } from "../../../core/policy/conditions/facts.ts";
import { Facts } from "../../../core/policy/conditions/facts.ts";
import { childrenOf, isName, type Node, nodesIn, sourceOf } from "../../../core/policy/conditions/syntax.ts";
import { celValue } from "../../../core/policy/conditions/values.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import type { Rule } from "../../../core/policy/rule.ts";
import { partsOf } from "../conditions/terms.ts";
import type { Known, RecordedTool } from "./recorded-facts.ts";

const MOST_SESSIONS = 10_000;
const RESULT = "the result of an earlier call, which is never on record";
const UNTRACED = "earlier calls that cannot be traced";

/** Whether a rule applies to a past call, or else why that is not known, as the end of "whose condition reads …". */
export type PastOutcome = boolean | string;

interface Earlier extends Omit<Known, "value"> {
  readonly tool: string;
  readonly input: unknown;
}

interface Part {
  readonly condition: Condition;
  readonly reads: readonly ("input" | "context")[];
}

const fullSourceOf = (node: Node): string => sourceOf(node, childrenOf(node).map(fullSourceOf));

/** Evaluates conditions on what the trail holds, and keeps of each session's calls what a policy reads. */
export class PastConditions {
  readonly #policy: Policy;
  readonly #sessions = new Map<string, Earlier[]>();
  readonly #forgotten = new Set<string>();
  readonly #parts = memoised((condition): Part[] =>
    partsOf(condition).map((root) => ({
      condition: new Condition(fullSourceOf(root)),
      reads: (["input", "context"] as const).filter((name) => [...nodesIn(root)].some(([node]) => isName(node, name))),
    })),
  );

  constructor(policy: Policy) {
    this.#policy = policy;
  }

  /** Adds a call to those that the later ones of its session see. */
  add(session: string, { name: tool, input }: RecordedTool): void {
    const calls = this.#sessions.get(session) ?? [];
    const { value, ...lacks } = this.#policy.conditions.need(tool, "input")
      ? input
      : { value: {}, lacksAll: "an input that was not kept" };
    calls.push({ tool, input: celValue(value), ...lacks });
    this.#sessions.delete(session);
    this.#sessions.set(session, calls);
    const [oldest = session] = this.#sessions.keys();
    if (this.#sessions.size > MOST_SESSIONS && this.#sessions.delete(oldest)) this.#forgotten.add(oldest);
  }

  /** A part that is known to be false settles it, whatever the record lacks for the others. */
  outcomeOf({ when = "", verdict }: Rule, session: string | undefined, tool: RecordedTool): PastOutcome {
    let [hasFailed, lack]: [boolean, string?] = [false];
    for (const { condition, reads } of this.#parts(when)) {
      const own = reads.map((name) => tool[name]);
      const earlier = condition.uses.flatMap((use) => this.#lacksIn(session, use));
      const unknown = [...own, ...earlier].find(({ lacksAll }) => lacksAll)?.lacksAll;
      const calls = { select: (use: CallsUse) => this.#select(session, use).map(asEntry) };
      const unmet = unknown ? undefined : condition.unmetBy(new Facts(tool.input.value, tool.context.value, calls));
      if (unmet && !unmet.error) return false;
      const touched = unmet && [...own, ...earlier].find(({ lacksPart }) => lacksPart)?.lacksPart;
      hasFailed ||= unmet !== undefined && !touched;
      lack ??= unknown ?? touched;
    }
    if (hasFailed && verdict === "allow") return false;
    return lack ?? true;
  }

  #select(session: string | undefined, { tools }: CallsUse): Earlier[] {
    return (this.#sessions.get(session ?? "") ?? []).filter(({ tool }) => tools?.has(tool) ?? true);
  }

  #lacksIn(session: string | undefined, use: CallsUse): Omit<Known, "value">[] {
    if (session === undefined || this.#forgotten.has(session)) return [{ lacksAll: UNTRACED }];
    const calls = this.#select(session, use);
    if (calls.length > 0 && use.fields.includes("result")) return [{ lacksAll: RESULT }];
    return use.fields.includes("input") ? calls : [];
  }
}

const asEntry = ({ tool, input }: Earlier): object => ({ tool, input });
