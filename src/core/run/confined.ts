import type { Pipeline } from "../gate/pipeline.ts";
import { messageOf } from "../model/errors.ts";
import { explainErrors } from "../sandbox/explain.ts";
import { sandboxFailure } from "../sandbox/linux/namespaces.ts";
import { wantsPortOwners } from "../sandbox/linux/port-owners.ts";
import type { View } from "../sandbox/mounts/trees.ts";
import { type Ending, type Run, type RunOutcome, START_UP_MS, type Watch } from "../sandbox/run.ts";
import type { Session } from "../sandbox/session.ts";
import { reportedShell } from "../sandbox/shell-state.ts";
import type { Confinement, Workload } from "../sandbox/workload.ts";
import { SnapshotRun } from "../snapshot/snapshot.ts";
import { newRecordId } from "../state/ids.ts";
import { Differences } from "./differences.ts";
import { skippedHooks } from "./hold-hooks.ts";
import { SupervisedRun } from "./supervised.ts";

/** The statuses after SIGHUP, SIGINT, SIGQUIT, SIGKILL and SIGTERM, by which a host or a person ends a command. */
const INTERRUPTED = [129, 130, 131, 137, 143];
const ENDED =
  "The processes that it left running were ended. To keep them, start the command with `&` or in the background.";

export interface ConfinedRun extends Run {
  readonly view: View;
  readonly differences: Differences;
  readonly watch: SupervisedRun | SnapshotRun;
  /** For a server: what the sandbox did to one request. `errors` is the text of an answer that failed. */
  explainRequest(current: Pipeline, errors: string | undefined): Promise<string[]>;
}

export interface ConfinedOptions {
  /** Set if the whole command is one call, which a server is not. `canAsk`: the guard's `confirm` can answer. */
  readonly call?: { readonly canAsk: boolean };
  readonly keepsShell?: boolean;
}

/** Plans the mounts, starts the supervisor or snapshot, and prepares the sandbox. */
export async function startConfined(
  workload: Workload,
  pipeline: Pipeline,
  session: Session,
  { call, keepsShell }: ConfinedOptions,
): Promise<ConfinedRun> {
  const { permit, plan, cwd } = workload;
  let watching: Watch | undefined;
  let startUp: NodeJS.Timeout | undefined;
  let begun: Promise<void> | undefined;
  const fail = async (error: unknown): Promise<never> => {
    await watching?.close();
    permit.recordOutcome({ error: messageOf(error) });
    throw error;
  };

  const prepare = async (): Promise<[View, ConfinedRun["watch"], Differences, Confinement]> => {
    const view = await session.folders.masker.viewOf(
      workload,
      sandbox.planMounts(workload),
      supervisor?.sockets ?? new Set(),
    );
    const differences = new Differences(workload, view, session);
    const watch = await (supervisor
      ? SupervisedRun.start(workload, view, pipeline, session, differences)
      : SnapshotRun.start(workload, view, pipeline, session));
    watching = watch;
    if (call && watch instanceof SupervisedRun) {
      // Commands that run outside the sandbox already use the call's own id for their undo record.
      const undoId = plan.outside.length > 0 ? newRecordId() : permit.id;
      begun = watch.begin({ pipeline, callId: permit.id, summary: workload.summary, grants: [], ...call }, undoId);
      begun.catch(() => {});
      if (plan.lingers) startUp = setTimeout(() => void watch.endCall(), START_UP_MS).unref();
    }
    return [view, watch, differences, await sandbox.confine(workload, view, watch)];
  };
  // The supervisor and the sandbox each start a process, so they are started in parallel.
  const supervisor = plan.mode === "supervised" ? session.supervisor() : undefined;
  const sandbox = await session.sandbox(pipeline.env).catch(fail);
  const [view, watch, differences, confinement] = await prepare().catch(fail);
  const failConfined = (error: unknown): Promise<never> => fail(error).finally(confinement.release);
  await Promise.all([watching?.supervision?.ready, begun]).catch((error) =>
    confinement.stopJobs().then(() => failConfined(error)),
  );

  const end = async (hasReturned: boolean): ReturnType<Watch["settle"]> => {
    clearTimeout(startUp);
    // Without a supervisor, only the mounts of a command that is known to linger are safe for a job.
    const mayLinger = hasReturned && (plan.lingers || (plan.hasUnreadCode && supervisor !== undefined));
    const { notes, gone, wereEnded } = await confinement.end(mayLinger).catch(failConfined);
    const ended = wereEnded && hasReturned ? [ENDED] : [];
    let settled: Awaited<ReturnType<Watch["settle"]>>;
    try {
      settled = await watch.settle(gone !== undefined);
      // After a rollback, the call's background jobs would run on in a tree that has changed under them.
      if (gone && settled.exitCode !== undefined) await confinement.stopJobs();
    } finally {
      const closed = Promise.resolve(gone).then(() => watch.close());
      session.track(closed.finally(confinement.release));
    }
    return {
      ...settled,
      hasJobs: gone !== undefined && settled.exitCode === undefined,
      notes: [...notes, ...ended, ...settled.notes],
    };
  };

  const explain = async (current: Pipeline, hasFailed: boolean, errors: string): Promise<string[]> => {
    const { wants, notes } = explainErrors(errors, workload, view);
    for (const want of wants) differences.add(want);
    return [...(await differences.tell(current, hasFailed, errors)), ...notes];
  };
  const explainRequest: ConfinedRun["explainRequest"] = async (current, errors) => [
    ...confinement.takeRefusals(),
    ...(await explain(current, errors !== undefined, errors ?? "")),
  ];

  const finish = async ({ status, failure, errors = "", stopped }: Ending): Promise<RunOutcome> => {
    const shell = keepsShell ? reportedShell(confinement.folder, { cwd, env: workload.variables }) : undefined;
    const owners = wantsPortOwners(workload.text, errors) ? (confinement.portOwners?.() ?? []) : [];
    // Before this command's own set-up is held, which has a note of its own.
    const skipped = plan.git.runsHooks && status === 0 ? skippedHooks(pipeline) : [];
    const {
      notes,
      held,
      hasJobs,
      exitCode = status,
    } = await end(!stopped && (plan.lingers || !INTERRUPTED.includes(status)));
    if (failure) await fail(sandboxFailure(errors.trim().split("\n").at(-1) ?? ""));
    const explained = await explain(pipeline, status !== 0 && !stopped, errors);
    permit.recordOutcome({ exitCode: status, stopped, held: held?.id });
    differences.tellLater(pipeline);
    return {
      exitCode,
      notes: [...session.takeNews(), ...explained, ...owners, ...skipped, ...notes],
      held,
      hasJobs,
      shell,
    };
  };
  const abandon = async (): Promise<void> => {
    // Nobody saw the command exit. If it ran on, its changes would cross with the call's rollback.
    await confinement.stopJobs();
    const { held } = await end(false);
    permit.recordOutcome({ stopped: "abandoned", held: held?.id });
  };
  const { launch, startSpare } = confinement;
  return { launch, startSpare, view, watch, differences, explainRequest, finish, abandon };
}
