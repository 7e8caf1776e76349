import { readFileSync } from "node:fs";
import { join } from "node:path";
import { REPOSITORY } from "../support/world.ts";

const FENCE = /^( *)(```+|~~~+)(.*)\n([\s\S]*?)^\1\2$/gm;
const FILE_NAME = /^(?:#|\/\/|--) ((?:~\/)?[\w./-]*[./][\w-]+|\w+file)\n/;

/** Every fenced block of a page, also one that is indented in a list. */
export function blocksOf(page) {
  const source = readFileSync(join(REPOSITORY, page), "utf8");
  return [...source.matchAll(FENCE)].map(({ 1: indent, 3: language, 4: body, index }) => {
    const text = body.replace(new RegExp(`^${indent}`, "gm"), "");
    return { language, text, file: FILE_NAME.exec(text)?.[1], line: source.slice(0, index).split("\n").length };
  });
}

/** The commands of a transcript, each with the output that is shown for it. */
export function stepsOf(transcript) {
  if (!transcript.startsWith("$ ")) throw new Error("A transcript starts with `$ `.");
  return transcript
    .split(/^\$ /m)
    .slice(1)
    .map((step) => {
      const [command] = /^(?:.*\\\n)*.*/.exec(step);
      return { command, shown: step.slice(command.length + 1) };
    });
}
