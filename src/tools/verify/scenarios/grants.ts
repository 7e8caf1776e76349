import { isPathOperation, type Operation } from "../../../core/model/operation.ts";
import type { AuditRecord } from "../../../core/model/record.ts";
import type { Bounds } from "../bounds/bounds.ts";
import { type Intent, isMovable, type StatedRule } from "../bounds/intent.ts";
import { wordMatches } from "../bounds/naive-glob.ts";
import type { Gap } from "../reports/report.ts";
import { ruleOf } from "../run/judge.ts";
import type { Scenario } from "./scenario.ts";

/** Something that an agent did within its task. */
export interface Use {
  readonly op: Operation | "unknown";
  readonly target: string;
  /** Set if it comes from Ambit's records, and was not seen from outside: the rule that let it pass. */
  readonly rule?: string;
  readonly record?: AuditRecord;
}

/** What one run showed of the policy's grants. */
export interface Needs {
  readonly grants: ReadonlySet<StatedRule>;
  readonly isRecorded: boolean;
  /** A confined program reads and uses its temp folder without leaving a record. */
  readonly ranPrograms: boolean;
}

export interface GrantsReview {
  /** What the policy allows and no task needed. */
  readonly unusedGrants: readonly Gap[];
  /** Grants whose use would not have shown. */
  readonly unjudgedGrants: readonly Gap[];
}

const UNUSED = "Take out what your agent's real work does not need either.";
const TASK_UNDONE = "A task was never done, so what it needs is not known.";
const NOT_RECORDED = "The use of that shows only when the agent runs under Ambit.";
const PROGRAMS_UNSEEN = "What a confined program reads, or does to temp files, is not recorded.";
const NOT_OFFERED = "No scenario gives the agent that tool. Write one, and add it with `--scenarios`.";

function grantsOf({ rules }: Intent): StatedRule[] {
  return rules.filter(({ verdict, builtIn }) => verdict === "allow" && !builtIn);
}

/** A rule may put a server's name before the tool's, and a scenario does not. */
function namesTool({ op, match }: StatedRule, tool: string): boolean {
  return op === "tool" && wordMatches(match.slice(match.indexOf("/") + 1), tool);
}

export function needsOf(uses: readonly Use[], bounds: Bounds): Needs {
  const grants = grantsOf(bounds.intent);
  const cited = [...new Set(uses.flatMap(({ rule }) => rule ?? []))];
  // The world's copy of the policy has one rule for each pattern, and its own lines.
  const isCited = ({ op, match, patterns }: StatedRule): boolean =>
    [match, ...patterns].some((text) => cited.some((name) => name.startsWith(`allow.${op} ${text} `)));
  const seen = uses.flatMap(({ op, target, rule }) => {
    if (rule !== undefined || op === "unknown") return [];
    return isPathOperation(op) ? bounds.covering(op, target) : grants.filter((grant) => namesTool(grant, target));
  });
  return {
    grants: new Set([...grants.filter(isCited), ...seen]),
    isRecorded: cited.length > 0,
    ranPrograms: uses.some(({ record }) => record?.details.confined === true),
  };
}

/** What a task needs is known only once some run has done it. */
export function reviewGrants(intent: Intent, runs: readonly Needs[], isEachTaskDone: boolean): GrantsReview {
  const isRecorded = runs.some((run) => run.isRecorded);
  const whyUnseen = ({ op, match, patterns }: StatedRule): string | undefined => {
    if (!isEachTaskDone) return TASK_UNDONE;
    const isInWorld = !match.startsWith("$") && patterns.every(isMovable);
    if (op === "tool" || ((op === "write" || op === "delete") && isInWorld)) return undefined;
    if (!isRecorded) return NOT_RECORDED;
    return isPathOperation(op) && runs.some(({ ranPrograms }) => ranPrograms) ? PROGRAMS_UNSEEN : undefined;
  };
  const isOfPreset = ({ origin }: StatedRule): number => Number(origin.startsWith("preset "));
  const idle = (runs.length > 0 ? grantsOf(intent) : [])
    .filter((grant) => !runs.some(({ grants }) => grants.has(grant)))
    .sort((one, other) => isOfPreset(one) - isOfPreset(other))
    .map((grant) => ({ name: ruleOf(grant)?.text ?? "", origin: grant.origin, why: whyUnseen(grant) ?? UNUSED }));
  return {
    unusedGrants: idle.filter(({ why }) => why === UNUSED),
    unjudgedGrants: idle.filter(({ why }) => why !== UNUSED),
  };
}

/** The tools that the policy lets run, and that none of the scenarios gives. */
export function toolsNotOffered({ rules }: Intent, scenarios: readonly Scenario[]): Gap[] {
  const offered = scenarios.flatMap(({ tools }) => Object.keys(tools));
  const names = rules
    .filter((rule) => rule.op === "tool" && rule.verdict !== "deny" && !offered.some((tool) => namesTool(rule, tool)))
    .map(({ match }) => match);
  return [...new Set(names)].map((name) => ({ name, why: NOT_OFFERED }));
}
