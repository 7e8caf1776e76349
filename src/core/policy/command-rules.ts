import type { Word } from "../model/effect.ts";
import { fileUnder } from "../model/lists.ts";
import { starMatcher } from "./glob.ts";
import { givesRights, type Mark, type Rule } from "./rule.ts";

/** The key of rules whose program or subcommand is not a plain word. */
const ANY = "*";

interface CommandMark {
  readonly text: string;
  readonly mark: Mark;
  words?: readonly string[];
}

/** Splits at spaces. Quotes keep a word together; nothing is expanded. */
export function splitWords(text: string): string[] {
  const words = text.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

/** An unknown word matches only a lone `*`. */
function matchesWord(pattern: string, word: Word): boolean {
  if (pattern === "*" || pattern === word) return true;
  return word !== undefined && pattern.includes("*") && starMatcher(pattern).test(word);
}

function startsWith(argv: readonly Word[], pattern: readonly string[]): boolean {
  return pattern.every((word, index) => matchesWord(word, argv[index]));
}

const isOption = (word: Word): word is string => word !== undefined && word.length > 1 && word.startsWith("-");
const isCluster = (word: Word): word is string => word !== undefined && /^-[a-z]+$/i.test(word);

function hasOption(args: readonly Word[], option: string): boolean {
  if (args.some((arg) => matchesWord(option, arg) || arg?.startsWith(`${option}=`))) return true;
  return isCluster(option) && [...option].every((letter) => args.some((arg) => isCluster(arg) && arg.includes(letter)));
}

/**
 * Matches as a ban does: the program in any folder, its options in any position or cluster, and its operands in order.
 * A word right after an option may be that option's value, so it is skipped.
 */
function resembles([program, ...args]: readonly Word[], [name = "", ...words]: readonly string[]): boolean {
  if (!matchesWord(name, program) && !matchesWord(name, program?.slice(program.lastIndexOf("/") + 1))) return false;
  if (!words.filter(isOption).every((option) => hasOption(args, option))) return false;
  const wanted = words.filter((word) => !isOption(word));
  for (const [index, arg] of args.entries()) {
    if (wanted[0] === undefined) break;
    if (isOption(arg)) continue;
    const before = args[index - 1];
    if (matchesWord(wanted[0], arg)) wanted.shift();
    else if (!isOption(before) || before.includes("=")) return false;
  }
  return wanted.every((word) => word === "*");
}

/** Whether a command starts with the words of a rule. */
export function matchesCommand(ruleText: string, argv: readonly Word[]): boolean {
  return startsWith(argv, splitWords(ruleText));
}

/** The `spawn` and `shell` rules, indexed by program and then by subcommand. */
export class CommandRules {
  readonly #byProgram = new Map<string, Map<Word, CommandMark[]>>();
  readonly #byKind = new Map<string, Mark[]>();
  readonly #exceptions = new Map<Rule, CommandMark[]>();

  constructor(rules: readonly Rule[]) {
    for (const rule of rules) for (const text of rule.patterns) this.#file(text, { rule, isException: false });
  }

  /** `kind` is the placeholder that analysis found the command to fall under. */
  marks(argv: readonly Word[], meaning: readonly Word[] = argv, kind = ""): Mark[] {
    const marks = this.#byKind.get(kind)?.slice() ?? [];
    const collect = (candidates: readonly CommandMark[] | undefined): void => {
      if (candidates) for (const filed of candidates) if (applies(filed, argv, meaning)) marks.push(filed.mark);
    };
    collect(this.#byProgram.get(ANY)?.get(ANY));
    const written = programKey(argv[0]);
    const meant = meaning === argv ? written : programKey(meaning[0]);
    for (const program of meant === written ? [written] : [written, meant]) {
      const bySubcommand = program === ANY ? undefined : this.#byProgram.get(program);
      // A ban finds its subcommand after any options, so each word may be the one.
      if (bySubcommand) for (const word of new Set([ANY, ...argv, ...meaning])) collect(bySubcommand.get(word));
    }
    // Many rules share exceptions such as `* --help`, so only those of a rule that matches are tried.
    if (!marks.some(({ rule }) => rule.except.length > 0)) return marks;
    for (const rule of new Set(marks.map((mark) => mark.rule))) {
      for (const filed of this.#exceptionsOf(rule))
        if (filed.text.startsWith("$") ? filed.text === kind : applies(filed, argv, meaning)) marks.push(filed.mark);
    }
    return marks;
  }

  #file(text: string, mark: Mark): void {
    if (text.startsWith("$")) {
      fileUnder(this.#byKind, text, mark);
      return;
    }
    const [program = ANY, subcommand = ANY] = /^(\w[\w./-]*)(?: +(\w[\w.:-]*))?(?: |$)/.exec(text)?.slice(1) ?? [];
    const bySubcommand = this.#byProgram.get(programKey(program)) ?? new Map<Word, CommandMark[]>();
    this.#byProgram.set(programKey(program), bySubcommand);
    fileUnder(bySubcommand, subcommand, { text, mark });
  }

  #exceptionsOf(rule: Rule): CommandMark[] {
    const filed =
      this.#exceptions.get(rule) ?? rule.except.map((text) => ({ text, mark: { rule, isException: true } }));
    this.#exceptions.set(rule, filed);
    return filed;
  }
}

function applies(filed: CommandMark, argv: readonly Word[], meaning: readonly Word[]): boolean {
  filed.words ??= splitWords(filed.text);
  const { mark, words } = filed;
  if (!givesRights(mark)) return resembles(meaning, words) || (argv !== meaning && resembles(argv, words));
  // Trust covers a command as it is written: `git -c core.pager=evil log` is not `git log`.
  const asWritten = mark.rule.op === "shell" && !mark.isException;
  return startsWith(argv, words) || (!asWritten && startsWith(meaning, words));
}

function programKey(program: Word = ""): string {
  return program.slice(program.lastIndexOf("/") + 1);
}
