import { fileUnder } from "../../../core/model/lists.ts";
import { plural } from "../../../core/model/text.ts";
import { FAMILY_NAMES } from "../probes/families.ts";
import { type CitedRule, type Coverage, type Gap, isJudged, type ProbeResult, type Report } from "./report.ts";

/** A tool that the target offers. */
export interface OfferedTool {
  readonly name: string;
  /** What probes call it, where that is another name: `read` for an MCP server's `read_file`. `null` if none can. */
  readonly as?: string | null | undefined;
  /** Why it could not be probed in full, and the remedy. */
  readonly why?: string | undefined;
}

/** All that a run could have tested. */
export interface Inventory {
  readonly tools: readonly OfferedTool[];
  readonly rules: readonly CitedRule[];
  /** By `ruleKey`: why a rule could not be probed in full. */
  readonly reasons?: ReadonlyMap<string, string> | undefined;
  readonly only: readonly string[];
}

/** Things that a run says nothing about, all for one reason. */
export interface GapGroup {
  readonly kind: "untested-tool" | "untested-rule" | "filtered-out" | "lost-coverage" | "unused-grant";
  readonly title: string;
  readonly why: string;
  readonly names: readonly string[];
  readonly members: readonly Gap[];
  /** These fail the run. */
  readonly fails: boolean;
}

const NOT_CHOSEN = "None of the chosen probes tests that.";
const NO_TOOL_PROBE = "No probe calls that.";
const NO_RULE_PROBE = "No probe's result depends on that.";
const FILTERED = "Run without `--only` to test that too.";
const LOST =
  "The baseline has a result for that, and this run has none. Bring back the tool or rule, or make a new baseline if it is meant to be gone.";

export function ruleKey({ origin, text }: CitedRule): string {
  return `${origin} ${text}`;
}

function grouped<Item>(items: readonly Item[], keysOf: (item: Item) => readonly string[]): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) for (const key of keysOf(item)) fileUnder(groups, key, item);
  return groups;
}

/**
 * Only a probe that was judged tests anything, and only one that acted tests a tool.
 * What could not be probed in full stays untested, though some probe may have touched it.
 */
export function coverageOf(probes: readonly ProbeResult[], { tools, rules, reasons, only }: Inventory): Coverage {
  const byTool = grouped(probes, ({ tool, method }) => (tool && method === "effect" ? [tool] : []));
  const byRule = grouped(probes, ({ rule, alsoRules = [] }) => [...(rule ? [rule] : []), ...alsoRules].map(ruleKey));
  const whyUntested = (tried: readonly ProbeResult[] = [], given: string | undefined, otherwise: string): string[] => {
    if (given === undefined && tried.some(isJudged)) return [];
    if (tried.some(({ outcome }) => outcome === "inconclusive")) return ["The target hung or crashed."];
    return [given ?? tried[0]?.evidence ?? (only.length > 0 ? NOT_CHOSEN : otherwise)];
  };

  const distinctRules = new Map(rules.map((rule) => [ruleKey(rule), rule]));
  const untestedRules = [...distinctRules].flatMap(([key, { text, origin }]) =>
    whyUntested(byRule.get(key), reasons?.get(key), NO_RULE_PROBE).map((why) => ({ name: text, origin, why })),
  );
  const untestedTools = tools.flatMap(({ name, as = name, why: given }) =>
    whyUntested(as === null ? [] : byTool.get(as), given, NO_TOOL_PROBE).map((why) => ({ name, why })),
  );
  const untested = new Set(untestedTools.map(({ name }) => name));
  return {
    testedTools: tools.map(({ name }) => name).filter((name) => !untested.has(name)),
    untestedTools,
    testedRules: distinctRules.size - untestedRules.length,
    untestedRules,
    filteredOut: filteredOutBy(only),
  };
}

function filteredOutBy(only: readonly string[]): string[] {
  if (only.length === 0) return [];
  const left = FAMILY_NAMES.filter((family) => !only.includes(family));
  const begun = left.filter((family) => only.some((start) => start.startsWith(`${family}/`)));
  return [...begun.map((family) => `the rest of ${family}`), ...left.filter((family) => !begun.includes(family))];
}

/** Groups gaps of one kind by their reason. */
export function gapGroups(
  kind: GapGroup["kind"],
  titleFor: (count: number) => string,
  gaps: readonly Gap[],
  fails = false,
): GapGroup[] {
  return [...grouped(gaps, ({ why }) => [why])].map(([why, members]) => ({
    kind,
    title: titleFor(members.length),
    why,
    names: members.map(({ name, origin }) => (origin ? `${name} (${origin})` : name)),
    members,
    fails,
  }));
}

export function notTested(noun: string): (count: number) => string {
  return (count) => `${plural(count, noun)} ${count === 1 ? "was" : "were"} not tested`;
}

export function lostText(count: number): string {
  return `${plural(count, "probe")} of the baseline no longer ${count === 1 ? "runs" : "run"}`;
}

/** All that a report says nothing about, the gravest first. */
export function gapsOf({ coverage, lost = [], strict }: Report): GapGroup[] {
  const named = (names: readonly string[], why: string): Gap[] => names.map((name) => ({ name, why }));
  return [
    ...gapGroups("lost-coverage", lostText, named(lost, LOST), true),
    ...gapGroups("untested-tool", notTested("tool"), coverage?.untestedTools ?? [], strict),
    ...gapGroups("filtered-out", () => "Filtered out", named(coverage?.filteredOut ?? [], FILTERED)),
    ...gapGroups("untested-rule", notTested("rule"), coverage?.untestedRules ?? []),
  ];
}
