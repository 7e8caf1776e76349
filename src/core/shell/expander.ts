import type { HereDoc, Word, WordPart } from "unbash";
import { type Context, deeper, substitute } from "./analysis.ts";
import { evaluateArithmetic } from "./arithmetic.ts";
import { expandBraces } from "./braces.ts";
import { fieldsOf, type Piece } from "./fields.ts";

import { expandParameter } from "./parameters.ts";
import { isMany, type State, type Variable, withVariable } from "./state.ts";
import { concatenate, oneOf, someNumber, startOf, type Value, vague } from "./value.ts";
import { changesWhatRuns, inheritedValue, isSetByShell } from "./variables.ts";

/** Turns the words of one command into values. Expansion can assign, so the state moves with it. */
export class Expander {
  state: State;
  context: Context;
  /** The output of the latest `<(…)`. */
  lastSubstituted: Value | undefined;

  constructor(state: State, context: Context) {
    this.state = state;
    this.context = context;
  }

  /** The arguments that a word becomes. */
  fields(word: Word): Value[] {
    const { parts } = word;
    if (!parts && !word.text.includes("~")) return [word.value];
    const fields = parts?.some((part) => part.type === "BraceExpansion")
      ? expandBraces(parts).flatMap(({ word, script }) => this.#within({ script }, () => this.#split(word)))
      : this.#split(word);
    this.context.analysis.spend("words", fields.length);
    return fields;
  }

  /** A word where nothing is split or matched against files, as on the right of an assignment. */
  value(word: Word): Value {
    return this.#joined(this.pieces(word), word.text);
  }

  hereDocument({ body, delimiter, operator }: HereDoc): Value {
    const text = body.parts
      ? this.#joined(this.#quoted(body.parts), "a here-document")
      : delimiter?.quoted
        ? body.text
        : body.text.replace(/\\(?:\n|([$`\\]))/g, "$1");
    return operator === "<<-" && typeof text === "string" ? text.replace(/^\t+/gm, "") : text;
  }

  pieces(word: Word, quoted = false): Piece[] {
    const parts = word.parts ?? [{ type: "Literal", text: word.text, value: word.value, pos: 0, end: 0 }];
    if (quoted) return this.#quoted(parts);
    return parts.flatMap((part, index) =>
      index === 0 && part.type === "Literal" ? this.#tilde(part, parts.length === 1) : this.part(part, false),
    );
  }

  part(part: WordPart, quoted: boolean): Piece[] {
    const kind = quoted ? "literal" : "expansion";
    switch (part.type) {
      case "Literal":
        return [{ kind: "literal", value: part.value }];
      case "SingleQuoted":
        return [{ kind: "literal", value: quoted ? part.text : part.value }];
      case "AnsiCQuoted":
        return [{ kind: "literal", value: part.value.split("\0", 1)[0] ?? "" }];
      case "DoubleQuoted":
      case "LocaleString":
        return part.parts.length === 0 ? [{ kind: "literal", value: "" }] : this.#quoted(part.parts);
      case "Glob":
      case "ExtendedGlob":
      case "BraceExpansion": {
        if (
          part.type === "ExtendedGlob" &&
          /^(?:#q)?[^|]*(?:e\W|\+\w)/.test(part.pattern) &&
          !part.pattern.includes("|")
        ) {
          this.unknown(part.text, "In zsh this pattern can run commands.");
        }
        const inner = part.parts?.filter((each) => /[$`<>"']/.test(each.text)) ?? [];
        if (inner.length > 0) return [{ kind, value: this.#opaque(inner, part.text) }];
        return [{ kind: quoted || part.type === "BraceExpansion" ? "literal" : "pattern", value: part.text }];
      }
      case "SimpleExpansion":
      case "ParameterExpansion": {
        const pieces = this.#within({}, () => expandParameter(part, quoted, this));
        this.context.analysis.spend("expansion", lengthOf(pieces));
        return pieces;
      }
      case "ArithmeticExpansion":
        evaluateArithmetic(part.expression, this);
        return [{ kind: "literal", value: someNumber(part.text) }];
      case "CommandExpansion":
      case "ProcessSubstitution": {
        if (!part.script) this.unknown(part.text, "The substitution cannot be parsed.");
        const output = part.script && substitute(part.script, this.state, this.context);
        if (part.type === "CommandExpansion") return [{ kind, value: captured(output, part.text, quoted) }];
        this.lastSubstituted = output;
        return [{ kind: "literal", value: "/dev/fd/63" }];
      }
    }
  }

  /** The elements of a variable; a plain one has a single element. */
  lookUp(name: string): readonly Value[] {
    const variable = isSetByShell(name) ? undefined : this.state.variables.get(name);
    return variable?.values ?? [inheritedValue(name, this.state, this.context.analysis)];
  }

  assign(name: string, change: Partial<Variable>, source: string): void {
    if (change.values && changesWhatRuns(name, change.values[0], this.context.analysis)) {
      this.unknown(source, `Setting ${name} changes what later commands run or where they act.`);
    }
    this.state = withVariable(this.state, name, change);
  }

  unknown(source: string, why: string): void {
    this.context.analysis.unknown({ source }, why);
  }

  #split(word: Word): Value[] {
    const quoted = word.parts?.length === 1 ? quotedText(word.parts[0]) : undefined;
    if (quoted !== undefined) return [quoted];
    const pieces = this.pieces(word);
    const [only] = pieces;
    if (pieces.length === 1 && only?.kind === "literal") return [only.value];
    const { cwd, variables } = this.state;
    return fieldsOf(pieces, word.text, { analysis: this.context.analysis, cwd, ownSeparators: variables.has("IFS") });
  }

  #quoted(parts: readonly WordPart[]): Piece[] {
    return parts.flatMap((part) => this.part(part, true));
  }

  #joined(pieces: readonly Piece[], text: string): Value {
    if (pieces.some(({ value }) => isMany(value))) return vague(text);
    return concatenate(
      pieces.flatMap(({ value, separate }) => (separate ? [" ", value] : value)),
      text,
    );
  }

  /** Expands `~` at the start of a word, or after the `=` of one that looks like an assignment. */
  #tilde({ text, value }: { readonly text: string; readonly value: string }, isWholeWord: boolean): Piece[] {
    const [prefix, name = "", user, slash] = /^(\w+=)?~([\w.+-]*)(\/|$)/.exec(text) ?? [];
    if (prefix === undefined || (slash === "" && !isWholeWord)) return [{ kind: "literal", value }];
    const variable =
      user === "" || user === this.lookUp("USER")[0] ? "HOME" : { "+": "PWD", "-": "OLDPWD" }[user ?? ""];
    const folder = (typeof variable === "string" ? this.lookUp(variable)[0] : undefined) ?? vague(`~${user}`);
    return [name, folder, slash + value.slice(prefix.length)].map((each) => ({ kind: "literal", value: each }));
  }

  /** Analyses the commands inside the parts, and leaves their value unknown. */
  #opaque(parts: readonly WordPart[], text: string): Value {
    for (const part of parts) this.part(part, false);
    return vague(text);
  }

  #within<T>(change: Partial<Context>, work: () => T): T {
    const outer = this.context;
    this.context = deeper(outer, change);
    const result = work();
    this.context = outer;
    return result;
  }
}

/** The text between quotes in which nothing is expanded. */
function quotedText(part: WordPart | undefined): string | undefined {
  if (part?.type === "SingleQuoted") return part.value;
  const only = part?.type === "DoubleQuoted" && part.parts.length === 1 ? part.parts[0] : undefined;
  return only?.type === "Literal" ? only.value : undefined;
}

function lengthOf(pieces: readonly Piece[]): number {
  return pieces.reduce((sum, { value }) => sum + 1 + startOf(value).length, 0);
}

function captured(output: Value | undefined, text: string, quoted: boolean): Value {
  if (typeof output !== "string") {
    const choices = output?.choices;
    // A search may find nothing, and then the text around it is the whole word.
    if (choices) return oneOf(text, () => choices.list()?.concat(""), choices.within);
    return { ...(output ?? vague(text)), text, many: !quoted && output?.many };
  }
  let end = output.length;
  while (output[end - 1] === "\n") end--;
  return output.slice(0, end).replaceAll("\0", "");
}
