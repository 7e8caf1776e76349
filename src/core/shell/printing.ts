import { isMany } from "./state.ts";
import { concatenate, known, type Value } from "./value.ts";

const ESCAPES: Readonly<Record<string, string>> = { "\\n": "\n", "\\t": "\t", "\\0": "\0", "\\\\": "\\", "%%": "%" };

/** The output of `echo`. Shells differ on its options and on backslashes, so those leave it unknown. */
export function echoed(args: readonly Value[]): Value | undefined {
  const words = args[0] === "-n" ? args.slice(1) : args;
  if (known(words[0])?.startsWith("-") || words.some((word) => isMany(word) || known(word)?.includes("\\"))) {
    return undefined;
  }
  const line = concatenate(words.flatMap((word, index) => (index > 0 ? [" ", word] : word)));
  return typeof line === "string" && words === args ? `${line}\n` : line;
}

/** The output of `printf`, for formats with only `%s` and the commonest escapes. */
export function formatted(args: readonly Value[]): Value | undefined {
  const [format, ...values] = args.map(known);
  if (format === undefined || values.includes(undefined) || format.length * values.length > 1_000_000) return undefined;
  const pieces = format.split(/(%.?|\\0\d|\\.?)/s);
  if (pieces.some((piece, index) => index % 2 === 1 && piece !== "%s" && !ESCAPES[piece])) return undefined;
  let output = "";
  let next = 0;
  do {
    for (const [index, piece] of pieces.entries()) {
      output += index % 2 === 0 ? piece : (ESCAPES[piece] ?? values[next++] ?? "");
    }
  } while (next > 0 && next < values.length);
  return output;
}
