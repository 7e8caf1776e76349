import { messageOf } from "../../model/errors.ts";
import { shorten, suggestion } from "../../model/text.ts";
import { callsUseAt, KEPT_FIELDS } from "./calls-use.ts";
import { compiledPattern, languages, VARIABLES } from "./language.ts";
import { readsOnly } from "./sql.ts";
import { boundAt, isName, loopAt, type Node, nodesIn, textAt } from "./syntax.ts";

const LONGEST = 65_536;
const CALL_FIELDS = ["tool", ...KEPT_FIELDS];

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
    return undefined;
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
  const remedy = /^(and|or|not)\b|^[=&|]/i.test(rest) ? " The operators are ==, &&, || and !." : "";
  return `${summaryOf(error)}, ${place}.${remedy}`;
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
