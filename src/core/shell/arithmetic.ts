import type { ArithmeticExpression, Word } from "unbash";
import { substitute } from "./analysis.ts";
import type { Expander } from "./expander.ts";
import { concatenate, isNumeric, sample, someNumber, type Value, vague } from "./value.ts";

const ASSIGNING = /^(?:\+\+|--|(?:[-+*/%&|^]|<<|>>)?=)$/;

/**
 * Follows the side effects of arithmetic. It can assign, and it evaluates the text of each variable recursively, where
 * a subscript such as `a[$(command)]` runs the command.
 */
export function evaluateArithmetic(root: ArithmeticExpression | undefined, expander: Expander): void {
  const pending = root ? [root] : [];
  const assigned: string[] = [];
  for (let node = pending.pop(); node; node = pending.pop()) {
    switch (node.type) {
      case "ArithmeticBinary":
      case "ArithmeticUnary": {
        const target = node.type === "ArithmeticBinary" ? node.left : node.operand;
        if (node.type === "ArithmeticBinary") pending.push(node.right);
        const name = ASSIGNING.test(node.operator) && target.type === "ArithmeticWord" ? target.value : undefined;
        if (name !== undefined) assigned.push(name);
        if (node.operator !== "=" || !/^\w+$/.test(name ?? "")) pending.push(target);
        break;
      }
      case "ArithmeticTernary":
        pending.push(node.alternate, node.consequent, node.test);
        break;
      case "ArithmeticGroup":
        pending.push(node.expression);
        break;
      case "ArithmeticCommandExpansion":
        checkArithmetic(
          (node.script && substitute(node.script, expander.state, expander.context)) ?? vague(node.text),
          expander,
        );
        break;
      case "ArithmeticWord": {
        const pieces = node.parts?.flatMap((part) => expander.part(part, true));
        checkArithmetic(
          pieces ? concatenate(pieces.map(({ value }) => value)) : node.value.replace(/^\$(?=[A-Za-z_]\w*$)/, ""),
          expander,
        );
      }
    }
  }
  for (const name of assigned) {
    if (/^\w+$/.test(name)) expander.assign(name, { values: [someNumber(`$${name}`)] }, name);
    else expander.unknown(name, "Arithmetic assigns to a computed name.");
  }
}

/** Expands a word that bash goes on to evaluate as arithmetic. */
export function checkArithmeticWord(word: Word, expander: Expander): Value {
  const value = expander.value(word);
  checkArithmetic(value, expander);
  return value;
}

function checkArithmetic(value: Value, expander: Expander): void {
  const text = sample(value)?.replace(/^\$[$?#!]$/, "1");
  const isCount = (name: string): boolean => expander.state.variables.get(name)?.values.every(isNumeric) ?? true;
  if (text === undefined || /[$`=]|\+\+|--/.test(text) || !(text.match(/\w+/g) ?? []).every(isCount)) {
    const source = typeof value === "string" ? value : value.text;
    expander.unknown(source, "Arithmetic on text that is not known to be a number can run commands.");
  }
}
