import expand from "brace-expansion";
import { parse, type Word, type WordPart } from "unbash";
import { checkLimit, limitOf } from "./limits.ts";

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
  const texts = (expand as (text: string, options: { max: number }) => string[])(pattern, {
    max: limitOf("words") + 1,
  });
  checkLimit("words", texts.length);

  return texts.flatMap((text) => {
    const script = `: ${text.replace(/\0_(\d+)\0/g, (_, index) => kept[index] ?? "")}`.replace(": #", ": \\#");
    const command = parse(script).commands[0]?.command;
    const word = command?.type === "Command" ? command.suffix[0] : undefined;
    return word?.type === "Word" ? { word, script } : [];
  });
}
