import { Document, isNode, isScalar, isSeq, visit } from "yaml";
import { OPERATIONS } from "../../../core/model/operation.ts";
import { plural, printable } from "../../../core/model/text.ts";
import type { ProposedRule } from "./grants.ts";
import type { Proposal } from "./learn.ts";

const MOST_LISTED = 30;

/** The proposal as a policy file, with its evidence in comments. */
export function proposalYaml({ policy, passed, grants, leftOut, unused }: Proposal): string {
  const document = new Document(policy, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_key, list, above) {
      list.flow = !above.includes(document.get("allow", true) as never) && list.items.every(isScalar);
    },
    Scalar(_key, scalar) {
      if (typeof scalar.value === "string" && printable(scalar.value) !== scalar.value) scalar.type = "QUOTE_DOUBLE";
    },
  });
  for (const op of OPERATIONS) {
    const list = document.getIn(["allow", op], true);
    for (const [index, grant] of grants.filter((each) => each.op === op).entries()) {
      const item = isSeq(list) && list.items[index];
      if (isNode(item)) item[isScalar(item) ? "comment" : "commentBefore"] = ` ${evidence(grant)}`;
    }
  }
  const otherwise = document.get("otherwise", true);
  if (isNode(otherwise)) otherwise.comment = " or ask, to be asked about what no rule names";

  const lines = [
    `# Proposed by \`ambit learn\` from ${plural(passed, "call")} that passed. Its paths start from the project's folder.`,
    document.toString({ lineWidth: 0, flowCollectionPadding: false, doubleQuotedAsJSON: true }).trimEnd(),
    ...remarks(
      "Passed before, and not allowed here:",
      leftOut.map(({ op, target, calls, reason }) => `${op} ${target} (${plural(calls, "call")}): ${reason}`),
    ),
    ...remarks("Granted before, and never used:", unusedLines(unused)),
  ];
  return lines
    .flatMap((line) => line.split("\n"))
    .map(printable)
    .join("\n");
}

function evidence({ uses, why }: ProposedRule): string {
  return [uses > 0 && plural(uses, "use"), why].filter(Boolean).join(", ");
}

function unusedLines(unused: Proposal["unused"]): string[] {
  const groups = new Map<string, string[]>();
  // The project's own lines come last in a policy, and matter most here.
  for (const { op, match, origin } of unused.toReversed()) {
    const key = `${origin.startsWith("preset ") ? origin.replace(/:\d+$/, "") : origin}, ${op}`;
    groups.set(key, [match, ...(groups.get(key) ?? [])]);
  }
  return [...groups].map(([key, matches]) => `${key}: ${matches.join(", ")}`);
}

function remarks(title: string, lines: readonly string[]): string[] {
  if (lines.length === 0) return [];
  const more = lines.length > MOST_LISTED ? [`and ${lines.length - MOST_LISTED} more, which --json lists`] : [];
  return ["", `# ${title}`, ...[...lines.slice(0, MOST_LISTED), ...more].map((line) => `#   ${printable(line)}`)];
}
