import type { VNode } from "preact";
import { MEANINGS, OUTCOMES, type Outcome, type OutcomeCounts } from "../../../../core/model/outcome.ts";

/** In the order in which a bar stacks them. */
export const TONES = ["good", "plain", "answered", "wary", "broken", "bad"] as const;

export const TONE_OF: Readonly<Record<Outcome, (typeof TONES)[number]>> = {
  allowed: "good",
  confirmed: "answered",
  failed: "broken",
  "timed-out": "broken",
  refused: "bad",
  waiting: "wary",
  held: "wary",
  asked: "wary",
  approved: "answered",
  used: "answered",
  remembered: "answered",
  applied: "answered",
  rejected: "bad",
  revoked: "plain",
  expired: "plain",
  undone: "plain",
  "part-of-call": "plain",
  "by-person": "plain",
};

export const outcomeText = (outcome: Outcome): string => outcome.replaceAll("-", " ");

export function totalOf(counts: OutcomeCounts, outcomes: readonly Outcome[] = OUTCOMES): number {
  return outcomes.reduce((sum, outcome) => sum + (counts[outcome] ?? 0), 0);
}

export function OutcomeBadge({ outcome }: { outcome: Outcome }): VNode {
  return (
    <span class={`badge ${TONE_OF[outcome]}`} title={MEANINGS[outcome]}>
      {outcomeText(outcome)}
    </span>
  );
}
