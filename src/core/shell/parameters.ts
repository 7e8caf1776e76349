import type { ParameterExpansionPart, ParameterOperation, SimpleExpansionPart } from "unbash";
import { checkArithmeticWord } from "./arithmetic.ts";
import type { Expander } from "./expander.ts";
import { type Piece, patternOf } from "./fields.ts";
import { patternTest } from "./glob.ts";
import { isMany } from "./state.ts";
import { concatenate, known, someNumber, startOf, transformed, type Value, vague } from "./value.ts";

/** Trying every cut of a text against a pattern takes quadratic time, so longer values count as unknown. */
const LONGEST_EDITED = 1024;

/** Expands `$name` or `${…}`. */
export function expandParameter(
  part: SimpleExpansionPart | ParameterExpansionPart,
  quoted: boolean,
  expander: Expander,
): Piece[] {
  const kind = quoted ? "literal" : "expansion";
  const full = part.type === "ParameterExpansion" ? part : undefined;
  const name = full?.parameter ?? part.text.slice(1);
  const spread = name === "@" || name === "*" ? name : full?.index?.text;
  let values = selected(name, full, part.text, expander);

  if (full?.prefix === "!" && spread !== "@" && spread !== "*" && full.operation?.type !== "Names") {
    if (!/^\w+$/.test(known(values[0]) ?? "")) expander.unknown(part.text, "A computed name can hold commands.");
  }
  if (full?.prefix)
    values = [full.prefix === "#" ? someNumber(part.text) : { ...vague(part.text), many: spread === "@" }];

  const operation = full?.operation;
  if (operation?.type === "Default") {
    const replacement = withDefault(name, values, operation, quoted, expander);
    if (replacement) return replacement;
  } else if (operation) {
    const edit = editOf(operation, part.text, expander);
    const isList = spread === "@" || spread === "*";
    values =
      edit && !(isList && operation.type === "Slice") && values.every((each) => startOf(each).length <= LONGEST_EDITED)
        ? values.map((value) => (isMany(value) ? value : transformed(value, edit)))
        : [{ ...vague(part.text), many: isList }];
    if (isList && values.some(isMany)) values = [{ ...vague(part.text), many: true }];
  }

  if (spread === "*" && quoted) {
    const isPlain = !expander.state.variables.has("IFS") && !values.some(isMany);
    const spaced = values.flatMap((value, index) => (index > 0 ? [" ", value] : value));
    return [{ kind, value: isPlain ? concatenate(spaced) : vague(part.text) }];
  }
  return values.map((value, index) => ({ kind, value, separate: index > 0 }));
}

function selected(
  name: string,
  part: ParameterExpansionPart | undefined,
  text: string,
  expander: Expander,
): readonly Value[] {
  if (name === "@" || name === "*") return expander.lookUp("@");
  const isPositional = /^[1-9]\d*$/.test(name);
  const values = expander.lookUp(isPositional ? "@" : name);
  const index = part?.index;
  if (index?.text === "@" || index?.text === "*") {
    return expander.state.variables.has(name) ? values : [{ ...vague(text), many: true }];
  }
  const subscript = index ? known(checkArithmeticWord(index, expander)) : "0";
  const position = isPositional ? Number(name) - 1 : /^\d+$/.test(subscript ?? "") ? Number(subscript) : undefined;
  if (position === undefined || values.slice(0, position + 1).some(isMany)) return [vague(text)];
  return [values[position] ?? (isPositional ? "" : vague(text))];
}

/** The value that `${name:-word}` and similar forms give in place of the variable, if any. */
function withDefault(
  name: string,
  [value = ""]: readonly Value[],
  { operator, operand }: Extract<ParameterOperation, { type: "Default" }>,
  quoted: boolean,
  expander: Expander,
): Piece[] | undefined {
  const kind = quoted ? "literal" : "expansion";
  const pieces = expander.pieces(operand, quoted);
  if (operator.endsWith("?")) return undefined;
  const isSet = startOf(value) !== "" || (typeof value === "object" && value.shape !== undefined);
  // Without the colon, an empty variable and an unset one differ, and they are not told apart here.
  const isEmpty = value === "" && operator.startsWith(":");
  const isPlain = quoted || !/\s|[*?[]/.test(operand.text);
  const usesOperand = operator.endsWith("+") ? isSet : isEmpty;
  if (operator.endsWith("+") ? isEmpty : isSet) return undefined;

  const result =
    usesOperand && isPlain ? pieces : [{ kind, value: vague(`\${${name}${operator}${operand.text}}`) } as const];
  if (operator.endsWith("="))
    expander.assign(name, { values: [concatenate(result.map((piece) => piece.value))] }, name);
  return result;
}

function editOf(
  operation: Exclude<ParameterOperation, { type: "Default" }>,
  text: string,
  expander: Expander,
): ((value: string) => string) | undefined {
  switch (operation.type) {
    case "Remove": {
      const pattern = patternOf(expander.pieces(operation.operand));
      if (pattern === undefined || !isExact(pattern, operation.operand)) return undefined;
      return (value) => remove(value, patternTest(pattern), operation.operator);
    }
    case "Replace": {
      const [from, to] = [known(expander.value(operation.pattern)), known(expander.value(operation.replacement))];
      if (!from || to === undefined || /[*?[(&]/.test(from + to)) return undefined;
      if (operation.operator === "//") return (value) => value.replaceAll(from, () => to);
      return operation.operator === "/" ? (value) => value.replace(from, () => to) : undefined;
    }
    case "Slice": {
      const [offset, length] = [operation.offset, operation.length].map(
        (word) => word && checkArithmeticWord(word, expander),
      );
      if (![offset, length ?? "0"].every((each) => /^(?:0|[1-9]\d*)$/.test(known(each) ?? ""))) return undefined;
      return (value) => [...value].slice(Number(offset), length ? Number(offset) + Number(length) : undefined).join("");
    }
    case "CaseModification":
      if (operation.operand) expander.value(operation.operand);
      else if (operation.operator === "^^") return (value) => value.toUpperCase();
      else if (operation.operator === ",,") return (value) => value.toLowerCase();
      return undefined;
    case "Names":
      return undefined;
    default:
      if (operation.type === "Unknown" || operation.operand.text === "P") {
        expander.unknown(text, "This kind of expansion can run commands.");
      }
      return undefined;
  }
}

/** Whether `patternTest` matches just what bash does. */
function isExact(pattern: string, operand: { readonly text: string; readonly parts?: unknown }): boolean {
  return !/\(|\[[:=.]/.test(pattern) && (operand.parts !== undefined || !/[*?[]/.test(operand.text));
}

function remove(value: string, matches: (text: string) => boolean, operator: string): string {
  const cuts = Array.from({ length: value.length + 1 }, (_, index) => index);
  if (operator === "##" || operator === "%") cuts.reverse();
  return operator.startsWith("#")
    ? value.slice(cuts.find((cut) => matches(value.slice(0, cut))))
    : value.slice(
        0,
        cuts.find((cut) => matches(value.slice(cut))),
      );
}
