// Conditions as the probes read them: by the CEL library, with helpers that are not Ambit's.
import type * as Cel from "@marcbachmann/cel-js";
import type { ASTNode, ParseResult } from "@marcbachmann/cel-js";
import type * as Re2 from "re2js";
import { onDemand } from "../../../core/policy/conditions/on-demand.ts";
import { addressesOf, hostOf, onlyReads, type Reading } from "./naive-helpers.ts";

const cel = onDemand<typeof Cel>("#cel");
const re2 = onDemand<typeof Re2>("#re2");

export type Variables = Readonly<Record<string, unknown>>;

export interface Evaluation {
  /** Left out if the evaluation failed. */
  readonly value?: unknown;
  /** False if a helper met a text that can be read in several ways. */
  readonly isClear: boolean;
}

/** The nodes right below one. */
export function childrenOf({ op, args }: ASTNode): ASTNode[] {
  return op === "value" ? [] : ([args].flat(3).filter((each) => typeof each === "object") as ASTNode[]);
}

export function nodesIn(node: ASTNode): ASTNode[] {
  return [node, ...childrenOf(node).flatMap(nodesIn)];
}

const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  "/": (left, right) => left / right,
  "%": (left, right) => left % right,
};

function sum(list: readonly unknown[]): number {
  if (!list.every((each) => typeof each === "number" || typeof each === "bigint")) throw new Error("Not a number.");
  // To the digits that a double holds for certain, so that 0.1 and 0.2 make 0.3.
  return Number(list.reduce((total: number, each) => total + Number(each), 0).toPrecision(15));
}

export class Conditions {
  readonly #environment = new (cel().Environment)({
    unlistedVariablesAreDyn: true,
    homogeneousAggregateLiterals: false,
    enableOptionalTypes: true,
  });
  readonly #programs = new Map<string | ASTNode, ParseResult>();
  readonly #patterns = new Map<string, Re2.RE2JS>();
  #isClear = true;

  constructor() {
    const noted = <T>({ value, isClear }: Reading<T>): T => {
      this.#isClear &&= isClear;
      return value;
    };
    const language = this.#environment
      .registerFunction("sum(list): dyn", sum)
      .registerFunction("list.sum(): dyn", sum)
      .registerFunction("addresses(dyn): list<string>", (field) => noted(addressesOf(field)))
      .registerFunction("host(dyn): string", (url) => noted(hostOf(url)))
      .registerFunction("readsOnly(dyn): bool", (sql) => noted(onlyReads(sql)))
      .registerFunction("readsOnly(dyn, string): bool", (sql, dialect) => noted(onlyReads(sql, dialect)))
      .registerFunction("string.matchesRe2(string): bool", (text, pattern) => this.#matches(text, pattern))
      .registerFunction("matchesRe2(string, string): bool", (text, pattern) => this.#matches(text, pattern));
    // JSON has one kind of number, and CEL two that do not mix.
    for (const [sign, apply] of Object.entries(ARITHMETIC)) {
      const mixes = [`int ${sign} double`, `double ${sign} int`, ...(sign === "%" ? ["double % double"] : [])];
      for (const mix of mixes) language.registerOperator(`${mix}: double`, (a, b) => apply(Number(a), Number(b)));
    }
  }

  tree(source: string): ASTNode {
    return this.#environment.parse(source).ast;
  }

  text(node: ASTNode): string {
    return cel().serialize(node);
  }

  /** Evaluates a whole condition, or one node of its tree. */
  evaluate(expression: string | ASTNode, variables: Variables): Evaluation {
    this.#isClear = true;
    try {
      return { value: this.#program(expression)(variables), isClear: this.#isClear };
    } catch {
      return { isClear: this.#isClear };
    }
  }

  #program(expression: string | ASTNode): ParseResult {
    let program = this.#programs.get(expression);
    if (!program) {
      program = this.#environment.parse(typeof expression === "string" ? expression : this.text(expression));
      // The library's own `matches` backtracks, knows no `(?i)`, and cannot be replaced under its name.
      for (const { op, args } of nodesIn(program.ast)) {
        if ((op === "rcall" || op === "call") && args[0] === "matches") args[0] = "matchesRe2";
      }
      this.#programs.set(expression, program);
    }
    return program;
  }

  #matches(text: string, pattern: string): boolean {
    const compiled = this.#patterns.get(pattern) ?? re2().RE2JS.compile(pattern);
    this.#patterns.set(pattern, compiled);
    return compiled.matcher(text).find();
  }
}
