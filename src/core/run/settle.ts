import { dirname } from "node:path";
import type { Pipeline } from "../gate/pipeline.ts";
import { locateInGit } from "../git/folder.ts";
import { callOf, effectsOf, optionsFor, redoHeld } from "../held/approve.ts";
import { heldMessage, noRoomMessage } from "../held/messages.ts";
import { HELD_FOR_MS, type HeldCall, storeHeld } from "../held/store.ts";
import type { Effect } from "../model/effect.ts";
import { AmbitDenied, AmbitError } from "../model/errors.ts";
import { some } from "../model/text.ts";
import { reachableEntry } from "../os/entries.ts";
import { fileIdentity } from "../os/identity.ts";
import { filesOpenHere } from "../os/open-files.ts";
import { newRecordId } from "../state/ids.ts";
import type { Deferred, Report } from "../supervisor/protocol.ts";
import { type PastCall, recordOf } from "../undo/history.ts";
import { type KeptChange, withChanges } from "../undo/kept.ts";
import { withProjectLock } from "../undo/lock.ts";
import { Losses } from "./losses.ts";
import { takeBack } from "./take-back.ts";

/** An audit record lists at most this many of a call's changes. The undo record has them all. */
const MOST_RECORDED = 1000;

/** The call whose changes are judged. */
export interface SettledCall {
  readonly pipeline: Pipeline;
  readonly callId: string;
  readonly summary: string;
  /** Whether the guard has a `confirm` that can answer now. Otherwise a question holds the call. */
  readonly canAsk: boolean;
}

/** Set if the call was taken back. Without an id, there was no room to hold its changes. */
export type Held = { readonly id: string | undefined; readonly message: string } | undefined;

/** Records a call's changes. If they include a loss that needs approval, the whole call is first rolled back. */
export async function settle(report: Report, call: SettledCall): Promise<Held> {
  const { pipeline } = call;
  const record = report.undoId === undefined ? undefined : recordOf(pipeline.stateFolder, report.undoId);
  const past = record && withoutOwnOpenFiles(record);
  const questioned = past ? new Losses(past.call, report, pipeline).find() : new Map<string, Effect>();
  for (const change of report.deferred) questioned.set(change.path, effectOfDeferred(change, pipeline));
  if (!past || questioned.size === 0) return void (await recordChanges(report, call));

  const [id, time] = [newRecordId(), Date.now()];
  const { stateFolder, agent, session, cwd, origin, policy } = pipeline;
  const { changes, left } = await withProjectLock(stateFolder, policy.project, () =>
    takeBack(past, id, questioned, report.deferred, pipeline),
  );
  // Judged on the tree as it was, so that the question can say what is at stake.
  const question = callOf(
    policy.project,
    changes
      ? effectsOf(changes)
      : [...questioned].flatMap(([path, effect]) => (questioned.has(dirname(path)) ? [] : effect)),
  );
  const options = optionsFor({ ...call, id, grants: report.grants });
  const { effects, reason } = pipeline.check(question, options);
  const waiting = {
    id,
    time,
    expires: time + HELD_FOR_MS,
    agent,
    session,
    project: policy.project,
    cwd,
    reason,
    effects: effects.filter(({ verdict }) => verdict !== "allow"),
  };
  const held: HeldCall = {
    ...waiting,
    callId: call.callId,
    summary: call.summary,
    grants: report.grants,
    origin,
    changes: changes ?? [],
  };
  if (changes) storeHeld(stateFolder, held);

  // Approving a change to a protected file needs the diff, which `confirm` cannot show.
  const canAsk = call.canAsk && changes && report.deferred.length === 0;
  const pending = changes
    ? { pending: `The changes are held until the user runs \`ambit approve ${id}\`.`, approvalId: id }
    : { pending: "There was no room to hold the changes." };
  try {
    await pipeline.admit(question, canAsk ? options : { ...options, ask: () => pending });
    if (changes) return void (await redoHeld(held, pipeline));
  } catch (error) {
    if (!(error instanceof AmbitError)) throw error;
  }
  const exceptions =
    left.length > 0
      ? `\nSomebody else has changed ${some(left)} or has it open, so that was left as it is. Any old version is in undo, under ${past.call.id}.`
      : "";
  return changes
    ? { id, message: heldMessage(held) + exceptions }
    : { id: undefined, message: noRoomMessage(held) + exceptions };
}

/** The changes have been made, so a refusal here, as of a frozen agent, is only recorded. */
export async function recordChanges(
  { changed, count, grants }: Report,
  call: Omit<SettledCall, "canAsk">,
): Promise<void> {
  const { policy } = call.pipeline;
  const options = optionsFor({ ...call, grants });
  const entries = changed.slice(0, MOST_RECORDED).map((target) => ({ target, stats: reachableEntry(target) }));
  const gone = entries.flatMap(({ target, stats }): Effect | [] => (stats ? [] : { op: "delete", target }));
  // A rule on the path is not all that allows a delete: so does a yes, or what kind of file it was.
  const decided = gone.length > 0 ? call.pipeline.check(callOf(policy.project, gone), options).effects : [];
  const deleted = new Set(decided.flatMap(({ verdict, target }) => (verdict === "allow" ? target : [])));
  const effects = entries.flatMap(({ target, stats }): Effect | [] => {
    if (deleted.has(target)) return { op: "delete", target };
    const folder = stats?.isDirectory();
    // Any other change that a person approved, or that was cleared by its content, has its own record.
    return policy.path("write", target, folder).verdict === "allow"
      ? { op: "write", target, onLink: true, folder }
      : [];
  });
  if (effects.length === 0) return;
  const details = { ...options.details, changes: count };
  await call.pipeline
    .admit(callOf(policy.project, effects), { ...options, details, ask: () => false })
    .catch((error) => {
      if (!(error instanceof AmbitDenied)) throw error;
    });
}

/** Reading a file would drop this process's POSIX locks on it, such as those of an application's SQLite. */
function withoutOwnOpenFiles(past: PastCall): PastCall {
  const open = filesOpenHere();
  const isFree = ({ path }: KeptChange): boolean => {
    const stats = open.size > 0 && reachableEntry(path);
    return !stats || !open.has(fileIdentity(stats));
  };
  return { ...past, call: withChanges(past.call, isFree) };
}

/** An agent cannot change its bounds or a secret, but a person can let it switch to a branch on which they differ. */
function effectOfDeferred({ path, effect }: Deferred, { policy }: Pipeline): Effect {
  const { verdict, rule } = policy.path("write", path, false);
  const isSecret = policy.path("read", path, false).verdict !== "allow";
  if (locateInGit(path) || path.endsWith("/.git") || verdict !== "deny" || !(rule?.match === "settings" || isSecret))
    return effect;
  const why = isSecret
    ? "Git would change a file that the agent may not read."
    : "Git would change settings that bound agents. A changed policy also needs `ambit trust`.";
  return { op: "unknown", target: path, why, alwaysAsk: true };
}
