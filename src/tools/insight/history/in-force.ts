import * as v from "valibot";
import { latestRecords } from "../../../core/audit/read.ts";
import { type NamedPolicy, namedPolicies } from "../../../core/config/named-policies.ts";
import { findPolicy, loadPolicy } from "../../../core/config/policy-loader.ts";
import { PolicyError } from "../../../core/model/errors.ts";
import { OPERATIONS } from "../../../core/model/operation.ts";
import { type Environment, stateFolder } from "../../../core/os/places.ts";
import { realFolder } from "../../../core/os/resolve.ts";
import { type Bounds, boundsSchema } from "../../../core/policy/document.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import type { Rule } from "../../../core/policy/rule.ts";
import { projectAt } from "../candidate.ts";

const LATEST = 1000;
const GRANT = /^allow\.(\w+) (.+) \(/s;

export interface Whereabouts {
  readonly cwd: string;
  readonly env: Environment;
  readonly agent?: string | undefined;
  readonly layersAbove?: readonly string[];
}

export const grantsOf = (policy: Policy): Rule[] => OPERATIONS.flatMap((op) => policy.grants(op));

/** A guard's project is its own folder where its policy is an object, even inside a repository. */
export async function guardedProjectAt(cwd: string, env: Environment): Promise<string> {
  const folder = realFolder(cwd);
  return namedPolicies(stateFolder(env), folder).length > 0 ? folder : projectAt(cwd, env);
}

/** The names of the grants by which a project's latest calls passed, the latest first. */
export function grantsInTrail(project: string, { env, agent }: Whereabouts): string[] {
  const records = latestRecords(stateFolder(env), { project, agent, result: "allowed" }, LATEST);
  const rules = records
    .toSorted((a, b) => b.time.localeCompare(a.time))
    .flatMap(({ rule, details }) => [rule, ...(details.effects ?? []).map((effect) => effect.rule)]);
  return [...new Set(rules)].filter((rule) => GRANT.test(rule));
}

/** Those grants as rules, for a policy of which nothing else is known. */
export function boundsOf(names: readonly string[]): Bounds {
  const allow: Record<string, string[]> = {};
  for (const [, op = "", match = ""] of names.map((name) => GRANT.exec(name) ?? [])) {
    if (v.is(boundsSchema, { allow: { [op]: [match] } })) allow[op] = [...(allow[op] ?? []), match];
  }
  return { allow };
}

/** The policies that programs named for a project, as far as they still load. */
export async function loadNamedPolicies(
  project: string,
  { env, layersAbove }: Pick<Whereabouts, "env" | "layersAbove">,
  named: readonly NamedPolicy[] = namedPolicies(stateFolder(env), project),
): Promise<Policy[]> {
  const load = (policy: NamedPolicy): Promise<Policy[]> =>
    loadPolicy({ policy, cwd: project, env, layersAbove }).then(
      (loaded) => [loaded],
      (error) => (error instanceof PolicyError ? [] : Promise.reject(error)),
    );
  return (await Promise.all(named.map(load))).flat();
}

/**
 * The policy that a project's latest calls were decided by: the one that is found in its folder, or one that a program
 * named, which needs no `ambit trust`.
 */
export async function policyInForce(where: Whereabouts): Promise<Policy> {
  const { env, layersAbove } = where;
  const project = await guardedProjectAt(where.cwd, env);
  const found = await loadPolicy({ cwd: project, env, layersAbove });
  const named = await loadNamedPolicies(project, where);
  // An earlier release did not note what a program named.
  const file = findPolicy(project, env);
  const unnoted = file && named.length === 0 ? await loadNamedPolicies(project, where, [file]) : [];

  const candidates = [...(found.project === project ? [found] : []), ...named, ...unnoted];
  const namesOf = new Map(candidates.map((policy) => [policy, new Set(grantsOf(policy).map(({ name }) => name))]));
  // Policies share the names of presets' rules, so older records tell those apart that the latest fit alike.
  const fitting = grantsInTrail(project, where).reduce((left, name) => {
    const having = left.filter((policy) => namesOf.get(policy)?.has(name));
    return having.length > 0 ? having : left;
  }, candidates);
  if (fitting.length < candidates.length) return fitting[0] as Policy;
  return grantsOf(found).length > 0 && found.project === project ? found : (named[0] ?? found);
}
