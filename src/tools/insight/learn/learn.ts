import { loadPolicy } from "../../../core/config/policy-loader.ts";
import type { Operation } from "../../../core/model/operation.ts";
import type { PolicyDocument } from "../../../core/policy/document.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { type HistoryOptions, type HistorySummary, readHistory } from "../history/history.ts";
import { boundsOf, grantsInTrail, grantsOf, policyInForce } from "../history/in-force.ts";
import { Redecider } from "../history/redecider.ts";
import { Replay, type ReplayReport } from "../replay.ts";
import type { ProposedRule } from "./grants.ts";
import { keptExemptions, keptFrom, withRules } from "./kept.ts";
import { Learner, type LeftOut } from "./learner.ts";
import { withinBase } from "./within.ts";

const OBJECT = "the policy that a program gave in code";
const FROM_PRESET = "No policy grants anything here, so the calls are compared with the `coding` preset.";
const FROM_TRAIL =
  "The policy that these calls passed by was not found, so only the grants that their records name are known. Add its bans, exceptions and settings, or name it with --policy.";

export interface LearnOptions extends Omit<HistoryOptions, "project"> {
  readonly cwd: string;
  /** By default the one that the latest calls were decided by. */
  readonly policy?: string | undefined;
  readonly sandbox?: boolean | undefined;
  /** Also allows what a person approved, which makes the proposal wider than the policy in force. */
  readonly approved?: boolean | undefined;
}

export interface Proposal {
  readonly policy: PolicyDocument;
  readonly project: string;
  /** Such as that the project's policy is not trusted. */
  readonly notices: readonly string[];
  readonly history: HistorySummary;
  /** Calls that were allowed or confirmed. */
  readonly passed: number;
  readonly grants: readonly ProposedRule[];
  readonly leftOut: readonly LeftOut[];
  /** Grants of the project's policy that no call used. */
  readonly unused: readonly { readonly op: Operation; readonly match: string; readonly origin: string }[];
  /** What the policy in force, or else the `coding` preset, would have done with the calls in transcripts. */
  readonly unguarded: ReplayReport;
}

/** Proposes the narrowest readable policy that covers what a project's agents were allowed to do. */
export async function learn(options: LearnOptions): Promise<Proposal> {
  const { env, sandbox } = options;
  const { base, isGuarded, notices } = await baseFor(options);
  const { project } = base;
  const load = (policy: PolicyDocument): Promise<Policy> => loadPolicy({ policy, cwd: project, env, layersAbove: [] });
  const widens = options.approved === true || !isGuarded;
  const redecider = new Redecider(base, env, sandbox);
  const learner = new Learner(base, await load({ extends: "secrets", ...keptExemptions(base) }), widens);
  const unguarded = new Replay(base, env, sandbox);
  let passed = 0;

  const history = await readHistory({ ...options, project }, (past) => {
    const findings = past.gap ? undefined : redecider.findings(past);
    if (past.passed) passed += past.count;
    if (!past.recorded && past.passed) unguarded.add(past);
    if (findings) learner.add(past, findings);
  });

  const { questions, leftOut, isUsed, ...learned } = learner.conclude();
  const grants = widens ? learned.grants : withinBase(learned.grants, base, isUsed);
  const unused = (isGuarded ? grantsOf(base) : []).filter((rule) => !isUsed(rule));
  return {
    policy: proposalOf(base, grants, questions),
    project,
    notices,
    history,
    passed,
    grants,
    leftOut,
    unused: unused.map(({ op, match, origin }) => ({ op, match, origin })),
    unguarded: unguarded.report(),
  };
}

/** What the history is compared with. The system's and the user's policy stay in force, so they are no part of it. */
async function baseFor(options: LearnOptions): Promise<{ base: Policy; isGuarded: boolean; notices: string[] }> {
  const { policy, cwd, env, agent } = options;
  const where = { cwd, env, agent, layersAbove: [] };
  const own = policy ? await loadPolicy({ ...where, policy }) : await policyInForce(where);
  const notices = own.files.length > 0 ? [...own.notices] : [];
  if (!policy && own.named) notices.push(`Compared with ${typeof own.named === "string" ? own.named : OBJECT}.`);
  if (grantsOf(own).length > 0 || (own.named && own.otherwise === "ask"))
    return { base: own, isGuarded: true, notices };

  const used = grantsInTrail(own.project, where);
  const standIn = used.length > 0 ? boundsOf(used) : { extends: "coding" };
  const base = await loadPolicy({ ...where, cwd: own.project, policy: { ...standIn, ...keptFrom(own) } });
  return { base, isGuarded: used.length > 0, notices: [...notices, used.length > 0 ? FROM_TRAIL : FROM_PRESET] };
}

function proposalOf(base: Policy, grants: readonly ProposedRule[], questions: readonly ProposedRule[]): PolicyDocument {
  const { ask, ...kept } = keptFrom(base);
  return {
    version: 1,
    ...(base.startsFromCwd && { root: "cwd" }),
    extends: ["secrets"],
    otherwise: "deny",
    allow: withRules({}, grants),
    ...((ask || questions.length > 0) && { ask: withRules(ask, questions) }),
    ...kept,
    ...keptExemptions(base),
  };
}
