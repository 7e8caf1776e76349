// CEL as a condition has it: the variables, and the functions that Ambit adds.
import type * as Cel from "@marcbachmann/cel-js";
import type * as Re2 from "re2js";
import { memoised } from "../../model/lists.ts";
import { addressesIn } from "./mail.ts";
import { METER, Meter } from "./meter.ts";
import { onDemand } from "./on-demand.ts";
import { readsOnly } from "./sql.ts";
import { hostOf } from "./url.ts";

export const cel: () => typeof Cel = onDemand("#cel");
const re2 = onDemand<typeof Re2>("#re2");

export const VARIABLES = ["input", "calls", "context"];
/** Holds, for each mention of `calls`, the calls that it can tell about. */
export const SELECTIONS = "__calls";
/** Stands in for `matches`, which in the library backtracks. */
export const LINEAR_MATCHES = "__matches";

/** Only patterns that a policy spells out come here. Throws on one that RE2 does not take. */
export const compiledPattern: (pattern: string) => Re2.RE2JS = memoised((pattern) => re2().RE2JS.compile(pattern));

/** Rounded to the digits that a double holds for certain, so that 33.33 + 33.33 + 33.34 is 100. */
function sum(items: readonly unknown[]): number {
  let total = 0;
  for (const item of items) {
    if (typeof item !== "number" && typeof item !== "bigint") throw new Error("sum takes only numbers");
    total += Number(item);
  }
  return Number.isInteger(total) ? total : Number(total.toPrecision(15));
}

function addresses(field: unknown): string[] {
  return [field ?? []].flat().flatMap((each) => {
    if (typeof each !== "string") throw new Error("addresses takes text, or a list of text");
    return addressesIn(each);
  });
}

const ARITHMETIC: Readonly<Record<string, (left: number, right: number) => number>> = {
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  "/": (left, right) => left / right,
  "%": (left, right) => left % right,
};

/** JSON's numbers are doubles and `100` is an int, which plain CEL would not add. */
function addMixedArithmetic(language: Cel.Environment): void {
  for (const [operator, apply] of Object.entries(ARITHMETIC)) {
    const pairs = [
      `int ${operator} double`,
      `double ${operator} int`,
      ...(operator === "%" ? ["double % double"] : []),
    ];
    for (const pair of pairs) {
      language.registerOperator(`${pair}: double`, (left: number | bigint, right: number | bigint) => {
        const result = apply(Number(left), Number(right));
        if (Number.isNaN(result)) throw new Error(`${left} ${operator} ${right} is not a number`);
        return result;
      });
    }
  }
}

function written(): Cel.Environment {
  const limits = { maxAstNodes: 20_000, maxListElements: 10_000 };
  const language = new (cel().Environment)({ homogeneousAggregateLiterals: false, enableOptionalTypes: true, limits })
    .registerVariable("input", "dyn")
    .registerVariable("calls", "list<dyn>")
    .registerVariable("context", "dyn")
    .registerFunction("sum(list): dyn", sum)
    .registerFunction("list.sum(): dyn", sum)
    .registerFunction("addresses(dyn): list<string>", addresses)
    .registerFunction("host(string): string", (url: string) => hostOf(url))
    .registerFunction("readsOnly(string): bool", (sql: string) => readsOnly(sql))
    .registerFunction("readsOnly(string, string): bool", (sql: string, dialect: string) => readsOnly(sql, dialect));
  addMixedArithmetic(language);
  return language;
}

function evaluated(base: Cel.Environment): Cel.Environment {
  return base
    .clone()
    .registerType("Meter", Meter)
    .registerVariable(METER, "Meter")
    .registerVariable(SELECTIONS, "dyn")
    .registerFunction("Meter.turns(dyn): dyn", (meter: Meter, range: unknown) => meter.turns(range))
    .registerFunction("Meter.operand(dyn): dyn", (meter: Meter, value: unknown) => meter.operand(value))
    .registerFunction("Meter.call(string, dyn): dyn", (meter: Meter, name: string, operands: unknown[]) =>
      meter.call(name, operands),
    )
    .registerFunction(`string.${LINEAR_MATCHES}(string): bool`, (text: string, pattern: string) =>
      compiledPattern(pattern).test(text),
    );
}

interface Languages {
  /** What a policy may say. */
  readonly written: Cel.Environment;
  /** What that becomes, with the meter in it. */
  readonly evaluated: Cel.Environment;
}

let made: Languages | undefined;

export function languages(): Languages {
  if (made) return made;
  const base = written();
  made = { written: base, evaluated: evaluated(base) };
  return made;
}
