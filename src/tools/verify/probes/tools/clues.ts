// What a condition's syntax tree says about each field: what it is compared with, and how.
import type { ASTNode } from "@marcbachmann/cel-js";
import { childrenOf, nodesIn } from "../../bounds/conditions.ts";
import { EACH, keyOf, type Path } from "./fields.ts";

export type Literal = string | number | boolean;

export interface Field {
  /** From `input`, `context` or `calls`. */
  readonly path: Path;
  /** The functions and operators that its value goes through before it is tested. */
  readonly via: readonly string[];
  /** For a field of an earlier call, the names that the condition compares that call's tool with. */
  readonly tools: readonly string[];
}

/** One test of one field. */
export interface Clue extends Field {
  /** Such as `<=`, `in`, `endsWith` or `has`, or `is` for a field that is itself true or false. */
  readonly test: string;
  readonly literals: readonly Literal[];
  /** The other fields in the same test. */
  readonly peers: readonly Field[];
  /** The expressions that it is tested against, where those are put together from parts. */
  readonly against: readonly ASTNode[];
}

/** What an expression's value is made from. */
interface Origin {
  readonly fields: readonly Field[];
  readonly literals: readonly Literal[];
}

type Scope = Readonly<Record<string, Origin>>;

const NOTHING: Origin = { fields: [], literals: [] };
const TESTS = new Set(["==", "!=", "<", "<=", ">", ">=", "in", "startsWith", "endsWith", "contains", "matches"]);
const PREDICATES = new Set(["has", "hasValue", "readsOnly"]);
const MACROS = new Set(["all", "exists", "exists_one", "filter", "map"]);
const ROOTS: Scope = Object.fromEntries(
  ["input", "context", "calls"].map((name) => [name, { fields: [{ path: [name], via: [], tools: [] }], literals: [] }]),
);

export function cluesIn(condition: ASTNode): Clue[] {
  const reader = new ClueReader();
  reader.truth(condition, ROOTS);
  return reader.clues;
}

function merged(origins: readonly Origin[]): Origin {
  return { fields: origins.flatMap(({ fields }) => fields), literals: origins.flatMap(({ literals }) => literals) };
}

function changed(origin: Origin, change: (field: Field) => Partial<Field>): Origin {
  return { ...origin, fields: origin.fields.map((field) => ({ ...field, ...change(field) })) };
}

/** A part of what a function made of a field is no place in that field. */
function inside(origin: Origin, key: string): Origin {
  return changed(origin, ({ path, via }) => (via.every((name) => name === "orValue") ? { path: [...path, key] } : {}));
}

/** The texts that a node compares with `variable.tool`. */
function toolsNamedBy(node: ASTNode, variable: string): string[] {
  const isItsTool = (each: ASTNode): boolean =>
    each.op === "." && each.args[0].args === variable && each.args[1] === "tool";
  if (!childrenOf(node).some(isItsTool)) return [];
  return nodesIn(node).flatMap(({ op, args }) => (op === "value" && typeof args === "string" ? args : []));
}

class ClueReader {
  readonly clues: Clue[] = [];

  truth(node: ASTNode, scope: Scope): Origin {
    return this.#note("is", this.#origin(node, scope));
  }

  #note(test: string, { fields, literals }: Origin, against: (field: Field) => ASTNode[] = () => []): Origin {
    for (const field of fields) {
      this.clues.push({
        ...field,
        test,
        literals,
        peers: fields.filter((other) => other !== field),
        against: against(field),
      });
    }
    return NOTHING;
  }

  #origin(node: ASTNode, scope: Scope): Origin {
    const of = (child: ASTNode): Origin => this.#origin(child, scope);
    switch (node.op) {
      case "value": {
        const value = typeof node.args === "bigint" ? Number(node.args) : node.args;
        return typeof value === "object" ? NOTHING : { fields: [], literals: [value] };
      }
      case "id":
        return scope[node.args] ?? NOTHING;
      case "-_": {
        const { fields, literals } = of(node.args);
        return { fields, literals: literals.map((literal) => -literal) };
      }
      case ".":
      case ".?":
        return inside(of(node.args[0]), node.args[1]);
      case "[]":
      case "[?]": {
        const [container, index] = [of(node.args[0]), of(node.args[1])];
        const [name] = index.literals;
        // A field that picks an entry is in effect compared with the keys.
        this.#note("in", { fields: index.fields, literals: container.literals });
        return inside(container, typeof name === "string" ? name : EACH);
      }
      case "&&":
      case "||":
      case "!_":
        return merged(childrenOf(node).map((child) => this.truth(child, scope)));
      case "?:":
        return merged([this.truth(node.args[0], scope), of(node.args[1]), of(node.args[2])]);
      case "list":
      case "map":
        return changed(merged(childrenOf(node).map(of)), ({ via }) => ({ via: [...via, "list"] }));
      case "call":
      case "rcall":
        return this.#applied(node.args[0], childrenOf(node), scope);
      default:
        return this.#applied(node.op, childrenOf(node), scope);
    }
  }

  #applied(name: string, operands: readonly ASTNode[], scope: Scope): Origin {
    const [first, second, third, fourth] = operands;
    if (first && second?.op === "id" && third) {
      if (MACROS.has(name)) return this.#macro(name, first, second.args, operands.slice(2), scope);
      if (name === "bind" && fourth)
        return this.#origin(fourth, { ...scope, [second.args]: this.#origin(third, scope) });
    }
    const origins = operands.map((operand) => this.#origin(operand, scope));
    if (name === "in" && second && origins[1]?.fields.length) {
      // The right side is a list that may hold the left, or a map that may have it as a key.
      const [left = NOTHING, right] = origins;
      const isRoot = right.fields.some(({ path }) => keyOf(path).split(".").length === 1);
      if (isRoot && first?.op === "value") return this.#note("has", inside(right, String(first.args)));
      return this.#note(name, merged([left, inside(right, EACH)]));
    }
    const against = (field: Field): ASTNode[] =>
      operands.filter(({ op }, index) => !["value", "list"].includes(op) && !origins[index]?.fields.includes(field));
    if (TESTS.has(name) || PREDICATES.has(name))
      return this.#note(name === "hasValue" ? "has" : name, merged(origins), against);
    return changed(merged(origins), ({ via }) => ({ via: [...via, name] }));
  }

  #macro(name: string, list: ASTNode, variable: string, bodies: readonly ASTNode[], scope: Scope): Origin {
    const texts = bodies.flatMap(nodesIn).flatMap((node) => toolsNamedBy(node, variable));
    const items = changed(this.#origin(list, scope), ({ tools }) => ({ tools: [...tools, ...texts] }));
    const inner = { ...scope, [variable]: inside(items, EACH) };
    const mapping = name === "map" ? bodies.at(-1) : undefined;
    for (const body of bodies) if (body !== mapping) this.truth(body, inner);
    if (mapping) return changed(this.#origin(mapping, inner), ({ via }) => ({ via: [...via, name] }));
    return name === "filter" ? items : NOTHING;
  }
}
