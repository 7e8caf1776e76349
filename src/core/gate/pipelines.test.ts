import { expect, onTestFinished, test, vi } from "vitest";
import { Pipelines } from "./pipelines.ts";

function setUp(lifeMs = undefined) {
  const opened = [];
  const pipelines = new Pipelines(async (request) => {
    if (request === "broken") throw new Error("broken policy");
    const pipeline = { closes: 0, isStale: false, mask() {}, close: async () => pipeline.closes++ };
    opened.push(Object.assign(pipeline, { policy: { isCurrent: () => !pipeline.isStale } }));
    return pipeline;
  }, lifeMs);
  return { pipelines, opened, closes: () => opened.map(({ closes }) => closes) };
}

test("calls at once share one pipeline, and another request gets its own", async () => {
  const { pipelines, opened } = setUp();
  const used = await Promise.all([..."aab"].map((request) => pipelines.use(request, (each) => opened.indexOf(each))));
  expect(used).toEqual([0, 0, 1]);
});

test("a pipeline whose policy has changed is closed by its last user", async () => {
  const { pipelines, closes } = setUp();
  await pipelines.use("a", async (first) => {
    first.isStale = true;
    await pipelines.use("a", () => {});
    expect(closes()).toEqual([0, 0]);
  });
  expect(closes()).toEqual([1, 0]);
});

test("one that is held stays open to the end, and each is closed once", async () => {
  const { pipelines, closes } = setUp(0);
  await pipelines.hold("a");
  await pipelines.use("a", () => {});
  await pipelines.use("a", async () => {
    expect(closes()).toEqual([0, 1, 0]);
    await pipelines.close();
  });
  expect(closes()).toEqual([1, 1, 1]);
});

test("a request that comes again finds a fresh pipeline waiting, until it has stayed away for long", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const { pipelines, opened, closes } = setUp(30_000);
  for (const request of ["once", "again", "again"]) await pipelines.use(request, () => {});
  await vi.advanceTimersByTimeAsync(40_000);
  expect(closes()).toEqual([0, 1, 0]);
  expect(await pipelines.use("again", (each) => opened.indexOf(each))).toBe(2);
  await vi.advanceTimersByTimeAsync(11 * 60_000);
  expect(vi.getTimerCount()).toBe(0);
  expect(closes().filter((count) => count === 0)).toHaveLength(2);
});

test("the oldest makes room", async () => {
  const { pipelines, closes } = setUp();
  for (let request = 0; request < 33; request++) await pipelines.use(request, () => {});
  expect(closes()).toEqual([1, ...Array(32).fill(0)]);
});

test("a failure to open reaches each caller", async () => {
  const { pipelines } = setUp();
  const results = await Promise.allSettled([pipelines.hold("broken"), pipelines.hold("broken")]);
  expect(results.map(({ reason }) => reason.message)).toEqual(["broken policy", "broken policy"]);
});
