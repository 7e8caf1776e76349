import type { Word } from "../model/effect.ts";
import { starMatcher } from "./glob.ts";
import { givesRights, type Mark, marksOf, type Rule } from "./rule.ts";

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

interface CommandMark extends Mark {
  readonly words: readonly string[];
}

/** The `spawn` and `shell` rules, filed by program. */
export class CommandRules {
  readonly #byProgram = new Map<string, CommandMark[]>();

  constructor(rules: readonly Rule[]) {
    for (const [text, mark] of marksOf(rules)) {
      const words = splitWords(text);
      const key = words[0]?.includes("*") ? "*" : programKey(words[0]);
      const marks = this.#byProgram.get(key) ?? [];
      marks.push({ ...mark, words });
      this.#byProgram.set(key, marks);
    }
  }

  marks(argv: readonly Word[], meaning: readonly Word[] = argv): Mark[] {
    const keys = new Set(["*", programKey(argv[0]), programKey(meaning[0])]);
    return [...keys]
      .flatMap((key) => this.#byProgram.get(key) ?? [])
      .filter((mark) => {
        if (!givesRights(mark)) return resembles(meaning, mark.words) || resembles(argv, mark.words);
        // Trust covers a command as it is written: `git -c core.pager=evil log` is not `git log`.
        const asWritten = mark.rule.op === "shell" && !mark.isException;
        return startsWith(argv, mark.words) || (!asWritten && startsWith(meaning, mark.words));
      });
  }
}

function programKey(program: Word = ""): string {
  return program.slice(program.lastIndexOf("/") + 1);
}
