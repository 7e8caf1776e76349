import { setImmediate as letOthersRun, setTimeout as sleep } from "node:timers/promises";
import { batchesBackward, type Cursor, readBatches } from "../../core/audit/read.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import { openQuestions } from "./entries.ts";
import type { ActivityQuery, ActivitySnapshot } from "./shapes.ts";
import { Timeline } from "./timeline.ts";

const PAUSE_MS = 200;
/** The most that the first snapshot waits for older records. */
const FIRST_PAUSE_MS = 25;
/** Questions expire and the chart moves on without any record. */
const LOOK_AGAIN_MS = 2000;

/**
 * Gives a snapshot at once, and another whenever it would differ, until `signal` is aborted. The log is read from its
 * end, a block at a time, so its size delays neither the first snapshot nor other work.
 */
export async function* watchActivity(
  env: Environment,
  query: ActivityQuery,
  signal: AbortSignal,
): AsyncGenerator<ActivitySnapshot> {
  let shown = "";
  while (!signal.aborted) {
    for await (const snapshot of snapshotsOf(stateFolder(env), query, signal)) {
      const text = JSON.stringify(snapshot);
      if (text !== shown) yield snapshot;
      shown = text;
    }
  }
}

/** Ends when its timeline has gone stale. */
async function* snapshotsOf(
  state: string,
  query: ActivityQuery,
  signal: AbortSignal,
): AsyncGenerator<ActivitySnapshot> {
  const timeline = new Timeline(query);
  const ended = new AbortController();
  const follow = AbortSignal.any([signal, ended.signal]);
  const fail = (error: unknown): void => ended.abort(error);
  let [due, isReading] = [0, true];

  async function readOnward(after: Cursor | undefined): Promise<void> {
    for await (const batch of readBatches(state, {}, { after, follow })) {
      timeline.addNewer(batch);
      due = 0;
    }
  }

  async function readBack(): Promise<void> {
    let isFollowing = false;
    for (const batch of batchesBackward(state, {})) {
      const wantsMore = timeline.addOlder(batch);
      if (!isFollowing) readOnward(batch.cursor).catch(fail);
      [isFollowing, due] = [true, 0];
      if (!wantsMore || follow.aborted) break;
      await letOthersRun();
    }
    if (!isFollowing) readOnward(undefined).catch(fail);
    [due, isReading] = [0, false];
  }

  try {
    await Promise.race([readBack().catch(fail), sleep(FIRST_PAUSE_MS)]);
    for (; !follow.aborted && !timeline.isStale; await sleep(PAUSE_MS)) {
      if (performance.now() < due) continue;
      due = performance.now() + LOOK_AGAIN_MS;
      yield { ...timeline.snapshot(openQuestions(state)), isReading };
    }
    ended.signal.throwIfAborted();
  } finally {
    ended.abort();
  }
}
