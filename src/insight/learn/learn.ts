import { OPERATIONS, type Operation } from "../../model/operation.ts";
import type { PolicyDocument, RuleEntry } from "../../policy/document.ts";
import type { Policy } from "../../policy/policy.ts";
import type { Environment } from "../../system/places.ts";
import { loadPolicy } from "../../system/policy-loader.ts";
import { type HistoryOptions, type HistorySummary, readHistory } from "../history/history.ts";
import { Retrial } from "../history/retrial.ts";
import { Replay, type ReplayReport } from "../replay.ts";
import type { Grant } from "./grants.ts";
import { keptFrom } from "./kept.ts";
import { type LeftOut, Lessons } from "./lessons.ts";

export interface LearnOptions extends Omit<HistoryOptions, "project"> {
  readonly cwd: string;
  /** The policy in force. By default the nearest one. */
  readonly policy?: string | undefined;
  readonly sandbox?: boolean | undefined;
}

export interface Proposal {
  readonly policy: PolicyDocument;
  readonly project: string;
  readonly history: HistorySummary;
  /** Calls that were allowed or confirmed. */
  readonly passed: number;
  readonly grants: readonly Grant[];
  readonly leftOut: readonly LeftOut[];
  /** Grants of the project's policy that no call used. */
  readonly unused: readonly { readonly op: Operation; readonly match: string; readonly origin: string }[];
  /** What the policy in force, or else the `coding` preset, would have done with the calls in transcripts. */
  readonly unguarded: ReplayReport;
}

/** Proposes the narrowest readable policy that covers what a project's agents were allowed to do. */
export async function learn(options: LearnOptions): Promise<Proposal> {
  const { policy, cwd, env, sandbox } = options;
  // The system's and the user's policy stay in force beside the proposal, so nothing is copied from them.
  const own = await loadPolicy({ policy, cwd, env, layersAbove: [] });
  const { project } = own;
  const base = await basisOf(own, env);
  const retrial = new Retrial(base, env, sandbox);
  const lessons = new Lessons(
    base,
    await loadPolicy({ policy: { extends: "secrets" }, cwd: project, env, layersAbove: [] }),
  );
  const unguarded = new Replay(base, env, sandbox);
  let passed = 0;

  const history = await readHistory({ ...options, project }, (past) => {
    const findings = past.gap ? undefined : retrial.findings(past);
    if (past.passed) passed += past.count;
    if (!past.recorded && past.passed) unguarded.add(past, findings);
    if (findings) lessons.add(past, findings);
  });

  const { grants, leftOut, isUsed } = lessons.conclude();
  const unused = OPERATIONS.flatMap((op) => own.grants(op)).filter((rule) => !isUsed(rule));
  return {
    policy: { version: 1, extends: ["secrets"], otherwise: "deny", allow: rulesOf(grants), ...keptFrom(base) },
    project,
    history,
    passed,
    grants,
    leftOut,
    unused: unused.map(({ op, match, origin }) => ({ op, match, origin })),
    unguarded: unguarded.report(),
  };
}

/** The policy that calls are held against: the project's own, or `coding` with its bans while it grants nothing. */
async function basisOf(own: Policy, env: Environment): Promise<Policy> {
  if (OPERATIONS.some((op) => own.grants(op).length > 0)) return own;
  return loadPolicy({ policy: { extends: "coding", ...keptFrom(own) }, cwd: own.project, env, layersAbove: [] });
}

function rulesOf(grants: readonly Grant[]): PolicyDocument["allow"] {
  const rules: Partial<Record<Operation, RuleEntry[]>> = {};
  for (const { op, match, except } of grants) {
    rules[op] ??= [];
    rules[op].push(except.length > 0 ? { match, except: [...except] } : match);
  }
  return rules;
}
