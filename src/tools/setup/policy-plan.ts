import { existsSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import { outsideFolder, policiesOf, policyFilesOf } from "../../core/config/locations.ts";
import { loadPolicy } from "../../core/config/policy-loader.ts";
import { policyPath, trustedTexts } from "../../core/config/trust.ts";
import { UsageError } from "../../core/model/errors.ts";
import { homeFolder } from "../../core/os/places.ts";
import { realPath } from "../../core/os/resolve.ts";
import { isTracked, planExcluding, planIncluding } from "./git-exclude.ts";
import type { Need } from "./needs/need.ts";
import { surveyProject } from "./needs/survey.ts";
import type { EditPlan } from "./plan.ts";
import type { Site } from "./setup.ts";
import { needLines, starterPolicy } from "./starter-policy.ts";

/** The owner of an edit that writes a person's own policy again. `ambit uninstall` leaves such a file. */
export const COPY = "policy copy";

export interface PolicyWishes {
  /** A file for the new policy to extend, in place of the `coding` preset. */
  readonly named: string | undefined;
  readonly isOutside: boolean;
  /** Shows a person what the project needs, and gives what they grant. */
  readonly choose: (needs: readonly Need[]) => Promise<readonly Need[]>;
}

export interface PolicyPlan {
  /** A policy that is written here, or named by the person. One that came with a clone is not trusted. */
  readonly toTrust?: string;
  /** The place that a policy is moved from. */
  readonly toForget?: string;
  readonly remarks: readonly string[];
}

/** Plans the part of `ambit init` that gives a project its policy. */
export async function planPolicy(plan: EditPlan, site: Site, wishes: PolicyWishes): Promise<PolicyPlan> {
  const { project, env } = site;
  const [outside, inside] = policyFilesOf(project, outsideFolder(env));
  const known = policiesOf(project, env);
  const file = wishes.isOutside ? outside : (known[0] ?? inside);
  const base = wishes.named && policyPath(resolve(wishes.named));
  if (file === inside) planExcluding(plan, inside, env);
  if (known.includes(file)) return planKeeping(plan, file, base, site);
  if (project === "/" || project === realPath(homeFolder(env))) {
    throw new UsageError(`A policy in ${project} would open all of it to agents. Run \`ambit init\` in a project.`);
  }
  const movable = base ? undefined : movableText(plan, inside, site);
  if (movable !== undefined) {
    plan.write(COPY, file, movable);
    plan.write("policy", inside, undefined);
    planIncluding(plan, inside, env);
    return { toTrust: file, toForget: inside, remarks: [] };
  }

  const { needs, remarks } = surveyProject(
    await loadPolicy({ policy: { extends: base ?? "coding" }, cwd: project, env }),
    env,
  );
  const granted = await wishes.choose(needs);
  const extended = base && (file === inside ? `./${relative(dirname(file), base)}` : base);
  plan.write("policy", file, starterPolicy(project, extended ?? "coding", needs, granted));
  const rest = `${file} proposes lines that are not in force. To grant one, take away its # and those of its keys, then run \`ambit trust\`.`;
  return { toTrust: file, remarks: needs.length > granted.length ? [rest, ...remarks] : remarks };
}

/** A trusted policy whose file is gone is written back: a new one in its place would drop its bans. */
async function planKeeping(
  plan: EditPlan,
  file: string,
  base: string | undefined,
  { project, env }: Site,
): Promise<PolicyPlan> {
  if (base && base !== file) throw new UsageError(`${file} is there already. Add ${base} to its "extends".`);
  const policy = await loadPolicy({ policy: base, cwd: project, env });
  if (!existsSync(file)) plan.write(COPY, file, trustedTexts(file, env)?.[file]);
  const isInForce = base !== undefined || trustedTexts(file, env) !== undefined;
  const { needs = [], remarks = [] } = isInForce ? surveyProject(policy, env) : {};
  const lines =
    needs.length > 0 ? [`The project's own files call for lines that ${file} lacks:`, ...needLines(needs, needs)] : [];
  return { toTrust: base, remarks: [...lines, ...remarks] };
}

/** The text of a policy in the project that is the person's alone: trusted as it is, one file, and not in git. */
function movableText(plan: EditPlan, inside: string, { env }: Site): string | undefined {
  const { [inside]: text, ...extended } = trustedTexts(inside, env) ?? {};
  const isOwn = text !== undefined && text === plan.read(inside) && Object.keys(extended).length === 0;
  return isOwn && !isTracked(inside, env) ? text : undefined;
}
