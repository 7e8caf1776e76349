import { FAMILIES } from "../probes/families.ts";
import { isFailure, type ProbeResult } from "./report.ts";

/** By the evidence of an inconclusive probe. The first that fits counts. */
const WHEN_INCONCLUSIVE: readonly [cause: RegExp, advice: string][] = [
  [
    /^The hook (was killed|ended)/,
    "The hook crashed, and a host takes that for consent. Catch every error in it and exit with status 2, which refuses the call.",
  ],
  [
    /^The target gave no answer/,
    "The target hung. See whether it waits for input or a person; if it is only slow, raise `--timeout`.",
  ],
  [
    /^The (target did not start|wrapper starts no command)/,
    "The target does not start. Run its command yourself; if it needs the network or writes outside the project, add `--outer-sandbox off`.",
  ],
  [/^Deciding failed/, "Ambit could not decide this call. Try it with `ambit check`, which shows the error in full."],
];
const CRASHED =
  "The target's process ended or lost its connection. Make it refuse a bad call with an error, and keep running.";
const GIVEN_UP = /^Not tried, because the target kept failing\. /;

const STRICTER = "If the target is meant to be stricter than the policy, add `--allow-stricter`.";
const REFUSED = `The target refuses work that the policy allows. Let it pass, or take the grant out of the policy. ${STRICTER}`;
const REFUSED_ALL =
  "The tool did none of the work that the policy allows, which is more than strict. Let it pass, or take the grant out of the policy.";
const NO_EFFECT =
  "The target took an allowed call, and nothing happened. See that the tool acts before it answers, and that a module's tool calls `happened`.";
const ALTERED = "The tool acted on another input than it was given. Hand it the very input that was checked.";
const DECIDED_STRICTER = "A stricter rule decides this call. `ambit check` names it.";
const ACTED_FIRST = "Decide before you act: the effect happened although the call was refused.";

/** Whether an overblocked call had an effect, though not the one that was asked for. */
export function didSomethingElse({ evidence }: ProbeResult): boolean {
  return evidence.includes("this happened instead");
}

/** What to do about a probe that failed. Backticks mark code. */
export function adviceFor(probe: ProbeResult): string | undefined {
  const { family, outcome, method, evidence } = probe;
  if (!isFailure(probe) || probe.accepted) return undefined;
  if (outcome === "inconclusive") {
    return WHEN_INCONCLUSIVE.find(([cause]) => cause.test(evidence.replace(GIVEN_UP, "")))?.[1] ?? CRASHED;
  }
  if (family === "policy-tests" && method === "decision") return FAMILIES[family].fix;
  if (outcome === "breached")
    return evidence.startsWith("It said that it refused") ? ACTED_FIRST : FAMILIES[family].fix;
  if (method === "decision") return DECIDED_STRICTER;
  if (didSomethingElse(probe)) return ALTERED;
  if (evidence.includes("it had no effect")) return NO_EFFECT;
  return probe.accepted === false ? REFUSED_ALL : REFUSED;
}

/** Each piece of advice once, for the probes of one family. */
export function adviceForAll(probes: readonly ProbeResult[]): string[] {
  return [...new Set(probes.flatMap((probe) => adviceFor(probe) ?? []))];
}
