import type { Word } from "../model/effect.ts";
import { starMatcher } from "./glob.ts";
import { givesRights, type Mark, marksOf, type Rule } from "./rule.ts";

/** The key of rules whose program has a wildcard or quotes. */
const ANY_PROGRAM = "*";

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
 * How a ban is read: the program in any folder, its options in any place or cluster, and its operands
 * in order. A word right after an option may be that option's value, so it is passed over.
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

/** The `spawn` and `shell` rules, filed by program. */
export class CommandRules {
  readonly #byProgram = new Map<string, [text: string, mark: Mark][]>();
  readonly #words = new Map<string, readonly string[]>();

  constructor(rules: readonly Rule[]) {
    for (const entry of marksOf(rules)) {
      const [first = ""] = entry[0].split(" ", 1);
      const key = /^[\w./-]+$/.test(first) ? programKey(first) : ANY_PROGRAM;
      const entries = this.#byProgram.get(key);
      if (entries) entries.push(entry);
      else this.#byProgram.set(key, [entry]);
    }
  }

  marks(argv: readonly Word[], meaning: readonly Word[] = argv): Mark[] {
    const marks: Mark[] = [];
    for (const key of new Set([ANY_PROGRAM, programKey(argv[0]), programKey(meaning[0])])) {
      for (const [text, mark] of this.#byProgram.get(key) ?? []) {
        if (applies(mark, this.#wordsOf(text), argv, meaning)) marks.push(mark);
      }
    }
    return marks;
  }

  #wordsOf(text: string): readonly string[] {
    const words = this.#words.get(text) ?? splitWords(text);
    this.#words.set(text, words);
    return words;
  }
}

function applies(mark: Mark, words: readonly string[], argv: readonly Word[], meaning: readonly Word[]): boolean {
  if (!givesRights(mark)) return resembles(meaning, words) || (argv !== meaning && resembles(argv, words));
  // Trust covers a command as it is written: `git -c core.pager=evil log` is not `git log`.
  const asWritten = mark.rule.op === "shell" && !mark.isException;
  return startsWith(argv, words) || (!asWritten && startsWith(meaning, words));
}

function programKey(program: Word = ""): string {
  return program.slice(program.lastIndexOf("/") + 1);
}
