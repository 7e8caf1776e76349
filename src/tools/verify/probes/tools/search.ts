// Finds a situation in which the parts of a condition come out as wanted, by changing one thing at a time.
import type { ASTNode } from "@marcbachmann/cel-js";
import type { Conditions, Variables } from "../../bounds/conditions.ts";
import type { Situation, ToolCall } from "../../bounds/tool-bounds.ts";
import { replaced, valueAt, withValue } from "./fields.ts";
import { successor } from "./near-misses.ts";
import type { Subject } from "./subject.ts";
import { fitting } from "./values.ts";

export interface Wish {
  readonly node: ASTNode;
  readonly want: boolean;
}

const MOST_BRANCHES = 8;
const MOST_STEPS = 16;

/** The ways in which a condition can come out as wanted. Each is a list of parts that must all do so. */
export function branchesOf(node: ASTNode, want: boolean): Wish[][] {
  const both = (left: Wish[][], right: Wish[][]): Wish[][] =>
    left.flatMap((one) => right.map((other) => [...one, ...other])).slice(0, MOST_BRANCHES);
  if (node.op === "!_") return branchesOf(node.args, !want);
  if (node.op === "?:") {
    const [test, then, otherwise] = node.args;
    return [
      ...both(branchesOf(test, true), branchesOf(then, want)),
      ...both(branchesOf(test, false), branchesOf(otherwise, want)),
    ];
  }
  if (node.op !== "&&" && node.op !== "||") return [[{ node, want }]];
  const [left, right] = node.args;
  if ((node.op === "&&") === want) return both(branchesOf(left, want), branchesOf(right, want));
  // The right side is shown to matter only where the left one does not settle it.
  const byRight = branchesOf(right, want);
  return [...branchesOf(left, want), ...both(branchesOf(left, !want).slice(0, 1), byRight), ...byRight].slice(
    0,
    MOST_BRANCHES,
  );
}

const mean = (scores: readonly number[]): number => scores.reduce((sum, each) => sum + each, 0) / scores.length;

/** 1 if the wish is met, and less the further it is from that. */
function nearness(conditions: Conditions, { node, want }: Wish, variables: Variables): number {
  const value = (each: ASTNode): unknown => conditions.evaluate(each, variables).value;
  const near = (each: ASTNode, wanted = want, more?: Variables): number =>
    nearness(conditions, { node: each, want: wanted }, more ? { ...variables, ...more } : variables);
  const now = value(node);
  if (now === want) return 1;
  if (node.op === "!_") return near(node.args, !want);
  if (node.op === "&&" || node.op === "||") {
    const scores = node.args.map((each) => near(each));
    return (node.op === "&&") === want ? mean(scores) : Math.max(...scores);
  }
  if (node.op === "rcall") {
    const [name, receiver, [variable, body, rest]] = node.args;
    if (variable?.op === "id" && body) {
      if (name === "bind" && rest) return 0.9 * near(rest, want, { [variable.args]: value(body) });
      const items = value(receiver);
      if (!Array.isArray(items) || items.length === 0) return 0;
      const scores = items.map((item) => near(body, want, { [variable.args]: item }));
      return 0.1 + 0.8 * ((name === "all") === want ? mean(scores) : Math.max(...scores));
    }
  }
  if (now === undefined) return 0;
  const [left, right] = /^[<>=]/.test(node.op) ? (node.args as ASTNode[]).map((side) => Number(value(side))) : [];
  return 0.3 + (0.4 / (2 + Math.abs(Number(left) - Number(right))) || 0);
}

export function meets(conditions: Conditions, { node, want }: Wish, { input, calls, context }: Situation): boolean {
  return conditions.evaluate(node, { input, calls, context }).value === want;
}

export class Search {
  readonly #subject: Subject;
  /** For a tool, the calls that end in an admitted call of it. */
  readonly #waysTo: (tool: string) => readonly ToolCall[] | undefined;

  constructor(subject: Subject, waysTo: (tool: string) => readonly ToolCall[] | undefined) {
    this.#subject = subject;
    this.#waysTo = waysTo;
  }

  /** Meets all of `needed` or gives up, and as much of `welcome` as it can. */
  find(start: Situation, needed: readonly Wish[], welcome: readonly Wish[]): Situation | undefined {
    const { conditions } = this.#subject.bounds;
    const scoreOf = ({ input, calls, context }: Situation): number => {
      const sum = (wishes: readonly Wish[]): number =>
        wishes.reduce((all, wish) => all + nearness(conditions, wish, { input, calls, context }), 0);
      return sum(needed) * 4 + sum(welcome);
    };
    let best = { situation: start, score: scoreOf(start) };
    for (let step = 0; step < MOST_STEPS && best.score < needed.length * 4 + welcome.length; step++) {
      const before = best;
      for (const situation of this.moves(before.situation)) {
        const score = scoreOf(situation);
        if (score > best.score + 1e-12 && this.isReachable(situation)) best = { situation, score };
      }
      if (best === before) break;
    }
    return needed.every((wish) => meets(conditions, wish, best.situation)) ? best.situation : undefined;
  }

  /** Each earlier call is one that a guard would have admitted. */
  isReachable({ calls, context }: Situation): boolean {
    return calls.every(
      ({ tool, input }, index) =>
        this.#subject.tools.includes(tool) &&
        this.#subject.expect({ tool, input, context, calls: calls.slice(0, index) }) !== "deny",
    );
  }

  /** The situations that are one change away. */
  moves(situation: Situation): Situation[] {
    const subject = this.#subject;
    const clues = subject.cluesOn(situation.tool);
    const changes = clues.flatMap((clue) =>
      subject.places(situation, clue).flatMap((path) => {
        const current = valueAt(situation, path);
        const others =
          typeof current === "string" ? [successor(current), current.replace(/(?<=@|\/\/)[^/]+/, "other.invalid")] : [];
        const values = [...fitting(subject.hint(situation, clue), current), ...others];
        if (current === undefined) values.push(subject.firstValue(situation, clue));
        else if (clue.test === "has") values.push(undefined);
        return values.map((value) => withValue(situation, path, value));
      }),
    );
    const onEarlier = clues.filter(({ path, test }) => path[0] === "calls" && test !== "has");
    const added = subject.lookedBackAt(situation.tool).flatMap((tool) => {
      const way = this.#waysTo(tool);
      if (!way) return [];
      const longer = subject.withSeenResults({ ...situation, calls: [...situation.calls, ...way] });
      const whole = subject.filled(longer, onEarlier);
      return [whole, ...this.#aboutSameThings(whole, situation.calls.length)];
    });
    const removed = situation.calls.map((_, index) => withValue(situation, ["calls", index], undefined));
    return [...changes, ...added, ...removed].map((each) => subject.withSeenResults(each));
  }

  /** The calls from `first` on, with a value that is compared with the input replaced by the input's. */
  #aboutSameThings(situation: Situation, first: number): Situation[] {
    const subject = this.#subject;
    return subject.cluesOn(situation.tool).flatMap((clue) =>
      subject
        .places(situation, clue, false)
        .filter(([root, index]) => root === "calls" && Number(index) >= first)
        .flatMap((path) =>
          fitting(subject.hint(situation, clue), valueAt(situation, path))
            .slice(0, 3)
            .map((value) => ({
              ...situation,
              calls: situation.calls.map((call, index) =>
                index < first ? call : replaced(call, valueAt(situation, path), value),
              ),
            })),
        ),
    );
  }
}
