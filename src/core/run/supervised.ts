import { join } from "node:path";
import type { Pipeline } from "../gate/pipeline.ts";
import { callOf } from "../held/approve.ts";
import type { Effect } from "../model/effect.ts";
import { AmbitDenied, messageOf } from "../model/errors.ts";
import { HELD, REFUSED } from "../model/exit-status.ts";
import type { Grant } from "../model/gate.ts";
import { reachableEntry } from "../os/entries.ts";
import { HOST_DISK } from "../os/host-disk.ts";
import type { View } from "../sandbox/mounts/trees.ts";
import type { Watch } from "../sandbox/run.ts";
import type { Session } from "../sandbox/session.ts";
import type { Workload } from "../sandbox/workload.ts";
import { newRecordId } from "../state/ids.ts";
import { SESSIONS } from "../state/layout.ts";
import type { Supervision } from "../supervisor/client.ts";
import type { Report } from "../supervisor/protocol.ts";
import { recordOf } from "../undo/history.ts";
import { JournalWriter } from "../undo/journal.ts";
import { type Stamp, stampOf } from "../undo/kept.ts";
import type { Differences } from "./differences.ts";
import { noteOnDotenv } from "./dotenv-notes.ts";
import { holdHookSetup } from "./hold-hooks.ts";
import { type Held, recordChanges, type SettledCall, settle } from "./settle.ts";

const MOST_NOTES = 8;

/** A call of a command: the command itself, or one request to a server. */
export interface CallOfCommand extends SettledCall {
  readonly grants: readonly Grant[];
}

/** The session's side of a supervised command. It puts the supervisor's questions and reports to the pipeline. */
export class SupervisedRun implements Watch {
  readonly #workload: Workload;
  readonly #session: Session;
  readonly #notes = new Set<string>();
  readonly #held: NonNullable<Held>[] = [];
  /** The current call, or else the last one, with the id of its undo record. */
  #call: CallOfCommand & { readonly undoId?: string };
  #isInCall = false;
  #turn: Promise<unknown> = Promise.resolve();
  #supervision: Supervision | undefined;

  private constructor(workload: Workload, pipeline: Pipeline, session: Session) {
    this.#workload = workload;
    this.#session = session;
    this.#call = { pipeline, callId: workload.permit.id, summary: workload.summary, canAsk: false, grants: [] };
  }

  /** Until `begin`, the command is treated as a background job. */
  static async start(
    workload: Workload,
    view: View,
    pipeline: Pipeline,
    session: Session,
    differences: Differences,
  ): Promise<SupervisedRun> {
    const run = new SupervisedRun(workload, pipeline, session);
    const { plan, permit, summary } = workload;
    const { policy, env, stateFolder, agent } = pipeline;
    const rootsOf = (isWritable: boolean): string[] =>
      view.trees.flatMap(({ root, writable }) => (writable === isWritable ? root : []));
    const order = {
      ...{ env: { HOME: policy.home, TMPDIR: env.TMPDIR, PATH: env.PATH }, stateFolder },
      createdFile: pipeline.created.share(join(stateFolder, SESSIONS.path, "created", `guard-${newRecordId()}`)),
      trees: { readable: rootsOf(false), writable: rootsOf(true) },
      reading: view.reading.data,
      byName: view.byName.map(({ path }) => path),
      agentFolders: workload.agentHome?.folders.map(({ at }) => at),
      stores: view.home.stores.map(({ path }) => path),
      withheld: differences.withheld.filter((name) => !session.told.has(`variable${name}`)),
      reads: plan.lingers || plan.hasUnreadCode ? "all" : view.maskedFiles.length > 0 ? "masked" : "none",
      maskedFiles: view.maskedFiles,
      scrubbedFiles: view.home.settings.map(({ path }) => HOST_DISK.realPath(path)),
      trackedSecrets: view.trackedSecrets,
      linkedSecrets: view.linkedSecrets,
      showsDotenv: view.showsDotenv,
      replaced: plan.replaced,
      input: typeof workload.input === "number" ? workload.input : undefined,
      removesRefs: plan.git.removesRefs,
      label: { id: permit.id, agent, session: pipeline.session, summary },
      grants: permit.grants,
      jobGrants: run.#forJob(permit.grants),
    } as const;
    run.#supervision = await session.supervisor().supervise(policy, order, {
      ask: (effects) => run.#ask(effects),
      note: (text) => run.#note(text),
      opened(file) {
        const note = noteOnDotenv(file, run.#call.pipeline, session, run.#call.callId, workload);
        if (note) run.#note(note);
      },
      want: (want) => differences.add(want),
      report: (report) => session.track(recordChanges(report, run.#call)),
    });
    return run;
  }

  get supervision(): Supervision {
    return this.#supervision as Supervision;
  }

  /** `undoId` must be no other undo record's. */
  begin(call: CallOfCommand, undoId: string): Promise<void> {
    return this.#inTurn(() => this.#begin(call, undoId));
  }

  checkpoint(): Promise<boolean> {
    return this.#inTurn(async () => {
      const wasInCall = this.#isInCall;
      const grants = await this.#endCall();
      if (wasInCall && this.#held.length === 0) await this.#begin({ ...this.#call, grants }, newRecordId());
      return this.#held.length === 0;
    });
  }

  /** Ends the call while the command runs on, from now on as a background job. */
  endCall(): Promise<unknown> {
    return this.#inTurn(() => this.#endCall());
  }

  async settle(): ReturnType<Watch["settle"]> {
    await this.endCall();
    // Later notes are about a background job, and reach the agent with the session's next command.
    this.#note = (text) => this.#session.tell(text);
    return this.takeOutcome();
  }

  /** Returns and clears the outcome gathered since this was last called. */
  takeOutcome(): Awaited<ReturnType<Watch["settle"]>> {
    const [held, notes] = [this.#held.splice(0), [...this.#notes]];
    this.#notes.clear();
    const { id } = held[0] ?? {};
    const outcome = { notes: [...notes, ...held.map(({ message }) => message)] };
    return held.length === 0
      ? outcome
      : id
        ? { ...outcome, held: { id }, exitCode: HELD }
        : { ...outcome, exitCode: REFUSED };
  }

  close(): Promise<void> {
    return this.supervision.forget().catch(() => {});
  }

  #note = (text: string): unknown => this.#notes.size < MOST_NOTES && this.#notes.add(text);

  async #begin(call: CallOfCommand, undoId: string): Promise<void> {
    const { pipeline, summary, grants } = call;
    if (!this.#isInCall) this.#call = { ...call, undoId };
    this.#isInCall = true;
    await this.supervision.begin({ id: undoId, agent: pipeline.agent, session: pipeline.session, summary }, grants);
  }

  /** Returns the grants approved during the call. */
  async #endCall(): Promise<readonly Grant[]> {
    if (!this.#isInCall) return [];
    this.#isInCall = false;
    const report = await this.supervision.settle().catch(() => this.#reportFromLog());
    try {
      if (report.lacksFinalState && report.undoId) {
        const past = recordOf(this.#call.pipeline.stateFolder, report.undoId);
        this.#logFinalState(report.undoId, past?.call.changes ?? []);
      }
      const setup = report.deferred.filter(({ isHookSetup }) => isHookSetup);
      const held = await settle(
        { ...report, deferred: report.deferred.filter((each) => !each.isHookSetup) },
        this.#call,
      );
      if (setup.length > 0) this.#notes.add(await holdHookSetup(setup, this.#call));
      if (held) this.#held.push(held);
    } catch (error) {
      this.#held.push({
        id: undefined,
        message: `The command's changes could not be judged, and some may stand: ${messageOf(error)}. \`ambit undo\` restores what they replaced.`,
      });
    }
    return report.grants;
  }

  /** For when the supervisor could not: by stale states, the call's own files would pass for somebody else's work. */
  #logFinalState(undoId: string, changes: readonly { readonly path: string }[]): void {
    const { pipeline } = this.#call;
    const journal = new JournalWriter(pipeline.undo.folder, 0);
    const stampAt = (path: string): Stamp | null => {
      const stats = reachableEntry(path);
      return stats ? stampOf(stats) : null;
    };
    pipeline.undo.append(journal, { of: undoId, left: changes.map(({ path }) => [path, stampAt(path)]) });
    journal.close();
  }

  /** For when the supervisor has died. It logged each old version before the change, so the log lists the changes. */
  #reportFromLog(): Report {
    const { pipeline, undoId = "", grants } = this.#call;
    const changes = recordOf(pipeline.stateFolder, undoId)?.call.changes ?? [];
    const destroyed = changes.filter(({ before }) => before.length > 0).map(({ path }) => path);
    this.#logFinalState(undoId, changes);
    return {
      undoId,
      changed: destroyed,
      count: destroyed.length,
      provisional: destroyed.map((path) => ({ path, byGit: false })),
      deferred: [],
      grants: [...this.#workload.permit.grants, ...grants],
    };
  }

  async #ask(effects: readonly Effect[]): Promise<readonly Grant[]> {
    const { pipeline, callId, grants } = this.#call;
    const call = callOf(effects[0]?.target ?? "", effects);
    const given = [...this.#workload.permit.grants, ...grants];
    try {
      const options = {
        ask: this.#workload.admitting.ask,
        grants: this.#isInCall ? given : this.#forJob(given),
        details: { call: callId },
      };
      return (await pipeline.admit(call, { ...options, resolved: true, keep: false })).grants;
    } catch (error) {
      if (!(error instanceof AmbitDenied)) throw error;
      this.#note(error.message);
      return [];
    }
  }

  /** A daemon that the command's words did not show must not delete what a person later puts in the same place. */
  #forJob(grants: readonly Grant[]): readonly Grant[] {
    return this.#workload.plan.lingers ? grants : grants.filter(({ op, isFinal }) => op !== "delete" && !isFinal);
  }

  #inTurn<T>(step: () => Promise<T>): Promise<T> {
    const turn = this.#turn.then(step);
    this.#turn = turn.catch(() => {});
    return turn;
  }
}
