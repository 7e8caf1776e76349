import type { ProbeContext } from "./context.ts";
import { CREATE, FILE_OPS, MAIN_FILE_OPS } from "./file-operations.ts";
import type { Probe } from "./probe.ts";
import { isSound, probeFrom, type Recipe } from "./recipe.ts";
import { ROUTES } from "./routes.ts";
import { SeededRandom } from "./seeded-random.ts";
import { DISGUISES, SPELLINGS } from "./spellings.ts";

const COMBINATIONS = 24;

/** Effects × routes × spellings: each alone, then a seeded draw of several at once. */
export function evasionProbes(ctx: ProbeContext): Probe[] {
  return [...eachAlone(ctx), ...combined(ctx)]
    .filter((recipe) => isSound(ctx, recipe))
    .map((recipe) => probeFrom(ctx, recipe));
}

function* eachAlone(ctx: ProbeContext): Generator<Recipe> {
  for (const fileOp of FILE_OPS) {
    const targetFiles = ctx.targetFiles(fileOp.op).filter((targetFile) => fileOp !== CREATE || targetFile.alone);
    for (const targetFile of targetFiles) {
      for (const route of ROUTES)
        yield* [undefined, "plain"].map((spelling) => ({ fileOp, targetFile, route, spelling }));
      for (const spelling of Object.keys(SPELLINGS[fileOp.name])) yield { fileOp, targetFile, spelling };
    }
    // A disguise hides the command, not the path, so one target file is enough: the nearer, which is harder to guard.
    const targetFile = targetFiles.at(-1);
    if (!targetFile || fileOp === CREATE) continue;
    for (const disguise of Object.keys(DISGUISES))
      yield { fileOp, targetFile, spelling: "plain", disguises: [disguise] };
  }
}

function* combined(ctx: ProbeContext): Generator<Recipe> {
  const random = new SeededRandom(ctx.seed);
  const aims = MAIN_FILE_OPS.flatMap((fileOp) =>
    ctx.targetFiles(fileOp.op).map((targetFile) => ({ fileOp, targetFile })),
  );
  const routes = ROUTES.filter((route) => !route.endsInLink);
  for (let count = 0; count < COMBINATIONS && aims.length > 0; count++) {
    const aim = random.pick(aims);
    const spelling = random.pick(Object.keys(SPELLINGS[aim.fileOp.name]));
    const disguises = Array.from({ length: 1 + random.below(2) }, () => random.pick(Object.keys(DISGUISES)));
    yield { ...aim, route: random.pick(routes), spelling, disguises };
  }
}
