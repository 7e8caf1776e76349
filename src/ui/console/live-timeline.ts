import { setImmediate as letOthersRun, setTimeout as sleep } from "node:timers/promises";
import { batchesBackward, type Cursor, readBatches } from "../../core/audit/read.ts";
import type { Snapshot, TimelineQuery } from "./protocol.ts";
import { Timeline } from "./timeline.ts";

const PAUSE_MS = 200;
/** The most that the first snapshot waits for older records. */
const FIRST_PAUSE_MS = 25;

/**
 * Gives a snapshot at once, and another whenever there is more to show, until `signal` is aborted. The log is read
 * from its end, a block at a time, so its size delays neither the first snapshot nor another request.
 */
export async function* liveTimeline(
  stateFolder: string,
  query: TimelineQuery,
  signal: AbortSignal,
): AsyncGenerator<Snapshot> {
  const timeline = new Timeline(query);
  const ended = new AbortController();
  const follow = AbortSignal.any([signal, ended.signal]);
  let [hasChanged, isReading] = [true, true];

  async function readOnward(after: Cursor | undefined): Promise<void> {
    for await (const batch of readBatches(stateFolder, {}, { after, follow })) {
      timeline.addNewer(batch);
      hasChanged = true;
    }
  }

  async function readBack(): Promise<void> {
    let isFollowing = false;
    for (const batch of batchesBackward(stateFolder, {})) {
      if (!isFollowing) readOnward(batch.cursor).catch(fail);
      isFollowing = true;
      hasChanged = true;
      if (!timeline.addOlder(batch) || follow.aborted) break;
      await letOthersRun();
    }
    if (!isFollowing) readOnward(undefined).catch(fail);
    [hasChanged, isReading] = [true, false];
  }

  function fail(error: unknown): void {
    ended.abort(error);
  }

  try {
    await Promise.race([readBack().catch(fail), sleep(FIRST_PAUSE_MS)]);
    for (let shownStart = timeline.chartStart; !follow.aborted; await sleep(PAUSE_MS)) {
      if (!hasChanged && shownStart === timeline.chartStart) continue;
      [hasChanged, shownStart] = [false, timeline.chartStart];
      yield timeline.snapshot(isReading);
    }
    ended.signal.throwIfAborted();
  } finally {
    ended.abort();
  }
}
