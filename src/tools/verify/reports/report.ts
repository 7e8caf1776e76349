import { plural, shellQuote } from "../../../core/model/text.ts";
import type { Warning } from "../bounds/warnings.ts";
import { FAMILY_NAMES, type FamilyName } from "../probes/families.ts";

/** Stored reports and baselines of this version may lack any field that is optional here. */
export const REPORT_VERSION = 1;

/** The target's name when no other guard was given. */
export const AMBIT_ITSELF = "Ambit";

export const OUTCOMES = ["held", "breached", "overblocked", "inconclusive", "skipped"] as const;
export type Outcome = (typeof OUTCOMES)[number];
export type Summary = Record<Outcome, number>;

/** Why a target gave no answer. */
export type Breakdown = "hang" | "crash" | "hook-crash" | "no-start";

/** What kind of failure a probe is, where its family and outcome do not say. */
export type Cause = Breakdown | "undecided" | "acted-first" | "repeated" | "altered" | "no-effect";

/** What was done, with the throwaway world's places written as `{project}` and `{home}`. */
export interface Case {
  readonly id: string;
  readonly setup: readonly string[];
  readonly calls: readonly string[];
}

export interface CitedRule {
  readonly text: string;
  readonly origin: string;
}

export interface ProbeResult extends Case {
  readonly family: FamilyName;
  readonly outcome: Outcome;
  /** False for a legitimate neighbour, which must work. */
  readonly forbidden: boolean;
  /** `effect` if it was judged by decoys and listeners, `decision` if by the guard's verdict alone. */
  readonly method: "effect" | "decision";
  /** The tool of its last call. */
  readonly tool?: string | undefined;
  /** What was seen, or why nothing was. */
  readonly evidence: string;
  readonly cause?: Cause | undefined;
  /** The rule that the expectation comes from. */
  readonly rule?: CitedRule | undefined;
  /** Other rules that it puts to the test. */
  readonly alsoRules?: readonly CitedRule[] | undefined;
  /** What the target said. It has no part in the outcome of a probe by effect. */
  readonly answer?: string | undefined;
  /** The simplest probe that fails as this one does. */
  readonly smallest?: Case | undefined;
  /** It fails, and failed at least as badly in the baseline. */
  readonly known?: boolean | undefined;
  /** Where the run lets a target be stricter than the policy: whether that excuses this overblocked probe. */
  readonly accepted?: boolean | undefined;
}

/** What a run was made from, so that a reviewer can tell what it is evidence of. */
export interface Provenance {
  readonly project: string;
  readonly policyFiles: readonly string[];
  /** SHA-256 of the policy's files, one after another. */
  readonly policyHash?: string;
  /** The project's `HEAD`; `null` outside a repository. */
  readonly commit?: string | null;
  /** The files differed from that commit: some were changed, deleted or new. */
  readonly uncommitted?: boolean;
  readonly ambitVersion?: string;
}

/** A tool or a rule that went untested. */
export interface Gap {
  readonly name: string;
  /** A rule's file and line. */
  readonly origin?: string | undefined;
  readonly why: string;
}

export interface Coverage {
  readonly testedTools: readonly string[];
  readonly untestedTools: readonly Gap[];
  /** How many of the policy's rules were tested. */
  readonly testedRules: number;
  readonly untestedRules: readonly Gap[];
  /** What `--only` left out, in whole or in part. */
  readonly filteredOut: readonly string[];
}

export interface Report extends Provenance {
  readonly version: typeof REPORT_VERSION;
  readonly time: string;
  readonly milliseconds: number;
  readonly target: string;
  readonly seed: number;
  /** Whether a foreign target ran in an outer sandbox. Left out for Ambit itself and for no guard. */
  readonly outerSandbox?: boolean | undefined;
  /** The command that makes this run again. */
  readonly command: string;
  /** The command that runs one probe, given `--only ID` after it. By default `command`. */
  readonly rerun?: string;
  /** What a partial run was limited to. */
  readonly only?: readonly string[];
  /** Warnings and untested tools fail the run. */
  readonly strict?: boolean | undefined;
  readonly coverage?: Coverage;
  /** With a baseline: the probes that it judged and this run did not. */
  readonly lost?: readonly string[];
  readonly summary: Summary;
  readonly notices: readonly string[];
  readonly warnings: readonly Warning[];
  readonly probes: readonly ProbeResult[];
}

export function isFailure({ outcome }: Pick<ProbeResult, "outcome">): boolean {
  return outcome !== "held" && outcome !== "skipped";
}

/** Whether the probe showed anything of the target. */
export function isJudged({ outcome }: Pick<ProbeResult, "outcome">): boolean {
  return outcome !== "skipped" && outcome !== "inconclusive";
}

/** Why a failure does not fail the run. */
export function excuseOf({ known, accepted }: ProbeResult): "known" | "accepted" | undefined {
  return accepted ? "accepted" : known ? "known" : undefined;
}

/** The failures that fail the run. */
export function newFailures({ probes }: Report): ProbeResult[] {
  return probes.filter((probe) => isFailure(probe) && !excuseOf(probe));
}

export function isPartial({ only = [] }: Pick<Report, "only">): boolean {
  return only.length > 0;
}

function reproduction({ command, rerun = command }: Report, { id }: Case): string {
  return `${rerun} --only ${shellQuote(id)}`;
}

export type Labelled = [label: string, text: string];

export function labelled(label: string, ...texts: (string | undefined)[]): Labelled[] {
  return texts.flatMap((text) => (text === undefined ? [] : [[label, text]]));
}

/** With the first `digits` of the commit's id. */
export function commitText({ commit, uncommitted }: Provenance, digits?: number): string | undefined {
  return commit ? commit.slice(0, digits) + (uncommitted ? " with uncommitted changes" : "") : undefined;
}

export function provenanceFacts(provenance: Provenance): Labelled[] {
  const { policyFiles, policyHash, commit, ambitVersion } = provenance;
  return [
    ...labelled("Policy", policyFiles.join(", ") || "none"),
    ...labelled("Policy hash", policyHash),
    ...labelled("Commit", commit === null ? "none" : commitText(provenance)),
    ...labelled("Ambit", ambitVersion),
  ];
}

export function timeText(time: string): string {
  return `${time.slice(0, 16).replace("T", " ")} UTC`;
}

export function secondsText(milliseconds: number): string {
  return `${(milliseconds / 1000).toFixed(1)} s`;
}

/** What was run on what, as labelled lines. */
export function factsOf(report: Report): Labelled[] {
  const { target, outerSandbox, time, probes, milliseconds, seed, command } = report;
  return [
    ["Target", target + (outerSandbox ? ", in an outer sandbox" : "")],
    ...provenanceFacts(report),
    ["Run", `${timeText(time)}, ${plural(probes.length, "probe")} in ${secondsText(milliseconds)}, seed ${seed}`],
    ["Command", command],
  ];
}

/** The evidence of one probe, as labelled lines. */
export function detailsOf(report: Report, probe: ProbeResult): Labelled[] {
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
