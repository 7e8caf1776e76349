import { LimitError } from "../../../core/model/errors.ts";
import { CommandRules, splitWords } from "../../../core/policy/command-rules.ts";
import { escapeGlob, starMatcher } from "../../../core/policy/glob.ts";
import { givesRights, marksOf, type Rule } from "../../../core/policy/rule.ts";
import { EXAMPLE, Names } from "./names.ts";

const MOST_COMMANDS = 500_000;
const MOST_PAIRED = 12;

type Words = readonly string[];

const asGlob = (word: string): string => word.split("*").map(escapeGlob).join("*");
const isOption = (word: string): boolean => word.length > 1 && word.startsWith("-");

/** Sample tool names: at least one for each way that the rules can combine. */
export function toolSamples(rules: readonly Rule[]): string[] {
  // A ban or a condition on a bare name holds on every server.
  const globs = [...marksOf(rules)].flatMap(([pattern, mark]) =>
    givesRights(mark) && !mark.rule.when ? asGlob(pattern) : [asGlob(pattern), `*/${asGlob(pattern)}`],
  );
  const shapes = ["*/*", "*/*/*", "/*", "*/"];
  return new Names().branches([...globs, ...shapes], (glob) => glob).map(([name]) => name);
}

/** The words of one rule or exception. Those that take rights away are read widely, as bans are. */
interface Pattern {
  readonly words: Words;
  readonly ban?: Ban;
}

interface Ban {
  readonly operands: Words;
  readonly options: Words;
  readonly isException: boolean;
  matches(command: Words): boolean;
}

/** Commands that start as the rules do, alone and together, and the same with what the bans look for further on. */
export function* commandSamples(rules: readonly Rule[]): Generator<Words> {
  const names = new Names();
  const patterns = patternsOf(rules);
  const optionGlobs = patterns.flatMap(({ words }) => words.filter((word) => isOption(word) && word.includes("*")));
  const options = names.branches(optionGlobs, asGlob).map(([name]) => name);
  const programs = new Map(names.branches(patterns, ({ words }) => asGlob(words[0] ?? "")));

  for (const [program, named] of programs) {
    // A ban matches its program in any folder.
    const name = program.slice(program.lastIndexOf("/") + 1);
    const byName =
      name === program ? [] : patterns.filter(({ words, ban }) => ban && starMatcher(words[0] ?? "").test(name));
    const own = [...named, ...byName];
    const bans = [...new Set(own.flatMap(({ ban }) => ban ?? []))];
    const starts = [...startingWith([program], own, names), ...pairsOf(program, bans)];
    const commands = new Map(starts.map((words) => [words.join("\0"), words]));
    // A change shows where a ban of each policy meets the exceptions of the grants, so no more need to meet.
    const rounds = 2 + bans.filter(({ isException }) => isException).length;
    for (let round = 0, latest = starts; round < rounds && latest.length > 0; round++) {
      const known = commands.size;
      for (const words of latest) {
        for (const longer of bans.flatMap((ban) => meeting(ban, words, options)))
          commands.set(longer.join("\0"), longer);
        if (commands.size > MOST_COMMANDS) throw new LimitError("Its rules overlap in too many ways.");
      }
      latest = [...commands.values()].slice(known);
    }
    yield* commands.values();
    if (bans.length > 0) for (const [, ...args] of commands.values()) yield [`./${program}`, ...args];
  }
}

function patternsOf(rules: readonly Rule[]): Pattern[] {
  const marks = new Map(
    [...marksOf(rules)].map(([text, mark]) => [`${givesRights(mark)}${mark.isException}${text}`, { text, mark }]),
  );
  return [...marks.values()].flatMap(({ text, mark }): Pattern[] => {
    const words = splitWords(text);
    if (givesRights(mark)) return [{ words }];
    const [program = "", ...args] = words;
    const alone = new CommandRules([{ ...mark.rule, verdict: "deny", patterns: [text], except: [] }]);
    const ban = {
      operands: args.filter((word) => !isOption(word)),
      options: args.filter(isOption),
      isException: mark.isException,
      matches: (command: Words) => alone.marks(command).length > 0,
    };
    return [{ words: [program, ...ban.operands], ban }];
  });
}

function* startingWith(start: Words, patterns: readonly Pattern[], names: Names): Generator<Words> {
  yield start;
  const longer = patterns.filter(({ words }) => words.length > start.length);
  if (longer.length === 0) return;
  for (const [word, live] of names.branches(longer, ({ words }) => asGlob(words[start.length] ?? ""))) {
    yield* startingWith([...start, word], live, names);
  }
}

const filled = (word: string): string => word.replaceAll("*", EXAMPLE);
/** A ban passes over a word that may be an option's value, so after such words another ban can still match. */
const passable = (operands: Words): Words => operands.flatMap((word) => [`--${EXAMPLE}`, filled(word)]);

/** Commands that two bans with different operands both match. Past `MOST_PAIRED` bans of a program, only single ones. */
function pairsOf(program: string, bans: readonly Ban[]): Words[] {
  const others = bans.length > MOST_PAIRED ? [] : bans;
  return bans.flatMap((first) =>
    [[], ...others.map(({ operands }) => operands)].map((second) => [
      program,
      ...passable([...first.operands, ...second]),
    ]),
  );
}

/** Ways to extend some words so that a ban matches. */
function meeting(ban: Ban, words: Words, options: Words): Words[] {
  const hasOption = words.some(isOption);
  if ((!hasOption && ban.options.length === 0) || ban.matches(words)) return [];
  const spelled = (word: string): Words =>
    word.includes("*") ? options.filter((each) => starMatcher(word).test(each)) : [word];
  const ends = ban.options.reduce<Words[]>(
    (all, word) => all.flatMap((end) => spelled(word).map((one) => [...end, one])),
    [[]],
  );
  // The fewest operands that will do.
  for (let reached = ban.operands.length; reached >= (hasOption ? 0 : ban.operands.length); reached--) {
    const longer = ends.map((end) => [...words, ...ban.operands.slice(reached).map(filled), ...end]);
    if (longer.some(ban.matches)) return longer;
  }
  return [];
}
