import type { Invocation } from "../invocation.ts";
import type { Programs } from "../program.ts";
import { sample, startOf } from "../value.ts";

/** Searched for in the whole text, so that no doubt about where a string ends can hide a match. */
const REACHES_OUT = /system[\s\\]*\(|ARGV|SYMTAB|@[\s\\]*(?:include|load|\w+[\s\\]*\()/;

/** A slash starts a regular expression only where a value cannot have just ended. */
const TOKEN =
  /"(?:[^"\\\n]|\\.)*"|#[^\n]*|\/(?<=(?:^|[\n{}(,;!~&|=?:<>*%^]|[^+-][+-]|\b(?:print|printf|return|case|else|do))[ \t]*\/)(?:\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\\n/])*\]|\\.|[^/\\\n])*\/|\w+|\|\||&&|>>|\\\n|[^ \t]/gs;

export const awkPrograms = (): Programs => ({
  "awk gawk mawk nawk": {
    ordered: true,
    // mawk passes over long options, so one that takes a value would shift its operands.
    flags: "--posix --traditional --re-interval",
    options: { text: "-[Fv]", script: "-f", code: "-i" },
    refine(call, given) {
      const operands = [...given.operands];
      if (!given.has("-f") && operands.length > 0) {
        const [script] = operands.splice(0, 1);
        const text = sample(script);
        if (text === undefined || REACHES_OUT.test(text) || !followStreams(call, text, text === script)) {
          call.unknown("Its program can run commands or open files that cannot be named.");
        }
      }
      const role = given.value("-i") === "inplace" ? "edit" : "read";
      for (const operand of operands) {
        if (startOf(operand).startsWith("/inet")) call.runsCode();
        else if (!/^[A-Za-z_]\w*=/.test(startOf(operand))) call.apply(role, operand);
      }
    },
    examples: {
      "awk -F: 'NR > 2 && /a|b/ { print ($1 > 3), \"x|y>z\" }' n=1 a": "read a",
      "awk '{ print $1 > \"out\" }' a": "write out; read a",
      "awk '{ print $1,\n $2 > $3 }' a": "unknown; read a",
      "awk 'BEGIN { while ((getline line < \".env\") > 0) print line }'": "read .env",
      "awk '{ print | \"sh\" }' a": "unknown; read a",
      "awk 'BEGIN { system(\"id\") }'": "unknown",
    },
  },
});

/** Notes the files that `print >` and `getline <` name. False where a stream is a command or is computed. */
function followStreams(call: Invocation, text: string, isExact: boolean): boolean {
  if (!/[|>]|getline/.test(text)) return true;
  const tokens = (text.match(TOKEN) ?? []).filter((token) => token !== "\\\n" && !token.startsWith("#"));
  let depth = 0;
  let printDepth: number | undefined;
  let isReading = false;
  for (const [index, token] of tokens.entries()) {
    const endsStatement =
      /^[;}]$/.test(token) || (token === "\n" && !/^(?:,|&&|\|\||[?:\n])$/.test(tokens[index - 1] ?? ""));
    // After a closing parenthesis, a slash may divide or begin an expression, and a quote could hide the rest.
    const isDoubtful =
      token === "/" &&
      tokens[index - 1] === ")" &&
      /^[^/\n]*["#][^/\n]*\//.test(tokens.slice(index + 1, index + 40).join(""));
    if (token === "|" || token === '"' || isDoubtful) return false;
    if (endsStatement) [printDepth, isReading] = [undefined, false];
    else if (token === "(" || token === ")") depth += token === "(" ? 1 : -1;
    else if (token === "print" || token === "printf") printDepth = depth;
    else if (token === "getline") isReading = true;
    else if (token === "<" ? isReading : /^>>?$/.test(token) && depth === printDepth) {
      const name = /^"([^\\]*)"$/.exec(tokens[index + 1] ?? "")?.[1];
      if (!isExact || name === undefined || name.startsWith("/inet") || !/^[;})\n]?$/.test(tokens[index + 2] ?? ""))
        return false;
      call.apply(token === "<" ? "read" : "write", name);
    }
  }
  return true;
}
