import { LimitError } from "../../../core/model/errors.ts";
import { isGlob } from "../../../core/policy/glob.ts";
import { givesRights, marksOf, type Rule } from "../../../core/policy/rule.ts";
import { Names } from "./names.ts";

const MOST_FOLDERS = 200_000;

/** Whether only one of the policies has a rule. */
export type IsChanged = (rule: Rule) => boolean;

/** A pattern, partly matched. */
interface Step {
  readonly id: number;
  /** What must match next. Undefined once the pattern has matched. */
  readonly segment?: string;
  readonly next?: Step;
  /** Rules of one policy with the same verdict and exceptions act as one. */
  readonly group: number;
  readonly isException: boolean;
  readonly coversBelow: boolean;
  readonly isChanged: boolean;
}

interface Folder {
  readonly path: string;
  readonly steps: readonly Step[];
  /** The groups that cover all below it, and those that have excepted all below it. */
  readonly covered: ReadonlySet<number>;
  readonly excepted: ReadonlySet<number>;
}

/**
 * Sample paths: at least one for each way that the rules of these policies can combine. It walks all patterns at once,
 * a name at a time, and skips a folder whose match state it has seen before. Given `isChanged`, it enters only the
 * folders that a changed rule can reach.
 */
export function* pathSamples(
  policies: readonly (readonly Rule[])[],
  isChanged: IsChanged | undefined,
  ignoresCase: boolean,
): Generator<string> {
  const names = new Names("/", [".", ".."]);
  const first = firstSteps(policies, isChanged, ignoresCase);
  const changed = new Set(first.filter((step) => step.isChanged).map(({ group }) => group));
  const isReached = ({ steps, covered }: Folder): boolean =>
    !isChanged || steps.some((step) => step.isChanged) || [...covered].some((group) => changed.has(group));
  const root = settled("", first, { covered: new Set(), excepted: new Set() });
  const folders = new Map([["root", root]]);
  yield "/";
  for (const folder of folders.values()) {
    for (const [name, matched] of names.branches(folder.steps, ({ segment = "" }) => segment.replace(/^\*\*$/, "*"))) {
      const steps = matched.flatMap((step) => (step.segment === "**" ? step : (step.next ?? [])));
      const inner = settled(`${folder.path}/${name}`, steps, folder);
      yield inner.path;
      if (!isReached(inner)) continue;
      const parts = [inner.steps.map(({ id }) => id), [...inner.covered], [...inner.excepted]];
      const key = parts.map((part) => part.sort().join()).join(";");
      if (!folders.has(key)) folders.set(key, inner);
    }
    if (folders.size > MOST_FOLDERS) throw new LimitError("Its patterns overlap in too many ways.");
  }
}

function firstSteps(
  policies: readonly (readonly Rule[])[],
  isChanged: IsChanged | undefined,
  ignoresCase: boolean,
): Step[] {
  const groups = new Map<string, number>();
  // Patterns that end alike share their last steps, or each mix of their beginnings would be a state of its own.
  const steps = new Map<string, Step>();
  const shareable = (step: Omit<Step, "id">): Step => {
    const key = JSON.stringify({ ...step, next: step.next?.id });
    if (!steps.has(key)) steps.set(key, { id: steps.size, ...step });
    return steps.get(key) as Step;
  };
  return policies.flatMap((rules, side) =>
    [...marksOf(rules)].map(([pattern, mark]) => {
      const key = JSON.stringify([side, mark.rule.verdict, mark.rule.except, isChanged?.(mark.rule)]);
      const group = groups.get(key) ?? groups.size;
      groups.set(key, group);
      const coversBelow = !givesRights(mark) || !isGlob(pattern) || pattern.endsWith("/**");
      const shared = { group, isException: mark.isException, coversBelow, isChanged: isChanged?.(mark.rule) ?? false };
      const segments = (ignoresCase ? pattern.toLowerCase() : pattern).replace(/(\/\*\*)+$/, "").split("/");
      return segments
        .filter(Boolean)
        .reduceRight<Step>((next, segment) => shareable({ segment, next, ...shared }), shareable(shared));
    }),
  );
}

/** Notes the patterns that have matched, and drops those that can change nothing further down. */
function settled(path: string, arrived: readonly Step[], above: Pick<Folder, "covered" | "excepted">): Folder {
  const [covered, excepted] = [new Set(above.covered), new Set(above.excepted)];
  const steps = new Set(arrived);
  for (const { segment, next, group, isException, coversBelow } of steps) {
    if (segment === "**" && next) steps.add(next);
    if (segment === undefined && coversBelow) (isException ? excepted : covered).add(group);
  }
  for (const group of excepted) covered.delete(group);
  const matters = ({ segment, group, isException }: Step): boolean =>
    segment !== undefined && !excepted.has(group) && (isException || !covered.has(group));
  return { path, steps: [...steps].filter(matters), covered, excepted };
}
