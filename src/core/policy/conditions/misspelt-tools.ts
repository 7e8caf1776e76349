// A count of `pay_bonuses` stays at nought where the tool is `pay_bonus`, so the bound would silently not hold.
import { distance } from "fastest-levenshtein";
import { VERDICTS, type Verdict } from "../../model/decision.ts";
import { fieldsOf } from "../../model/fields.ts";
import { starMatcher } from "../glob.ts";
import { callsUseAt } from "./calls-use.ts";
import { languages } from "./language.ts";
import { isName, nodesIn } from "./syntax.ts";

type Document = { readonly [Key in Verdict]?: { readonly tool?: unknown } } & { readonly tools?: object };

export interface Misspelling {
  /** Where the condition is in the document. */
  readonly keys: readonly (string | number)[];
  readonly message: string;
}

/** The tools that conditions look for, that no rule names, and that are a slip of the pen away from one that is named. */
export function misspeltTools(document: Document): Misspelling[] {
  const rules = VERDICTS.flatMap((verdict) => {
    const written = document[verdict]?.tool ?? [];
    return [written].flat().map((entry, index) => {
      const { match = entry, when } = fieldsOf(entry);
      const keys = [verdict, "tool", ...(Array.isArray(written) ? [index] : []), "when"];
      return { names: [match].flat() as string[], when: String(when ?? ""), keys };
    });
  });
  const reading = rules.filter(({ when }) => when.includes("calls"));
  if (reading.length === 0) return [];
  const named = new Set([...rules.flatMap(({ names }) => names), ...Object.keys(document.tools ?? {})]);
  const wildcards = [...named].filter((name) => name.includes("*")).map(starMatcher);
  const meantBy = (tool: string): string | undefined => {
    if (named.has(tool)) return undefined;
    // Under a wildcard it may well be another tool, unless only case and separators tell them apart.
    const slips = wildcards.some((wildcard) => wildcard.test(tool)) ? 0 : Math.min(2, Math.floor(tool.length / 5));
    return [...named].find((name) => !name.includes("*") && isSlipOf(name, tool, slips));
  };
  return reading.flatMap(({ when, keys }) =>
    toolsSoughtIn(when).flatMap((tool) => {
      const meant = meantBy(tool);
      const remedy = `Did you mean "${meant}"? If it is another tool, name it in a rule too.`;
      return meant ? [{ keys, message: `No rule names the tool "${tool}" that this looks for. ${remedy}` }] : [];
    }),
  );
}

function toolsSoughtIn(source: string): string[] {
  const nodes = [...nodesIn(languages().written.parse(source).ast)];
  return nodes.flatMap(([node, above]) => (isName(node, "calls") ? [...(callsUseAt(node, above).tools ?? [])] : []));
}

const plain = (name: string): string => name.toLowerCase().replace(/[-_]/g, "");

/** `get_user` and `set_user` are two tools, so the first letters must agree. Case and separators do not count. */
export function isSlipOf(name: string, typed: string, slips: number): boolean {
  const [right, given] = [plain(name), plain(typed)];
  return right[0] === given[0] && distance(right, given) <= slips;
}
