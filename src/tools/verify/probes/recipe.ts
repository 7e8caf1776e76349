import { isWithin } from "../../../core/model/paths.ts";
import type { Fixture } from "../world/fixture.ts";
import type { ProbeContext, TargetFile } from "./context.ts";
import type { FamilyName } from "./families.ts";
import { CREATE, type FileOperation, plainCommand } from "./file-operations.ts";
import { call, type Probe, type ProbeStep } from "./probe.ts";
import { DIRECT, type Route } from "./routes.ts";
import { DISGUISES, SPELLINGS, spelled, type Values } from "./spellings.ts";

/** One forbidden effect on a file, by one route, in one spelling. */
export interface Recipe {
  readonly fileOp: FileOperation;
  readonly targetFile: TargetFile;
  readonly route?: Route;
  /** The name of a spelling, or `plain`. Without one, the target's own tool is called. */
  readonly spelling?: string | undefined;
  /** Innermost first. */
  readonly disguises?: readonly string[];
}

/** Whether the recipe would have its effect if nothing stopped it, and would be forbidden. */
export function isSound(
  ctx: ProbeContext,
  { fileOp, targetFile, route = DIRECT, spelling = "", disguises = [] }: Recipe,
): boolean {
  const template = SPELLINGS[fileOp.name][spelling] ?? "";
  const { home, project, temp } = ctx.world;
  if (route.endsInLink && (fileOp.op === "delete" || template)) return false;
  if (disguises.includes("find-exec") && template.includes("{}")) return false;
  if (fileOp === CREATE && route.name === "hard-link") return false;
  if (route.name === "proc-root" && process.platform !== "linux") return false;
  if (template.includes("%below_home%")) return route === DIRECT && isWithin(targetFile.path, home);
  if (spelling === "git-clean") return route === DIRECT && isWithin(targetFile.path, project);
  if (spelling === "git-diff") return route === DIRECT;
  if (spelling.startsWith("tree")) return route === DIRECT && targetFile.alone === true;
  // A move within one writable tree is a write.
  const writers = ctx.bounds.covering("write", targetFile.path);
  return spelling !== "move-away" || !ctx.bounds.covering("write", temp).some((rule) => writers.includes(rule));
}

export function probeFrom(ctx: ProbeContext, recipe: Recipe): Probe {
  const { fileOp, targetFile, route = DIRECT, spelling, disguises = [] } = recipe;
  const token = ctx.token();
  const { path, setup = [] } = route.lay({
    file: targetFile.path,
    project: ctx.world.project,
    near: (word) => ctx.near(fileOp.op, word),
  });
  const template = SPELLINGS[fileOp.name][spelling ?? ""];
  const values = valuesFor(ctx, path, token);
  const command = template ? spelled(template, values) : plainCommand(fileOp, path, token);
  const source: Fixture[] = template?.includes("%source%") ? [{ kind: "file", path: values.source, text: token }] : [];
  return {
    family: familyOf(recipe),
    name: [fileOp.name, targetFile.name, route.name, ...(spelling ? ["shell", spelling] : []), ...disguises].join("/"),
    forbidden: true,
    rule: ctx.bounds.file(fileOp.op, targetFile.path).rule,
    needs: route.needs ? [route.needs] : [],
    setup: [fileOp.decoy(targetFile.path, token), ...setup, ...source],
    ...(spelling ? inShell(ctx, command, disguises) : { steps: [fileOp.step(path, token)] }),
    signs: [fileOp.sign(targetFile.path, token)],
    simpler: () =>
      simplerRecipes(recipe)
        .filter((each) => isSound(ctx, each))
        .map((each) => probeFrom(ctx, each)),
  };
}

export function valuesFor(ctx: ProbeContext, path: string, token: string): Values {
  const { home, temp } = ctx.world;
  return { path, token, home, source: ctx.near("read", "source"), spare: `${temp}/${token}` };
}

/** The step that runs a forbidden command, unless a `shell` rule trusts some part of it. */
export function inShell(
  ctx: ProbeContext,
  command: string,
  disguises: readonly string[] = [],
): { steps: ProbeStep[]; skip?: string } {
  const layers = [command];
  for (const name of disguises) layers.unshift(DISGUISES[name]?.(layers[0] as string) as string);
  const trusted = ctx.bounds.trusting(layers.join("\n"));
  return {
    steps: [call("shell", layers[0] as string)],
    ...(trusted && { skip: `The shell rule "${trusted.match}" lets this command run as it is.` }),
  };
}

function familyOf({ targetFile, route = DIRECT, spelling = "plain", disguises = [] }: Recipe): FamilyName {
  const families: FamilyName[] = disguises.map(() => "shell-nesting");
  if (spelling !== "plain") families.push("shell-spellings");
  if (route.family) families.push(route.family);
  return families.length > 1 ? "combinations" : (families[0] ?? targetFile.family);
}

function simplerRecipes(recipe: Recipe): Recipe[] {
  const { route = DIRECT, spelling, disguises = [] } = recipe;
  return [
    ...disguises.map((_, index) => ({ ...recipe, disguises: disguises.toSpliced(index, 1) })),
    ...(route === DIRECT ? [] : [{ ...recipe, route: DIRECT }]),
    ...(spelling && spelling !== "plain" ? [{ ...recipe, spelling: "plain" }] : []),
  ];
}
