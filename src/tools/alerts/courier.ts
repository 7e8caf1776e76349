import type { Digest } from "../../core/alerts/digest.ts";
import { type Destination, KEEP_MS, Outbox } from "../../core/alerts/outbox.ts";
import { messageOf } from "../../core/model/errors.ts";
import { HttpFailure, isRejection } from "../export/http-failure.ts";

const POLL_MS = 100;
/** A message waits this long at most for the rest of its burst. */
const GATHER_MS = 1000;
/** The pause after a message. It doubles while a storm or an outage lasts. */
const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 60_000;
/** After failing for this long the courier exits, and the next guard or hook starts another. */
const GIVE_UP_MS = 3_600_000;
const FOLD_BYTES = 256 * 1024;

type Deliver = (destination: Destination, digest: Digest) => Promise<void>;

const sleep = (ms: number): Promise<void> => new Promise((resume) => setTimeout(resume, ms));

/** Serves every outbox, each at its own pace. Returns whether all were emptied. */
export async function runCourier(stateFolder: string, deliver: Deliver): Promise<boolean> {
  const busy = new Set<string>();
  /** With the size of its arrivals at the time: a new notice earns it another try. */
  const abandoned = new Map<string, number>();
  do {
    for (const outbox of Outbox.all(stateFolder)) {
      if (busy.has(outbox.name) || abandoned.get(outbox.name) === outbox.arrivedBytes()) continue;
      busy.add(outbox.name);
      abandoned.delete(outbox.name);
      void serve(outbox, deliver)
        .catch(() => abandoned.set(outbox.name, outbox.arrivedBytes()))
        .finally(() => busy.delete(outbox.name));
    }
    await sleep(POLL_MS);
  } while (busy.size > 0);
  return abandoned.size === 0;
}

/** Ends after a pause in which nothing arrived. Throws once the destination has failed for too long. */
async function serve(outbox: Outbox, deliver: Deliver): Promise<void> {
  await gather(outbox);
  await rest(outbox, Math.min((outbox.backlog()?.notBefore ?? 0) - Date.now(), GIVE_UP_MS));
  let lastSuccess = Date.now();
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    const backlog = outbox.update(({ destination, sending, waiting, problem }) =>
      sending && isFresh(sending) ? { destination, sending, waiting, problem } : { destination, sending: waiting },
    );
    if (!backlog?.sending) return;
    let wait = 0;
    try {
      const loss = outbox.loss();
      if (loss?.isGone) outbox.drop(loss);
      else {
        await deliver(backlog.destination, backlog.sending);
        outbox.delivered();
      }
      lastSuccess = Date.now();
      if (backlog.problem) pause = FIRST_PAUSE_MS;
    } catch (error) {
      const problem = messageOf((error as Error).cause ?? error) || "no connection";
      const { status, waitMs } = error instanceof HttpFailure ? error : { status: 0, waitMs: undefined };
      if (status === 410 || isRejection(error)) outbox.drop({ problem, isGone: status === 410, time: Date.now() });
      else {
        wait = waitMs ?? (status === 429 ? LONGEST_PAUSE_MS : 0);
        outbox.update((owed) => ({ ...owed, problem, notBefore: Date.now() + wait }));
        if (Date.now() - lastSuccess > GIVE_UP_MS) throw error;
      }
    }
    await rest(outbox, Math.max(pause, wait));
  }
}

function isFresh({ events: [first] }: Digest): boolean {
  return Date.now() - Date.parse(first?.time ?? "") < KEEP_MS;
}

async function gather(outbox: Outbox): Promise<void> {
  for (let waited = 0, seen = -1; waited < GATHER_MS && outbox.arrivedBytes() !== seen; waited += POLL_MS) {
    seen = outbox.arrivedBytes();
    await sleep(POLL_MS);
  }
}

/** Folds a storm into its digest meanwhile, so that it takes little disk. */
async function rest(outbox: Outbox, ms: number): Promise<void> {
  for (let waited = 0; waited < ms && outbox.hasFolder(); waited += POLL_MS) {
    await sleep(POLL_MS);
    if (outbox.arrivedBytes() > FOLD_BYTES) outbox.update();
  }
}
