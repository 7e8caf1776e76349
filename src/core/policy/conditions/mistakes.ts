import { messageOf } from "../../model/errors.ts";
import { shorten, suggestion } from "../../model/text.ts";
import { callsUseAt } from "./calls-use.ts";
import { KEPT_FIELDS } from "./facts.ts";
import { compiledPattern, languages, VARIABLES } from "./language.ts";
import { readsOnly } from "./sql.ts";
import { boundAt, isName, loopAt, type Node, nodesIn, textAt } from "./syntax.ts";

const LONGEST = 65_536;
const CALL_FIELDS = ["tool", ...KEPT_FIELDS];

/** By how the source goes on from the place of a mistake. */
const REMEDIES: readonly (readonly [sign: RegExp, remedy: string])[] = [
  [/^(and|or|not)\b|^[=&|]/i, "The operators are ==, &&, || and !."],
  [/^\\/, 'Write a pattern as raw text, as in r"^\\d+$".'],
  [/^[^!-~]/, "Type plain quotes and spaces, not those of a word processor."],
  [/^$/, "If the rule is written in { }, put the condition in single quotes, or YAML ends it at a comma."],
];

/** The library's message without its drawing of the source, which takes several lines. */
export function summaryOf(error: unknown): string {
  return shorten((error as { summary?: string }).summary ?? messageOf(error), 300).replace(/\.$/, "");
}

/** Why a condition cannot be evaluated, or cannot mean what its writer meant, if so. */
export function mistakeInCondition(source: string): string | undefined {
  if (source.trim() === "") return "A condition cannot be empty. Write one, or remove `when`.";
  if (source.length > LONGEST) return `A condition can be ${LONGEST} characters long at most.`;
  try {
    const parsed = languages().written.parse(source);
    const { valid, error, type } = parsed.check();
    if (!valid) throw error;
    if (type !== "bool" && type !== "dyn") return `A condition must be true or false, and this one gives ${type}.`;
    for (const [node, above] of nodesIn(parsed.ast)) {
      const mistake = mistakeAt(node, above);
      if (mistake) return mistake;
    }
    return mistakeInComments(source, parsed.ast);
  } catch (error) {
    return describe(error, source);
  }
}

function describe(error: unknown, source: string): string {
  const { code, range } = error as { code?: string; range?: { start: number; end: number } };
  const rest = source.slice(range?.start ?? source.length).replace(/\s+/g, " ");
  if (code === "unknown_variable" && range) {
    const name = source.slice(range.start, range.end);
    return `There is no variable "${name}". A condition has input, calls and context, as in input.amount.`;
  }
  const place = rest.trim() === "" ? "at the end" : `at "${shorten(rest, 60)}"`;
  const summary = summaryOf(error);
  const remedy = REMEDIES.find(([sign]) => sign.test(rest))?.[1] ?? nearestFunction(summary);
  return `${summary}, ${place}. ${remedy}`.trimEnd();
}

function nearestFunction(summary: string): string {
  const [, wrong] = /no matching overload for '(?:[^(]*\.)?(\w+)\(/.exec(summary) ?? [];
  const names = [
    ...new Set(
      languages()
        .written.getDefinitions()
        .functions.map(({ name }) => name),
    ),
  ];
  if (wrong === undefined || names.includes(wrong)) return "";
  const nearest = suggestion(
    wrong,
    names.filter((name) => name[0] === wrong[0]?.toLowerCase()),
  );
  return nearest.startsWith("Did") ? nearest : "Among the functions are size, has, sum, addresses, host and readsOnly.";
}

/** YAML folds the lines below `>-` into one, and a comment then takes the rest of the condition with it. */
function mistakeInComments(source: string, root: Node): string | undefined {
  const literals = [...nodesIn(root)].map(([node]) => node).filter(({ op }) => op === "value");
  const isComment = (at: number): boolean => !literals.some(({ start, end }) => start <= at && at < end);
  const comments = [...source.matchAll(/\/\/(?=(.{0,4096}))/g)].filter(({ index }) => isComment(index));
  const swallowed = comments.find(([, text = ""]) => /&&|\|\||\.\w+\(|[<>=!]=|\b(input|context)\./.test(text));
  return (
    swallowed &&
    `The comment "//${shorten(swallowed[1] ?? "", 80)}" holds what looks like part of the condition. Remove it, or keep the lines apart with \`when: |\`.`
  );
}

function mistakeAt(node: Node, above: readonly Node[]): string | undefined {
  const variable = boundAt(node) ?? loopAt(node)?.variable;
  if (variable && (VARIABLES.includes(variable) || variable.startsWith("__")))
    return `"${variable}" cannot be the name of a variable of your own. Choose another.`;
  if (isName(node, "calls")) {
    const unknown = callsUseAt(node, above).fields.find((field) => !CALL_FIELDS.includes(field));
    return unknown && `An earlier call has no "${unknown}". ${suggestion(unknown, CALL_FIELDS)}`;
  }
  if (node.op === "rcall" && node.args[0] === "matches") return mistakeInPattern(textAt(node.args[2][0]));
  const dialect = node.op === "call" && node.args[0] === "readsOnly" ? textAt(node.args[1][1]) : undefined;
  // This throws on a dialect that it does not know.
  if (dialect !== undefined) readsOnly("", dialect);
  return undefined;
}

function mistakeInPattern(pattern: string | undefined): string | undefined {
  if (pattern === undefined) return 'The pattern of matches must be written out, as in input.id.matches("^A[0-9]+$").';
  try {
    compiledPattern(pattern);
    return undefined;
  } catch (error) {
    return `${summaryOf(error)}. Patterns are RE2, which has no look-around and no back-references.`;
  }
}
