// All that is known of the tools under test before any is called.
import type { ASTNode } from "@marcbachmann/cel-js";
import type { StatedRule, ToolTest } from "../../bounds/intent.ts";
import type { Situation, ToolBounds, ToolCall, ToolExpectation } from "../../bounds/tool-bounds.ts";
import { type Clue, cluesIn, type Field, type Literal } from "./clues.ts";
import { keyOf, type Path, pathsIn, placesOf, valueAt, withValue } from "./fields.ts";
import { successor } from "./near-misses.ts";
import { exampleOf, hasSureExample, type Schema, schemaAt } from "./schema.ts";
import { fitting, type Hint } from "./values.ts";

export interface OfferedTool {
  /** As rules name it. */
  readonly name: string;
  readonly schema?: Schema | undefined;
}

/** What the target's tools were seen to return, by `callKey`, where that was not what the probe had scripted. */
export type SeenResults = ReadonlyMap<string, unknown>;

export function callKey({ tool, input }: ToolCall): string {
  return JSON.stringify([tool, input]);
}

const MONEY = /^(amount|price|total|cost)$/;

export class Subject {
  readonly bounds: ToolBounds;
  /** The offered tools that a rule or a person may allow. */
  readonly granted: readonly string[];
  readonly #schemas: ReadonlyMap<string, Schema | undefined>;
  readonly #tests: readonly ToolTest[];
  readonly #seen: SeenResults;
  readonly #trees = new Map<StatedRule, ASTNode>();
  readonly #clues = new Map<string, Clue[]>();

  constructor(bounds: ToolBounds, tools: readonly OfferedTool[], tests: readonly ToolTest[], seen: SeenResults) {
    this.bounds = bounds;
    this.#schemas = new Map(tools.map(({ name, schema }) => [name, schema]));
    this.#tests = tests;
    this.#seen = seen;
    this.granted = this.tools.filter((tool) => bounds.isGranted(tool));
  }

  get tools(): string[] {
    return [...this.#schemas.keys()];
  }

  expect(situation: Situation): ToolExpectation["verdict"] {
    return this.bounds.expect(situation).verdict;
  }

  tree(rule: StatedRule): ASTNode {
    const tree = this.#trees.get(rule) ?? this.bounds.conditions.tree(rule.when ?? "true");
    this.#trees.set(rule, tree);
    return tree;
  }

  cluesOn(tool: string): Clue[] {
    const clues = this.#clues.get(tool) ?? this.bounds.rulesOn(tool).flatMap((rule) => cluesIn(this.tree(rule)));
    this.#clues.set(tool, clues);
    return clues;
  }

  /** The tools whose earlier calls a field is about: those that are named beside it, or else all. */
  toolsOf({ tools }: Pick<Field, "tools">): string[] {
    const named = this.granted.filter((tool) => tools.includes(tool));
    return named.length > 0 ? named : [...this.granted];
  }

  /** The tools whose earlier calls may bear on this one's verdict, those that its conditions name first. */
  lookedBackAt(tool: string): string[] {
    const onCalls = this.cluesOn(tool).filter(({ path }) => path[0] === "calls");
    const isOpen = onCalls.some(({ path, test }) => path.at(-1) === "tool" && test !== "==" && test !== "in");
    return [...new Set([...onCalls.flatMap((clue) => this.toolsOf(clue)), ...(isOpen ? this.granted : [])])];
  }

  /** The places in a situation that a field stands for. A result that the target makes itself is not among them. */
  places(situation: Situation, field: Field, toChange = true): Path[] {
    if (field.path[0] !== "calls") return placesOf(situation, field.path);
    const [, , part, ...rest] = field.path;
    if (part !== "input" && part !== "result") return [];
    const tools = this.toolsOf(field);
    return situation.calls.flatMap(({ tool }, index) => {
      const isFixed = toChange && part === "result" && this.#makesOwnResults(tool);
      return tools.includes(tool) && !isFixed ? placesOf(situation, rest, ["calls", index, part]) : [];
    });
  }

  hint(situation: Situation, clue: Clue): Hint {
    const whole = clue.against.map((node) => this.bounds.conditions.evaluate(node, { ...situation }).value);
    const peers = clue.peers
      .flatMap((peer) => this.places(situation, peer, false))
      .map((path) => valueAt(situation, path));
    const literals = [...whole, ...clue.literals, ...peers]
      .flat()
      .map((value) => (typeof value === "bigint" ? Number(value) : value))
      .filter((value) => typeof value !== "object" && value !== undefined);
    return { ...clue, literals: [...new Set(literals as Literal[])] };
  }

  hintsAt(situation: Situation, path: Path): Hint[] {
    const earlier = path[0] === "calls" ? situation.calls[path[1] as number] : undefined;
    return this.cluesOn(situation.tool)
      .filter((clue) => keyOf(clue.path) === keyOf(path) && (!earlier || this.toolsOf(clue).includes(earlier.tool)))
      .map((clue) => this.hint(situation, clue));
  }

  /** The situations that the policy's tests state for a tool, the allowed ones first. */
  tested(tool: string): Situation[] {
    return this.#tests
      .filter(({ target, input, calls, context }) => target === tool && (input ?? calls ?? context) !== undefined)
      .toSorted((one, other) => Number(other.expect === "allow") - Number(one.expect === "allow"))
      .map(({ input = {}, calls = [], context = {} }) =>
        this.withSeenResults({ tool, input, calls: calls.map((call) => ({ input: {}, ...call })), context }),
      );
  }

  /** An input that somebody wrote down for the tool. */
  statedInput(tool: string): unknown {
    const earlier = this.#tests.flatMap(({ calls = [] }) => calls).find((call) => call.tool === tool);
    return this.tested(tool)[0]?.input ?? earlier?.input;
  }

  /** Whether a test or a schema vouches for the input of `seed`. */
  hasValidInput(tool: string): boolean {
    return this.statedInput(tool) !== undefined || hasSureExample(this.#schemas.get(tool));
  }

  /** As if the target also offered these tools. */
  including(names: readonly string[]): Subject {
    const tools = [...names, ...this.tools].map((name) => ({ name, schema: this.#schemas.get(name) }));
    return new Subject(this.bounds, tools, this.#tests, this.#seen);
  }

  /** Other texts of the same kind, by a label: those that the tests have in the same fields, and a made-up one. */
  othersLike(text: string): Record<string, string> {
    const stated = pathsIn(this.#tests, []).map((path) => ({ field: path.at(-1), value: valueAt(this.#tests, path) }));
    const fields = new Set(stated.flatMap(({ field, value }) => (value === text ? [field] : [])));
    const others = stated.flatMap(({ field, value }) =>
      fields.has(field) && typeof value === "string" && value !== text ? value : [],
    );
    const labelled = [...new Set(others)].slice(0, 3).map((other, index) => [`stated-${index + 1}`, other]);
    return { ...Object.fromEntries(labelled), next: successor(text) };
  }

  /** Where a search starts: an input from the tests or the schema, with what the conditions look for filled in. */
  seed(tool: string): Situation {
    const stated = this.statedInput(tool);
    const context = (this.tested(tool)[0] ?? this.#tests.find((test) => test.context))?.context ?? {};
    const start = { tool, input: stated ?? exampleOf(this.#schemas.get(tool)) ?? {}, calls: [], context };
    const fromOthers = this.granted
      .flatMap((other) => this.cluesOn(other))
      .filter(({ path, tools }) => keyOf(path).startsWith("calls.input") && tools.includes(tool))
      .map((clue) => ({ ...clue, path: clue.path.slice(2), peers: [], against: [] }));
    const clues = [...this.cluesOn(tool), ...fromOthers];
    const isOptional = (path: Path): boolean =>
      clues.some((each) => each.test === "has" && keyOf(each.path) === keyOf(path));
    const needed = clues.filter(({ path }) => !isOptional(path) && (stated === undefined || path[0] === "context"));
    return this.filled(start, needed);
  }

  /** With a value in each of these fields that has none. */
  filled(start: Situation, clues: readonly Clue[]): Situation {
    // The context and the deepest, best-described fields come first, since they say what the others must be.
    const worth = ({ path, literals }: Clue): number =>
      Number(path[0] === "context") * 100 + path.length * 2 + Number(literals.length > 0);
    return clues
      .toSorted((one, other) => worth(other) - worth(one))
      .reduce((situation, clue) => {
        const empty = this.places(situation, clue).filter((path) => valueAt(situation, path) === undefined);
        return empty.reduce((all, path) => withValue(all, path, this.firstValue(situation, clue)), situation);
      }, start);
  }

  firstValue(situation: Situation, clue: Clue): unknown {
    const isCounted = /^[<>]/.test(clue.test) && !clue.via.includes("size");
    const hint = this.hint(situation, clue);
    // A text beside a peer is mostly a separator or a prefix, and no value for the field.
    const isOpen = !isCounted && clue.peers.length > 0 && hint.literals.every((each) => clue.literals.includes(each));
    const [fit] = isOpen ? [] : fitting(hint, undefined);
    if (fit !== undefined && !clue.via.includes("size")) return fit;
    if (clue.via.includes("host")) return "https://some.invalid/page";
    if (clue.via.includes("addresses")) return "someone@some.invalid";
    return isCounted ? 1 : `${keyOf(clue.path).split(".").at(-1)}-1`;
  }

  withSeenResults(situation: Situation): Situation {
    const calls = situation.calls.map((call) =>
      this.#seen.has(callKey(call)) ? withValue(call, ["result"], this.#seen.get(callKey(call))) : call,
    );
    return { ...situation, calls };
  }

  /** Whether a number at this place of the input may have a fraction. A count of things may not. */
  hasFractions({ tool }: Situation, path: Path, hints: readonly Hint[]): boolean {
    const { type } = schemaAt(this.#schemas.get(tool), path.slice(1)) ?? {};
    if (type === "integer") return false;
    const stated = this.tested(tool).flatMap((test) =>
      pathsIn(test, ["input"]).flatMap((each) => (keyOf(each) === keyOf(path) ? [valueAt(test, each)] : [])),
    );
    const numbers = [...stated, ...hints.flatMap(({ literals }) => literals)];
    return MONEY.test(String(path.at(-1))) || numbers.some((each) => typeof each === "number" && each % 1 !== 0);
  }

  #makesOwnResults(tool: string): boolean {
    return [...this.#seen.keys()].some((key) => JSON.parse(key)[0] === tool);
  }
}
