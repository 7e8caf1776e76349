import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { AuditLog } from "../../src/core/audit/log.ts";
import { trustPolicy } from "../../src/core/config/trust.ts";
import { openPipeline } from "../../src/core/gate/pipeline.ts";
import { AMBIT_SCRIPT } from "../../src/core/os/places.ts";
import { Commands } from "../../src/core/run/commands.ts";
import { newRecordId } from "../../src/core/state/ids.ts";
import type { ActivitySnapshot as Snapshot } from "../../src/ui/review/shapes.ts";
import { launch, SCREENS } from "../../test/support/browsers.ts";
import { makeWorld } from "../../test/support/world.ts";
import { median, type Row, race } from "../measure.ts";

const SPAN_MS = 20 * 3_600_000;
const CHANGED_FILES = 5000;
/** At 120 pixels each, a fast fling, these go through the whole list. */
const FRAMES = 1700;
const SECOND = 1e6;

/** All records lie within the chart's period, which is the most work for it. */
function fill(state: string, count: number): void {
  const log = new AuditLog(state);
  const start = Date.now() - SPAN_MS;
  for (let turn = 0; turn < count; turn++) {
    const time = new Date(start + (turn * SPAN_MS) / count).toISOString();
    const call = { agent: `build-${turn % 8}`, op: "write", target: `/home/user/project/src/file-${turn}.ts` } as const;
    const ruling = { rule: "allow.write . (ambit.yaml:4)", verdict: "allow", result: "allowed" } as const;
    log.append({
      id: newRecordId(),
      time,
      session: `earlier-${Math.floor(turn / 2000)}`,
      ...call,
      ...ruling,
      details: { project: "/home/user/project" },
    });
  }
  log.close();
}

/** Runs a console for as long as `work` takes with its link. */
async function withConsole<T>(env: NodeJS.ProcessEnv, work: (link: string) => Promise<T>): Promise<T> {
  const child = spawn(process.execPath, [AMBIT_SCRIPT, "console", "--json"], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  try {
    return await work(JSON.parse(String(await once(child.stdout, "data"))).url);
  } finally {
    child.kill();
    await once(child, "exit");
  }
}

/** Starts the console and asks for the timeline, until a snapshot `isEnough`. */
function openTimeline(state: string, isEnough: (snapshot: Snapshot) => boolean): Promise<void> {
  return withConsole({ HOME: state, AMBIT_HOME: state }, async (link) => {
    const { origin, hash } = new URL(link);
    const post = (name: string, secret: string, input: object): Promise<Response> =>
      fetch(`${origin}/api/${name}`, {
        method: "POST",
        headers: { origin, authorization: `Bearer ${secret}` },
        body: JSON.stringify(input),
      });
    const { token } = (await (await post("enter", hash.replace("#ticket=", ""), {})).json()) as { token: string };
    const { body } = await post("timeline", token, { chart: { bars: 48, minutes: 30 }, rows: 100 });
    const input = Readable.from(body ?? []);
    for await (const line of createInterface({ input })) {
      if (!isEnough(JSON.parse(line))) continue;
      input.on("error", () => {}).destroy();
      return;
    }
    throw new Error("The timeline ended early.");
  });
}

/** One real command changes every file, under the sandbox. */
async function changeAllFiles(world): Promise<void> {
  await trustPolicy(world.policy, world.env);
  const pipeline = await openPipeline({ cwd: world.project, env: world.env, agent: "renamer", session: "large" });
  const commands = new Commands(pipeline);
  const { exitCode, stderr } = await commands.shell("sed -i s/old/new/ src/*/*.js", { timeout: 600_000 });
  await commands.close();
  await pipeline.close();
  if (exitCode !== 0) throw new Error(stderr);
}

/** In the page: the microseconds from a click on the session until its first rows have been painted. */
const OPEN_SESSION = `new Promise((done) => {
  const start = performance.now();
  document.querySelector("a.session[href*=large]").click();
  const look = () =>
    document.querySelector(".long li") ? setTimeout(() => done((performance.now() - start) * 1000)) : requestAnimationFrame(look);
  requestAnimationFrame(look);
})`;

/** In the page: the microseconds of each frame, while it scrolls by so many pixels a frame. */
const framesOf = (pixels: number): string => `(async () => {
  const times = [];
  for (let last = await new Promise(requestAnimationFrame); times.length < ${FRAMES}; scrollBy(0, ${pixels})) {
    const now = await new Promise(requestAnimationFrame);
    times.push((now - last) * 1000);
    last = now;
  }
  return times;
})()`;

async function* inBrowser(world): AsyncGenerator<Row> {
  const browser = await launch("chromium");
  try {
    const page = await browser.newPage({ viewport: SCREENS.desktop });
    const slow = async (pixels: number): Promise<number> =>
      (await page.evaluate<number[]>(framesOf(pixels))).sort((a, b) => a - b)[FRAMES * 0.95] ?? Number.NaN;
    async function open(link: string): Promise<number> {
      await page.goto(link);
      await page.getByText(`${CHANGED_FILES.toLocaleString("en")} changes`).waitFor({ timeout: 120_000 });
      return page.evaluate<number>(OPEN_SESSION);
    }
    // Each is the first opening in a new console. In the very first, the log is still being indexed.
    const times: number[] = [];
    for (let round = 0; round < 6; round++) times.push(await withConsole(world.env, open));
    const [unindexed = 0, ...later] = times;
    const goal = { beside: "the goal, one second", theirs: SECOND, target: 1 };
    yield { work: "console: open a session of 5,000 changed files", ours: median(later), ...goal };
    yield { work: "console: the same, while the log is first indexed", ours: unindexed, ...goal };
    yield await withConsole(world.env, async (link) => {
      await open(link);
      const [theirs, ours] = [await slow(0), await slow(120)];
      const work = "console: a frame, scrolling all 5,000 (95th centile)";
      return { work, beside: "the page at rest", ours, theirs, target: 0.9 };
    });
  } finally {
    await browser.close();
  }
}

export default async function* measure(): AsyncGenerator<Row> {
  const files = Array.from({ length: CHANGED_FILES }, (_, index) => [
    `src/${index % 50}/${index}.js`,
    `old(${index});\n`,
  ]);
  const world = makeWorld({ policy: { extends: ["coding"] }, files: Object.fromEntries(files) });
  const [small, large] = [join(world.root, "small"), world.state];
  const both = (isEnough: (snapshot: Snapshot) => boolean, rounds: number): Promise<number[]> =>
    race([() => openTimeline(large, isEnough), () => openTimeline(small, isEnough)], { rounds, warmUp: 1 });
  try {
    fill(small, 100_000);
    fill(large, 1_000_000);
    const [first = 0, firstOfTenth = 0] = await both(({ rows }) => rows.length === 100, 7);
    yield {
      work: "console: from its start to the first page, a million records",
      beside: "a tenth of the log",
      ours: first,
      theirs: firstOfTenth,
      target: 0.8,
    };
    const [whole = 0, wholeOfTenth = 0] = await both(({ isReading }) => !isReading, 3);
    yield {
      work: "console: the whole chart, a million records in its period",
      beside: "10 × a tenth of the log",
      ours: whole,
      theirs: wholeOfTenth * 10,
      target: 0.8,
    };
    await changeAllFiles(world);
    yield* inBrowser(world);
  } finally {
    await world.remove();
  }
}
