import { latestRecords } from "../../../core/audit/read.ts";
import { findPolicy, loadPolicy } from "../../../core/config/policy-loader.ts";
import { OPERATIONS, type Operation } from "../../../core/model/operation.ts";
import { type Environment, stateFolder } from "../../../core/os/places.ts";
import type { PolicyDocument, RuleEntry } from "../../../core/policy/document.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import type { Rule } from "../../../core/policy/rule.ts";
import { type HistoryOptions, type HistorySummary, readHistory } from "../history/history.ts";
import { Redecider } from "../history/redecider.ts";
import { Replay, type ReplayReport } from "../replay.ts";
import type { ProposedRule } from "./grants.ts";
import { keptExemptions, keptFrom } from "./kept.ts";
import { Learner, type LeftOut } from "./learner.ts";

const LATEST = 100;

export interface LearnOptions extends Omit<HistoryOptions, "project"> {
  readonly cwd: string;
  /** The policy in force. By default the nearest one. */
  readonly policy?: string | undefined;
  readonly sandbox?: boolean | undefined;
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
  const { policy, cwd, env, sandbox } = options;
  // The system's and the user's policy stay in force beside the proposal, so nothing is copied from them.
  const own = await loadPolicy({ policy, cwd, env, layersAbove: [] });
  const { project } = own;
  const load = (given: string | PolicyDocument): Promise<Policy> =>
    loadPolicy({ policy: given, cwd: project, env, layersAbove: [] });
  const inUse = grantsOf(own).length > 0 ? own : await namedInTrail(project, env, load);
  const base = inUse ?? (await load({ extends: "coding", ...keptFrom(own, own.settings) }));
  const redecider = new Redecider(base, env, sandbox);
  const learner = new Learner(base, await load({ extends: "secrets", ...keptExemptions(base) }));
  const unguarded = new Replay(base, env, sandbox);
  let passed = 0;

  const history = await readHistory({ ...options, project }, (past) => {
    const findings = past.gap ? undefined : redecider.findings(past);
    if (past.passed) passed += past.count;
    if (!past.recorded && past.passed) unguarded.add(past, findings);
    if (findings) learner.add(past, findings);
  });

  const { grants, leftOut, isUsed } = learner.conclude();
  const unused = (inUse ? grantsOf(inUse) : []).filter((rule) => !isUsed(rule));
  // Settings can run commands, so those of a file that is not trusted are not carried over.
  const kept = keptFrom(base, (inUse ? own : base).settings);
  return {
    policy: {
      version: 1,
      extends: ["secrets"],
      otherwise: "deny",
      allow: rulesOf(grants),
      ...kept,
      ...keptExemptions(base),
    },
    project,
    notices: own.files.length > 0 ? own.notices : [],
    history,
    passed,
    grants,
    leftOut,
    unused: unused.map(({ op, match, origin }) => ({ op, match, origin })),
    unguarded: unguarded.report(),
  };
}

function grantsOf(policy: Policy): Rule[] {
  return OPERATIONS.flatMap((op) => policy.grants(op));
}

/** The project's file, if the latest calls passed by its rules. A program that names it needs no `ambit trust`. */
async function namedInTrail(
  project: string,
  env: Environment,
  load: (file: string) => Promise<Policy>,
): Promise<Policy | undefined> {
  const file = findPolicy(project, env);
  const latest = latestRecords(stateFolder(env), { project, result: "allowed" }, LATEST);
  if (!file || latest.length === 0) return undefined;
  const named = await load(file);
  return grantsOf(named).some(({ name }) => latest.some(({ rule }) => rule === name)) ? named : undefined;
}

function rulesOf(grants: readonly ProposedRule[]): PolicyDocument["allow"] {
  const rules: Partial<Record<Operation, RuleEntry[]>> = {};
  for (const { op, match, except } of grants) {
    rules[op] ??= [];
    rules[op].push(except.length > 0 ? { match, except: [...except] } : match);
  }
  return rules;
}
