import expand from "brace-expansion";
import { parse, type Word, type WordPart } from "unbash";
import { checkLimit } from "./limits.ts";

/** The words that a word's braces stand for, each with the text that its positions refer to. */
export function expandBraces(parts: readonly WordPart[]): { readonly word: Word; readonly script: string }[] {
  // Quotes and substitutions are set aside, so that only bare braces and commas count.
  const kept: string[] = [];
  const keep = (text: string): string => `\0_${kept.push(text) - 1}\0`;
  const skeleton = (part: WordPart): string => {
    if (part.type === "BraceExpansion" && part.parts) return `{${part.parts.map(skeleton).join("")}}`;
    if (part.type === "BraceExpansion" || part.type === "Literal") return part.text.replace(/\\.|\$/gs, keep);
    return keep(part.text);
  };
  const pattern = parts.map(skeleton).join("");
  checkLimit("nesting", pattern.split("{").length - 1);
  const count = countWords(pattern);
  checkLimit("words", count);
  checkLimit("length", count * pattern.length);
  // Past its own limits the library silently drops words. Ours were checked above, and refuse the call.
  const unbounded = { max: Infinity, maxLength: Infinity, maxSteps: Infinity };
  const texts = (expand as (text: string, limits: object) => string[])(pattern, unbounded);

  return texts.flatMap((text) => {
    const script = `: ${text.replace(/\0_(\d+)\0/g, (_, index) => kept[index] ?? "")}`.replace(": #", ": \\#");
    const command = parse(script).commands[0]?.command;
    const word = command?.type === "Command" ? command.suffix[0] : undefined;
    return word?.type === "Word" ? { word, script } : [];
  });
}

/** An upper bound on the number of words that the pattern expands to. */
function countWords(pattern: string): number {
  const outer: { earlier: number; current: number }[] = [];
  let group = { earlier: 0, current: 1 };
  for (const [token, from, to, step] of pattern.matchAll(
    /\{(-?\d+|[a-z])\.\.(-?\d+|[a-z])(?:\.\.-?(\d+))?\}|[{,}]/gi,
  )) {
    if (from !== undefined)
      group.current *= Math.floor((Math.abs(Number(to) - Number(from)) || 57) / (Number(step) || 1)) + 1;
    else if (token === "{") {
      outer.push(group);
      group = { earlier: 0, current: 1 };
    } else if (token === ",") group = { earlier: group.earlier + group.current, current: 1 };
    else {
      const { earlier, current } = outer.pop() ?? { earlier: 0, current: 1 };
      group = { earlier, current: current * (group.earlier + group.current) };
    }
  }
  return [...outer, group].reduce((all, { earlier, current }) => all * (earlier + current), 1);
}
