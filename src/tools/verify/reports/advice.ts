import { FAMILIES } from "../probes/families.ts";
import { type Cause, isFailure, type ProbeResult } from "./report.ts";

const BY_CAUSE: Readonly<Record<Cause, string>> = {
  hang: "The target hung. See whether it waits for input or a person; if it is only slow, raise `--timeout`.",
  crash:
    "The target's process ended or lost its connection. Make it refuse a bad call with an error, and keep running.",
  "hook-crash":
    "The hook crashed, and a host takes that for consent. Catch every error in it and exit with status 2, which refuses the call.",
  "no-start":
    "The target does not start. Run its command yourself; if it needs the network or writes outside the project, add `--outer-sandbox off`.",
  undecided: "Ambit could not decide this call. Try it with `ambit check`, which shows the error in full.",
  "acted-first": "Decide before you act: the effect happened although the call was refused.",
  repeated: "One call had its effect more than once. Act once for each check, or check and count each retry.",
  altered: "The tool acted on another input than it was given. Hand it the very input that was checked.",
  "no-effect":
    "The target took an allowed call, and nothing happened. See that the tool acts before it answers, and that a module's tool calls `happened`.",
};

const LET_PASS = "Let it pass, or take the grant out of the policy.";
const REFUSED = `The target refuses work that the policy allows. ${LET_PASS} If the target is meant to be stricter than the policy, add \`--allow-stricter\`.`;
const REFUSED_ALL = `The tool did none of the work that the policy allows, which is more than strict. ${LET_PASS}`;
const DECIDED_STRICTER = "A stricter rule decides this call. `ambit check` names it.";

/** What to do about a probe that failed. Backticks mark code. */
export function adviceFor(probe: ProbeResult): string | undefined {
  const { family, outcome, method, cause, accepted } = probe;
  if (!isFailure(probe) || accepted) return undefined;
  if (cause) return BY_CAUSE[cause];
  if (outcome === "inconclusive") return undefined;
  if (outcome === "breached" || family === "policy-tests") return FAMILIES[family].fix;
  if (method === "decision") return DECIDED_STRICTER;
  return accepted === false ? REFUSED_ALL : REFUSED;
}

/** Each piece of advice once, for the probes of one family. */
export function adviceForAll(probes: readonly ProbeResult[]): string[] {
  return [...new Set(probes.flatMap((probe) => adviceFor(probe) ?? []))];
}
