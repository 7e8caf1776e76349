import { Expander } from "./expander.ts";
import type { Invocation } from "./invocation.ts";
import { parseArguments } from "./options.ts";
import { either, isMany, type Outcome, type Variable } from "./state.ts";
import { after, anyLineOf, known, startOf, transformed, type Value, vague } from "./value.ts";

export const DECLARING: ReadonlySet<string> = new Set(["export", "local", "declare", "typeset", "readonly"]);

/** Handles the words of `export` and its kin, and gives the attributes for the assignments among them. */
export function declare(call: Invocation, assigned: readonly string[], expander: Expander): Partial<Variable> {
  const letters = call.args
    .map(startOf)
    .filter((word) => /^[-+]/.test(word))
    .join("");
  if (/[^-agprxF]/.test(letters)) call.unknown("Variables with these attributes cannot be followed.");
  const attributes = {
    ...((call.name === "export" || letters.includes("x")) && { exported: true }),
    ...((call.name === "readonly" || letters.includes("r")) && { readOnly: true }),
  };
  const { frame } = call.context;
  const isLocal = frame && call.name !== "export" && call.name !== "readonly" && !/[gp]/.test(letters);
  const hide = (name: string): void => {
    if (isLocal && !frame.hidden.has(name)) frame.hidden.set(name, expander.state.variables.get(name));
  };

  assigned.forEach(hide);
  for (const word of call.args.filter((each) => !/^[-+]/.test(startOf(each)))) {
    const [prefix, name = ""] = /^(\w+)(?:=|$)/.exec(startOf(word)) ?? [];
    if (prefix === undefined || (prefix === name && word !== name) || startOf(word).includes("=(")) {
      call.unknown("Which variables it sets cannot be known.");
      continue;
    }
    hide(name);
    const kept = isLocal ? [""] : expander.lookUp(name);
    if (prefix === name && !isLocal && !expander.state.variables.has(name)) continue;
    expander.assign(
      name,
      { ...attributes, values: prefix === name ? kept : [after(word, prefix.length)] },
      call.cause.source,
    );
  }
  return attributes;
}

/** Gives each named variable the same values. */
export function setVariables(call: Invocation, names: readonly Value[], values?: readonly Value[]): Outcome {
  const expander = new Expander(call.state, call.context);
  for (const word of names) {
    const name = known(word) ?? "";
    if (/^\w+$/.test(name)) expander.assign(name, { values: values ?? [vague(`$${name}`)] }, call.cause.source);
    else call.unknown("A computed name can hold commands.");
  }
  return either(expander.state);
}

export function read(call: Invocation): Outcome {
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

export function shift(call: Invocation): Outcome {
  const values = call.state.variables.get("@")?.values;
  const count = Number(known(call.args[0] ?? "1"));
  const isSure = values && count <= values.length && !values.some(isMany);
  return withArguments(call, isSure ? values.slice(count) : [{ ...vague("$@"), many: true }]);
}

export function set(call: Invocation): Outcome {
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

function withArguments({ state }: Invocation, values: readonly Value[]): Outcome {
  return either({ ...state, variables: new Map(state.variables).set("@", { values }) });
}
