import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openPipeline, type Pipeline } from "../../src/guard/pipeline.ts";
import { settleStage } from "../../src/stage/settle.ts";
import { openStage } from "../../src/stage/stage.ts";
import { median, type Row, race } from "../measure.ts";

const FILES_PER_FOLDER = 20;

function fill(folder: string, files: number): void {
  for (let index = 0; index < files; index++) {
    const parent = join(folder, `package-${Math.floor(index / FILES_PER_FOLDER)}`);
    if (index % FILES_PER_FOLDER === 0) mkdirSync(parent, { recursive: true });
    writeFileSync(join(parent, `${index}.js`), `export default ${index};`);
  }
}

/** Microseconds to make some changes in an upper layer, and to judge, keep and apply them. */
async function stageOnce(pipeline: Pipeline, change: (upper: string) => void): Promise<[number, number]> {
  const { project } = pipeline.policy;
  const stage = await openStage(pipeline.stateFolder, { project, roots: [project] });
  const start = performance.now();
  for (const { upper } of stage.layers) change(upper);
  const made = performance.now();
  const permit = { id: stage.id, paths: [], grants: [] };
  const settlement = await settleStage(stage, { pipeline, permit, summary: "bench", canAsk: false });
  if (settlement.held) throw new Error(settlement.message);
  return [(made - start) * 1000, (performance.now() - made) * 1000];
}

export default async function* (): AsyncGenerator<Row> {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "ambit-bench-")));
  const open = (name: string, files: number): Promise<Pipeline> => {
    fill(join(home, name), files);
    const env = { HOME: home, AMBIT_HOME: join(home, "state"), PATH: process.env.PATH };
    return openPipeline({ policy: { version: 1, extends: ["coding"] }, cwd: join(home, name), env });
  };
  try {
    const [small, large] = [await open("small", 1000), await open("large", 100_000)];
    const editOne = (pipeline: Pipeline) => (turn: number) =>
      stageOnce(pipeline, (upper) => writeFileSync(join(upper, "edited.js"), String(turn)));
    const [ours = 0, theirs = 0] = await race([editOne(large), editOne(small)], { rounds: 100 });
    yield { work: "Apply one edit among 100,000 files", beside: "among 1,000", ours, theirs, target: 1 / 1.5 };

    for (const files of [3000, 30_000]) {
      const times: [number, number][] = [];
      for (const name of ["a", "b", "c"]) {
        times.push(await stageOnce(small, (upper) => fill(join(upper, `${name}${files}`, "node_modules"), files)));
      }
      const [writing, applying] = [median(times.map(([time]) => time)), median(times.map(([, time]) => time))];
      yield { work: `Apply an install of ${files} files`, beside: "writing them", ours: applying, theirs: writing };
    }
    await Promise.all([small.close(), large.close()]);
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
