import type { Assignment } from "unbash";
import { checkArithmeticWord } from "./arithmetic.ts";
import { Expander } from "./expander.ts";
import type { Invocation } from "./invocation.ts";
import { parseArguments } from "./options.ts";
import { type Exits, either, isMany } from "./state.ts";
import { after, anyLineOf, concatenate, known, startOf, transformed, type Value, vague } from "./value.ts";

export const DECLARING: ReadonlySet<string> = new Set(["export", "local", "declare", "typeset", "readonly"]);

/** A variable's values after an assignment. */
export function assignedValues({ name, value, index, append, text }: Assignment, expander: Expander): readonly Value[] {
  const anything = [{ ...vague(`$${name}`), many: true }];
  if (value.type === "ArrayValue") {
    const elements = value.elements.flatMap((word) => expander.fields(word));
    if (value.elements.some((word) => /^\[.*\]\+?=/s.test(word.text))) {
      expander.unknown(text, "A subscript can hold commands.");
      return anything;
    }
    const values = append ? [...expander.lookUp(name), ...elements] : elements;
    expander.context.analysis.spend("expansion", values.length);
    return values;
  }
  const expanded = expander.value(value);
  if (index) {
    checkArithmeticWord(index, expander);
    return anything;
  }
  const [first = "", ...rest] = expander.lookUp(name);
  const assigned = value.text.includes(":~") ? vague(value.text) : expanded;
  return isMany(first) ? anything : [append ? concatenate([first, assigned]) : assigned, ...rest];
}

/** Follows `export` and similar builtins, which expand all their words before they assign any. */
export function declare(call: Invocation, assignments: readonly Assignment[], expander: Expander): void {
  const isOption = (word: Value): boolean => /^[-+]/.test(startOf(word));
  const letters = call.args.filter(isOption).map(startOf).join("");
  const { frame } = call.context;
  const isLocal = frame !== undefined && call.name !== "export" && call.name !== "readonly" && !letters.includes("g");
  const settings: [string, readonly Value[]][] = [];

  for (const each of assignments) {
    const values = assignedValues(each, expander);
    const [first = ""] = values;
    const mayBeList = startOf(first).startsWith("(") || (typeof first !== "string" && letters.includes("a"));
    if (each.value.type === "Word" && mayBeList) call.unknown("A quoted list can hold commands.");
    settings.push([each.name, values]);
  }
  for (const word of call.args.filter((each) => !isOption(each))) {
    const [prefix, name = ""] = /^(\w+)(?:=(?!\()|$)/.exec(startOf(word)) ?? [];
    if (prefix === undefined || (prefix === name && word !== name))
      call.unknown("Which variables it sets is not known.");
    else if (prefix !== name) settings.push([name, [after(word, prefix.length)]]);
    else if (/[pF]/.test(letters)) continue;
    else if (isLocal && !frame.hidden.has(name)) settings.push([name, [""]]);
    else if (expander.state.variables.has(name) || call.name !== "export") settings.push([name, expander.lookUp(name)]);
  }
  if (
    /[^-agrx]/.test(settings.length > 0 ? letters : letters.replace(/[pF]/g, "")) ||
    (call.name === "local" && !frame)
  ) {
    call.unknown("Variables declared like this cannot be followed.");
  }

  const attributes = {
    ...((call.name === "export" || letters.includes("x")) && { exported: true }),
    ...((call.name === "readonly" || letters.includes("r")) && { readOnly: true }),
  };
  for (const [name, values] of settings) {
    if (isLocal && !frame.hidden.has(name)) frame.hidden.set(name, expander.state.variables.get(name));
    expander.assign(name, { ...attributes, values }, call.cause.source);
  }
}

/** Gives each named variable the same values. */
export function setVariables(call: Invocation, names: readonly Value[], values?: readonly Value[]): Exits {
  const expander = new Expander(call.state, call.context);
  for (const word of names) {
    const name = known(word) ?? "";
    if (/^\w+$/.test(name)) expander.assign(name, { values: values ?? [vague(`$${name}`)] }, call.cause.source);
    else call.unknown("A computed name can hold commands.");
  }
  return either(expander.state);
}

export function read(call: Invocation): Exits {
  const given = parseArguments(call, call.args, { flags: "-[ers]", options: { text: "-[adinNptu]" } });
  const array = given.value("-a");
  if (array !== undefined) return setVariables(call, [array], [{ ...vague("the input"), many: true }]);
  const names = given.operands.length > 0 ? given.operands : ["REPLY"];
  const { stdin } = call.context;
  const separators = call.state.variables.get("IFS")?.values[0];
  if (stdin === undefined || names.length > 1 || given.has("-[nNu]") || given.value("-d") || separators) {
    return setVariables(call, names);
  }
  let line = anyLineOf(stdin);
  if (typeof line === "object" && line.choices) {
    const { within } = line.choices;
    const trimmed = transformed(line, (text) => [...new Set([text, text.trim(), text.trim().replace(/\\(.)/g, "$1")])]);
    if (typeof trimmed === "object" && trimmed.choices) line = { ...trimmed, choices: { ...trimmed.choices, within } };
  }
  const { ok } = setVariables(call, names, [typeof line === "object" ? { ...line, many: false } : line]);
  return { ok, failed: setVariables(call, names).failed };
}

export function shift(call: Invocation): Exits {
  const values = call.state.variables.get("@")?.values;
  const count = Number(known(call.args[0] ?? "1"));
  const isSure = values && count <= values.length && !values.some(isMany);
  return withArguments(call, isSure ? values.slice(count) : [{ ...vague("$@"), many: true }]);
}

export function set(call: Invocation): Exits {
  let { state } = call;
  for (let index = 0; index < call.args.length; index++) {
    const word = known(call.args[index]) ?? "";
    if (word === "--" || !/^[-+]/.test(word)) {
      call.state = state;
      return withArguments(call, call.args.slice(word === "--" ? index + 1 : index));
    }
    const long = word.endsWith("o") ? (known(call.args[++index] ?? "") ?? "?") : "";
    if (
      /[^-+euxvoECmb]/.test(word) ||
      !/^(?:|errexit|nounset|pipefail|xtrace|verbose|errtrace|noclobber)$/.test(long)
    ) {
      call.unknown("This option changes how later commands are read.");
    }
    if (word.includes("e") || long === "errexit") state = { ...state, exitsOnError: word.startsWith("-") };
  }
  return { ok: [state], failed: [] };
}

function withArguments({ state }: Invocation, values: readonly Value[]): Exits {
  return either({ ...state, variables: new Map(state.variables).set("@", { values }) });
}
