import type { ProgramEntry, Role } from "../model/program.ts";
import { shorten } from "../model/text.ts";
import type { Site } from "./site.ts";
import { after, mayBeOption, startOf, type Value } from "./value.ts";

export interface Grammar extends ProgramEntry {
  /** Short options whose value, if there is one, is joined to them, like `-i.bak`. */
  readonly joined?: string;
  /** Options end at the first operand. */
  readonly ordered?: boolean;
}

export interface Option {
  readonly name: string;
  readonly role: Role | "flag";
  readonly value: Value | undefined;
}

/** A program's arguments, sorted into options and operands. */
export class Arguments {
  readonly options: Option[] = [];
  operands: Value[];
  /** How many operands came before `--`, if it was given. */
  separator: number | undefined;

  constructor(operands: Value[] = []) {
    this.operands = operands;
  }

  has(list: string): boolean {
    return this.options.some(({ name }) => isListed(name, list));
  }

  values(list: string): Value[] {
    const values: Value[] = [];
    for (const { name, value } of this.options) if (value !== undefined && isListed(name, list)) values.push(value);
    return values;
  }

  value(list: string): Value | undefined {
    return this.values(list).at(-1);
  }
}

/** Whether a list such as `-[abc] --all` holds a word. */
export function isListed(word: string, list: string | undefined): boolean {
  if (!list || word === "") return false;
  if (word.length === 2 && word[0] === "-" && list.startsWith("-[")) {
    const place = list.indexOf(word.charAt(1), 2);
    if (place > 0 && place < list.indexOf("]")) return true;
  }
  for (let at = list.indexOf(word); at >= 0; at = list.indexOf(word, at + 1)) {
    if ((list[at - 1] ?? " ") === " " && (list[at + word.length] ?? " ") === " ") return true;
  }
  return false;
}

/** Reads arguments as GNU `getopt_long` does. What does not fit the grammar becomes an unknown effect. */
export function parseArguments(site: Site, args: readonly Value[], grammar: Grammar): Arguments {
  const given = new Arguments();
  const isOpen = grammar.runsCode || grammar.flags?.endsWith("*");
  const isOrdered =
    grammar.ordered || (grammar.commands ?? grammar.aliases) !== undefined || grammar.operands?.includes("command");
  let index = 0;
  const add = (name: string, role: Option["role"] | undefined, joined: Value | undefined): void => {
    if (!role && !isOpen) site.unknown(`The option ${shorten(name, 40)} is not known.`);
    const value = joined ?? (role && role !== "flag" ? args[++index] : undefined);
    if (typeof value === "object" && value.many && !grammar.runsCode) {
      site.unknown(`${shorten(value.text, 80)} may stand for several arguments.`);
    }
    given.options.push({ name, role: role ?? "flag", value });
  };

  for (; index < args.length; index++) {
    const word = args[index] ?? "";
    const text = startOf(word);
    const isWhole = typeof word === "string";
    if (word === "--") {
      given.separator = given.operands.length;
      index++;
      break;
    }
    if (!text.startsWith("-") || word === "-") {
      if (!isWhole && hasEffectfulOptions(grammar) && mayBeOption(word)) unknownOption(site, word.text);
      if (isOrdered) break;
      given.operands.push(word);
      continue;
    }

    const equals = text.indexOf("=");
    const name = equals < 0 ? text : text.slice(0, equals);
    if (text.startsWith("--") || (name.length > 2 && roleOf(name, grammar))) {
      const full = roleOf(name, grammar) ? name : completed(name, grammar);
      if (isWhole || equals > 0) add(full, roleOf(full, grammar), equals < 0 ? undefined : after(word, equals + 1));
      else unknownOption(site, word.text);
      continue;
    }
    for (let at = 1; ; at++) {
      if (at === text.length) {
        if (!isWhole && word.shape === undefined) unknownOption(site, word.text);
        break;
      }
      const letter = `-${text[at]}`;
      const role = isListed(letter, grammar.joined) ? "joined" : roleOf(letter, grammar);
      const rest = isWhole && at === text.length - 1 ? undefined : after(word, at + 1);
      if (role === undefined || role === "flag") add(letter, role, undefined);
      else {
        add(letter, role === "joined" ? "flag" : role, rest);
        break;
      }
    }
  }
  for (; index < args.length; index++) given.operands.push(args[index] ?? "");
  return given;
}

function unknownOption(site: Site, text: string): void {
  site.unknown(`${shorten(text, 80)} is not known, and may be an option.`);
}

function hasEffectfulOptions({ flags, options, operands = "", runsCode }: Grammar): boolean {
  const isInert =
    flags === "*" && /^(?:text\.*)?$/.test(operands) && Object.keys(options ?? {}).every((role) => role === "text");
  return !runsCode && !(isInert && operands !== "");
}

function roleOf(name: string, { flags, options, when }: Grammar): Option["role"] | undefined {
  for (const role in options) if (isListed(name, options[role as Role])) return role as Role;
  for (const list in when) if (isListed(name, list)) return "flag";
  return isListed(name, flags) ? "flag" : undefined;
}

/** The long option that a shortened one stands for. */
function completed(name: string, { flags = "", options = {}, when = {} }: Grammar): string {
  const lists = [...Object.values(options), ...Object.keys(when), flags].filter((list) => list.includes(name));
  const fitting = lists.flatMap((list) => list.split(" ").filter((option) => option.startsWith(name)));
  // Where any flag is accepted, this may be a whole name; taking a value for it would hide an operand.
  if (flags.endsWith("*")) return fitting.find((option) => !isListed(option, options.text)) ?? name;
  return fitting.length === 1 ? (fitting[0] ?? name) : name;
}
