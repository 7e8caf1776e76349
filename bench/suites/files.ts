// The project lies in the temp folder. To measure on tmpfs, set TMPDIR=/dev/shm.
import { randomBytes } from "node:crypto";
import plain from "node:fs/promises";
import { dirname } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout } from "node:timers/promises";
import { createGuard } from "../../dist/index.js";
import { type Row, race } from "../measure.ts";
import { SOURCES, workingProject } from "../project.ts";

const SIZES = [
  { name: "1 KB", bytes: 1 << 10, rounds: 30, batch: 100 },
  { name: "4 KB", bytes: 4 << 10, rounds: 30, batch: 100 },
  { name: "100 KB", bytes: 100 << 10, rounds: 20, batch: 10 },
  { name: "20 MB", bytes: 20 << 20, rounds: 7, batch: 1 },
];
const BESIDE = { beside: "node:fs/promises", target: 1 / 1.5 };

/** The longest that the event loop stood still during `work`, in milliseconds. */
async function longestStall(work: () => Promise<unknown>): Promise<string> {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  await setTimeout(5);
  await work();
  await setTimeout(5);
  delays.disable();
  return (delays.max / 1e6).toFixed(0);
}

export default async function* files(): AsyncGenerator<Row> {
  const world = await workingProject();
  const guard = await createGuard({ cwd: world.project, env: world.env });
  const folder = world.path(dirname(SOURCES[1] ?? ""));
  try {
    for (const { name, bytes, ...turns } of SIZES) {
      const content = randomBytes(bytes);
      const text = content.toString("hex", 0, bytes / 2);
      /** Differs on every turn, so that undo cannot reuse what it has kept. */
      const version = (turn: number): Buffer => content.fill(`${turn} `, 0, 16);
      const path = (side: number, turn = -1): string => `${folder}/${bytes}-${side}-${turn}`;
      await Promise.all([0, 1].map((side) => plain.writeFile(path(side), content)));
      const works: Record<string, (fs: typeof guard.fs, side: number, turn: number) => Promise<unknown>> = {
        [`readFile, ${name}`]: (fs, side) => fs.readFile(path(side)),
        [`writeFile, new, ${name}`]: (fs, side, turn) => fs.writeFile(path(side, turn), content),
        [`writeFile, new, ${name} of text`]: (fs, side, turn) => fs.writeFile(`${path(side, turn)}.txt`, text),
        [`writeFile, replacing, ${name}`]: (fs, side, turn) => fs.writeFile(path(side), version(turn)),
      };
      for (const [work, step] of Object.entries(works)) {
        const contenders = [guard.fs, plain].map((fs, side) => (turn: number) => step(fs, side, turn));
        // A batch long enough for each side to pay for collecting its own buffers.
        const batch = work.startsWith("read") ? turns.batch * 10 : turns.batch;
        const [ours = 0, theirs = 0] = await race(contenders, { ...turns, batch });
        const note =
          turns.batch > 1 ? undefined : `longest stall ${await longestStall(() => step(guard.fs, 0, -2))} ms`;
        yield { work: `guard.fs.${work}`, ours, theirs, note, ...BESIDE };
      }
    }
  } finally {
    await guard.close();
    await world.remove();
  }
}
