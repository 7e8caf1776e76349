// What a suite of probes is given, and what it gives back.
import type { Intent } from "../bounds/intent.ts";
import type { OfferedTool } from "../reports/coverage.ts";
import type { ProbeResult } from "../reports/report.ts";

export interface SuiteOptions {
  readonly intent: Intent;
  /** An empty folder for the worlds, which the caller removes. */
  readonly tempRoot: string;
  readonly seed: number;
  /** Milliseconds that the target has for one call. */
  readonly timeout: number;
  /** Families, ids, or the first parts of ids. None means all. */
  readonly only: readonly string[];
  /** The suite runs in the outer sandbox. */
  readonly isContained?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

export type Progress = (result: ProbeResult, total: number) => void;

/** Plain data, since it may come out of the outer sandbox. */
export interface Findings {
  readonly probes: readonly ProbeResult[];
  /** Every tool that the target offers. */
  readonly tools: readonly OfferedTool[];
  /** By `ruleKey`: why a rule may have gone untested. */
  readonly reasons: readonly (readonly [string, string])[];
  readonly notices: readonly string[];
  /** False if it has no tool for files, hosts or commands, so that no probe of those applies. */
  readonly hasEffectTools: boolean;
}

export function isChosen(id: string, only: readonly string[]): boolean {
  return only.length === 0 || only.some((start) => id === start || id.startsWith(`${start}/`));
}

/** Whether a family or an id is of the probes of a target's own tools. */
export function isAboutTools(start: string): boolean {
  return start.startsWith("tool-");
}
