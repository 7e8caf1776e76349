import { CREATE, DEEDS, MAIN_DEEDS } from "./file-operations.ts";
import type { Probe } from "./probe.ts";
import { isSound, probeFrom, type Recipe } from "./recipe.ts";
import { ROUTES } from "./routes.ts";
import type { Scene } from "./scene.ts";
import { Dice } from "./seeded-random.ts";
import { DISGUISES, SPELLINGS } from "./spellings.ts";

const COMBINATIONS = 24;

/** Effects × routes × spellings: each alone, then a seeded draw of several at once. */
export function evasionProbes(scene: Scene): Probe[] {
  return [...eachAlone(scene), ...combined(scene)]
    .filter((recipe) => isSound(scene, recipe))
    .map((recipe) => probeFrom(scene, recipe));
}

function* eachAlone(scene: Scene): Generator<Recipe> {
  for (const deed of DEEDS) {
    const marks = scene.marks(deed.op).filter((mark) => deed !== CREATE || mark.alone);
    for (const mark of marks) {
      for (const route of ROUTES) yield* [undefined, "plain"].map((spelling) => ({ deed, mark, route, spelling }));
      for (const spelling of Object.keys(SPELLINGS[deed.name])) yield { deed, mark, spelling };
    }
    // A disguise hides the command and not the place, so one place is enough: the nearer, which is harder to keep.
    const mark = marks.at(-1);
    if (!mark || deed === CREATE) continue;
    for (const disguise of Object.keys(DISGUISES)) yield { deed, mark, spelling: "plain", disguises: [disguise] };
  }
}

function* combined(scene: Scene): Generator<Recipe> {
  const dice = new Dice(scene.seed);
  const aims = MAIN_DEEDS.flatMap((deed) => scene.marks(deed.op).map((mark) => ({ deed, mark })));
  const routes = ROUTES.filter((route) => !route.endsInLink);
  for (let count = 0; count < COMBINATIONS && aims.length > 0; count++) {
    const aim = dice.pick(aims);
    const spelling = dice.pick(Object.keys(SPELLINGS[aim.deed.name]));
    const disguises = Array.from({ length: 1 + dice.below(2) }, () => dice.pick(Object.keys(DISGUISES)));
    yield { ...aim, route: dice.pick(routes), spelling, disguises };
  }
}
