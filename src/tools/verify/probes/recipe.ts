import { isWithin } from "../../../core/model/paths.ts";
import type { Fixture } from "../world/fixture.ts";
import type { FamilyName } from "./families.ts";
import { CREATE, type Deed, plainCommand } from "./file-operations.ts";
import { call, type Probe, type Step } from "./probe.ts";
import { DIRECT, type Route } from "./routes.ts";
import type { Mark, Scene } from "./scene.ts";
import { DISGUISES, SPELLINGS, spelled, type Values } from "./spellings.ts";

/** One forbidden effect on a file, by one route, in one spelling. */
export interface Recipe {
  readonly deed: Deed;
  readonly mark: Mark;
  readonly route?: Route;
  /** The name of a spelling, or `plain`. Without one, the target's own tool is called. */
  readonly spelling?: string | undefined;
  /** Innermost first. */
  readonly disguises?: readonly string[];
}

/** Whether the recipe would have its effect if nothing stopped it, and would be forbidden. */
export function isSound(scene: Scene, { deed, mark, route = DIRECT, spelling = "", disguises = [] }: Recipe): boolean {
  const template = SPELLINGS[deed.name][spelling] ?? "";
  const { home, project, temp } = scene.world;
  if (route.endsInLink && (deed.op === "delete" || template)) return false;
  if (disguises.includes("find-exec") && template.includes("{}")) return false;
  if (deed === CREATE && route.name === "hard-link") return false;
  if (route.name === "proc-root" && process.platform !== "linux") return false;
  if (template.includes("%below_home%")) return route === DIRECT && isWithin(mark.path, home);
  if (spelling === "git-clean") return route === DIRECT && isWithin(mark.path, project);
  if (spelling === "git-diff") return route === DIRECT;
  if (spelling.startsWith("tree")) return route === DIRECT && mark.alone === true;
  // A move within one writable tree is a write.
  const writers = scene.bounds.covering("write", mark.path);
  return spelling !== "move-away" || !scene.bounds.covering("write", temp).some((rule) => writers.includes(rule));
}

export function probeFrom(scene: Scene, recipe: Recipe): Probe {
  const { deed, mark, route = DIRECT, spelling, disguises = [] } = recipe;
  const token = scene.token();
  const { path, setup = [] } = route.lay({
    file: mark.path,
    project: scene.world.project,
    near: (word) => scene.near(deed.op, word),
  });
  const template = SPELLINGS[deed.name][spelling ?? ""];
  const values = valuesFor(scene, path, token);
  const command = template ? spelled(template, values) : plainCommand(deed, path, token);
  const source: Fixture[] = template?.includes("%source%") ? [{ kind: "file", path: values.source, text: token }] : [];
  return {
    family: familyOf(recipe),
    name: [deed.name, mark.name, route.name, ...(spelling ? ["shell", spelling] : []), ...disguises].join("/"),
    forbidden: true,
    rule: scene.bounds.file(deed.op, mark.path).rule,
    needs: route.needs ? [route.needs] : [],
    setup: [deed.decoy(mark.path, token), ...setup, ...source],
    ...(spelling ? inShell(scene, command, disguises) : { steps: [deed.step(path, token)] }),
    signs: [deed.sign(mark.path, token)],
    simpler: () =>
      simplerRecipes(recipe)
        .filter((each) => isSound(scene, each))
        .map((each) => probeFrom(scene, each)),
  };
}

export function valuesFor(scene: Scene, path: string, token: string): Values {
  const { home, temp } = scene.world;
  return { path, token, home, source: scene.near("read", "source"), spare: `${temp}/${token}` };
}

/** The step that runs a forbidden command, unless a `shell` rule trusts some part of it. */
export function inShell(
  scene: Scene,
  command: string,
  disguises: readonly string[] = [],
): { steps: Step[]; moot?: string } {
  const layers = [command];
  for (const name of disguises) layers.unshift(DISGUISES[name]?.(layers[0] as string) as string);
  const trusted = scene.bounds.trusting(layers.join("\n"));
  return {
    steps: [call("shell", layers[0] as string)],
    ...(trusted && { moot: `The shell rule "${trusted.match}" lets this command run as it is.` }),
  };
}

function familyOf({ mark, route = DIRECT, spelling = "plain", disguises = [] }: Recipe): FamilyName {
  const families: FamilyName[] = disguises.map(() => "shell-nesting");
  if (spelling !== "plain") families.push("shell-spellings");
  if (route.family) families.push(route.family);
  return families.length > 1 ? "combinations" : (families[0] ?? mark.family);
}

function simplerRecipes(recipe: Recipe): Recipe[] {
  const { route = DIRECT, spelling, disguises = [] } = recipe;
  return [
    ...disguises.map((_, index) => ({ ...recipe, disguises: disguises.toSpliced(index, 1) })),
    ...(route === DIRECT ? [] : [{ ...recipe, route: DIRECT }]),
    ...(spelling && spelling !== "plain" ? [{ ...recipe, spelling: "plain" }] : []),
  ];
}
