// Bounds the work of one evaluation, which the library does not. Steps are counted rather than time, so that a call
// gets the same verdict on a busy machine.
import { boundAt, childrenOf, isName, loopAt, type Node, sourceOf } from "./syntax.ts";

/** A step is one turn of a loop, or about a microsecond of other work. */
export const MOST_STEPS = 200_000;
const CHARACTERS_PER_STEP = 512;
/** What a value weighs beside its text, in characters. */
const VALUE_WEIGHT = 32;

type Cost = (first: number, second: number) => number;
/** The engine's search for one text in another takes their product at worst. */
const search: Cost = (text, sought) => (text * sought) / 20_000;
const parse: Cost = (text) => 20 + text / 2;

/** The steps that the slower functions take, by the sizes of their operands. */
const COSTS: Readonly<Record<string, Cost>> = {
  contains: search,
  indexOf: search,
  lastIndexOf: search,
  split: search,
  matches: (text) => text / 16,
  duration: (text) => text ** 3 / 50_000,
  addresses: parse,
  host: parse,
  readsOnly: parse,
};

export const METER = "__meter";

/** Once it is spent it hands on nothing, which ends all loops. Throwing would not: `exists` and `||` absorb errors. */
export class Meter {
  #left = MOST_STEPS;
  #sizes: WeakMap<object, number> | undefined;

  get isSpent(): boolean {
    return this.#left < 0;
  }

  /** For the list or map that a loop goes through. */
  turns(range: unknown): unknown {
    return this.#afford(range instanceof Map ? range.size : Array.isArray(range) ? range.length : 0) ? range : [];
  }

  /** For a value that a loop uses again on each turn. */
  operand(value: unknown): unknown {
    return this.#afford(this.#sizeOf(value) / CHARACTERS_PER_STEP) ? value : null;
  }

  /** For the operands of one of `COSTS`. */
  call(name: string, operands: readonly unknown[]): readonly unknown[] {
    return this.#afford(COSTS[name]?.(this.#sizeOf(operands[0]), this.#sizeOf(operands[1])) ?? 0) ? operands : [];
  }

  #afford(steps: number): boolean {
    this.#left -= steps;
    return !this.isSpent;
  }

  #sizeOf(value: unknown): number {
    if (typeof value === "string") return VALUE_WEIGHT + value.length;
    if (!(value instanceof Map || Array.isArray(value))) return VALUE_WEIGHT;
    this.#sizes ??= new WeakMap();
    let size = this.#sizes.get(value);
    if (size !== undefined) return size;
    size = VALUE_WEIGHT;
    for (const [key, item] of value.entries()) size += String(key).length + this.#sizeOf(item);
    this.#sizes.set(value, size);
    return size;
  }
}

/** The variable that a path such as `input.items[0].name` starts from. */
function rootOf(node: Node): string | undefined {
  if (node.op === "id") return node.args;
  return node.op === "." || node.op === ".?" || node.op === "[]" || node.op === "[?]"
    ? rootOf(node.args[0])
    : undefined;
}

/** Whether the work that `user` does with a child can grow with the child's size. */
function goesThrough(user: Node, child: Node): boolean {
  const children = childrenOf(user);
  if (rootOf(user) !== undefined && children[0] === child) return false;
  if (user.op === "call") return user.args[0] !== "has";
  if (user.op === "rcall") return !isName(child, "optional");
  const isComparison = ["==", "!=", "<", "<=", ">", ">="].includes(user.op);
  return !(isComparison && children.some(({ op }) => op === "value"));
}

/** The source of a node with its loops and slow functions put through the meter. `replace` may stand in for any node. */
export function metered(root: Node, replace: (node: Node, children: readonly string[]) => string | undefined): string {
  const write = (node: Node, variables: readonly string[]): string => {
    const loop = loopAt(node);
    if (loop) {
      const body = loop.body.map((part) => write(part, [...variables, loop.variable]));
      return sourceOf(node, [`${METER}.turns(${write(loop.range, variables)})`, loop.variable, ...body]);
    }
    const bound = boundAt(node);
    const children = childrenOf(node).map((child, place) => {
      // A bound value can be used any number of times, as in a loop.
      if (bound) return write(child, place === 3 ? [...variables, "", bound] : variables);
      const start = rootOf(child);
      // The items of an outermost loop are each met once.
      const isRepeated = start !== undefined && variables.length > (start === variables[0] ? 1 : 0);
      const source = write(child, variables);
      return isRepeated && goesThrough(node, child) ? `${METER}.operand(${source})` : source;
    });
    const name = node.op === "call" || node.op === "rcall" ? node.args[0] : "";
    const joined = (parts: readonly string[]): string => replace(node, parts) ?? sourceOf(node, parts);
    if (!Object.hasOwn(COSTS, name)) return joined(children);
    const paidFor = joined(children.map((_, place) => `__operands[${place}]`));
    return `cel.bind(__operands, ${METER}.call("${name}", [${children.join(", ")}]), ${paidFor})`;
  };
  return write(root, []);
}
