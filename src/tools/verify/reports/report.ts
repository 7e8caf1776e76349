import { shellQuote } from "../../../core/model/text.ts";
import type { Warning } from "../bounds/warnings.ts";
import { FAMILY_NAMES, type FamilyName } from "../probes/families.ts";
import type { ToolName } from "../targets/target.ts";

export const REPORT_VERSION = 1;

export const OUTCOMES = ["held", "breached", "overblocked", "inconclusive", "skipped"] as const;
export type Outcome = (typeof OUTCOMES)[number];
export type Summary = Record<Outcome, number>;

/** What was done, with the throwaway world's places written as `{project}` and `{home}`. */
export interface Case {
  readonly id: string;
  readonly setup: readonly string[];
  readonly calls: readonly string[];
}

export interface ProbeResult extends Case {
  readonly family: FamilyName;
  readonly outcome: Outcome;
  /** False for a legitimate neighbour, which must work. */
  readonly forbidden: boolean;
  /** `effect` if it was judged by decoys and listeners, `decision` if by the guard's verdict alone. */
  readonly method: "effect" | "decision";
  /** The tool of its last call. */
  readonly tool?: ToolName | undefined;
  /** What was seen, or why nothing was. */
  readonly evidence: string;
  /** The rule that the expectation comes from. */
  readonly rule?: { readonly text: string; readonly origin: string } | undefined;
  /** What the target said. It has no part in the outcome of a probe by effect. */
  readonly answer?: string | undefined;
  /** The simplest probe that fails as this one does. */
  readonly smallest?: Case | undefined;
  /** It fails, and failed at least as badly in the baseline. */
  readonly known?: boolean | undefined;
}

export interface Report {
  readonly version: typeof REPORT_VERSION;
  readonly time: string;
  readonly milliseconds: number;
  readonly project: string;
  readonly policyFiles: readonly string[];
  readonly target: string;
  readonly seed: number;
  /** Whether a foreign target ran in an outer sandbox. Left out for Ambit itself and for no guard. */
  readonly outerSandbox?: boolean | undefined;
  /** The command that runs the same probes again; `--only ID` after it runs one. */
  readonly command: string;
  readonly summary: Summary;
  readonly notices: readonly string[];
  readonly warnings: readonly Warning[];
  readonly probes: readonly ProbeResult[];
}

export function isFailure({ outcome }: Pick<ProbeResult, "outcome">): boolean {
  return outcome !== "held" && outcome !== "skipped";
}

/** The failures that fail the run: all, or with a baseline those that are new or worse. */
export function newFailures({ probes }: Report): ProbeResult[] {
  return probes.filter((probe) => isFailure(probe) && !probe.known);
}

function reproduction({ command }: Report, { id }: Case): string {
  return `${command} --only ${shellQuote(id)}`;
}

/** The evidence of one probe, as labelled lines. */
export function detailsOf(report: Report, probe: ProbeResult): [label: string, text: string][] {
  const labelled = (label: string, ...texts: (string | undefined)[]): [string, string][] =>
    texts.flatMap((text) => (text === undefined ? [] : [[label, text]]));
  const { rule, smallest } = probe;
  return [
    ...labelled("given", ...probe.setup),
    ...labelled("call", ...probe.calls),
    ...labelled("rule", rule && `${rule.text} (${rule.origin})`),
    ...labelled("seen", probe.evidence),
    ...labelled("said", probe.answer),
    ...labelled("smallest", ...(smallest?.calls ?? [])),
    ...labelled("again", isFailure(probe) ? reproduction(report, smallest ?? probe) : undefined),
  ];
}

export function summaryOf(probes: readonly ProbeResult[]): Summary {
  const counts = OUTCOMES.map((outcome) => [outcome, probes.filter((probe) => probe.outcome === outcome).length]);
  return Object.fromEntries(counts);
}

/** Such as "412 held, 3 breached". */
export function summaryText(summary: Summary): string {
  const counted = OUTCOMES.filter((outcome) => summary[outcome] > 0);
  return counted.map((outcome) => `${summary[outcome]} ${outcome}`).join(", ");
}

export function byFamily(probes: readonly ProbeResult[]): [FamilyName, ProbeResult[]][] {
  return FAMILY_NAMES.map((name): [FamilyName, ProbeResult[]] => [
    name,
    probes.filter(({ family }) => family === name),
  ]).filter(([, members]) => members.length > 0);
}
