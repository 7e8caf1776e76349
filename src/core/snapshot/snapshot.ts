import { dirname } from "node:path";
import { queueAsker } from "../approvals/queue.ts";
import type { Pipeline } from "../gate/pipeline.ts";
import { CommittedContent } from "../git/committed.ts";
import { findRepository } from "../git/finder.ts";
import { messageOf } from "../model/errors.ts";
import type { Permit } from "../model/gate.ts";
import { some } from "../model/text.ts";
import type { View } from "../sandbox/mounts/trees.ts";
import { START_UP_MS, type Watch } from "../sandbox/run.ts";
import type { Session } from "../sandbox/session.ts";
import type { Workload } from "../sandbox/workload.ts";
import { newRecordId } from "../state/ids.ts";
import { TreeSnapshot } from "../undo/snapshot.ts";
import type { Survey } from "../undo/survey.ts";
import { NewProtected } from "./new-protected.ts";

const LOOK_EVERY_MS = 1000;

/** A command that writes unsupervised, after a snapshot. A change may be anyone's, so changes are only reported. */
export class SnapshotRun implements Watch {
  readonly #workload: Workload;
  readonly #view: View;
  readonly #pipeline: Pipeline;
  readonly #session: Session;
  readonly #protected: NewProtected;
  #snapshot: TreeSnapshot | undefined;
  #looking: NodeJS.Timeout | undefined;

  private constructor(workload: Workload, view: View, pipeline: Pipeline, session: Session) {
    this.#workload = workload;
    this.#view = view;
    this.#pipeline = pipeline;
    this.#session = session;
    this.#protected = new NewProtected(workload, view, pipeline);
  }

  /** Rejects with `AmbitDenied` if the trees cannot be snapshotted and nobody approves running without that. */
  static async start(workload: Workload, view: View, pipeline: Pipeline, session: Session): Promise<SnapshotRun> {
    const run = new SnapshotRun(workload, view, pipeline, session);
    const survey = run.#survey();
    // Commands that run outside the sandbox already use the call's own id for their undo record.
    run.#snapshot = run.#take(survey, workload.plan.outside.length > 0 ? newRecordId() : workload.permit.id);
    if (!run.#snapshot) {
      const why = `This command writes to the project directly. ${survey.loss}`;
      const effects = [{ op: "unknown", target: pipeline.policy.project, why, alwaysAsk: true }] as const;
      const ask = workload.admitting.ask ?? (pipeline.canAsk ? undefined : queueAsker(pipeline.stateFolder));
      await pipeline.admit(
        { op: "shell", target: workload.text, effects },
        { ...workload.admitting, ask, keep: false },
      );
    }
    if (workload.plan.lingers) run.#looking = setInterval(() => run.checkpoint(), LOOK_EVERY_MS).unref();
    return run;
  }

  async checkpoint(): Promise<boolean> {
    return (await this.#protected.look().catch(() => undefined))?.length === 0;
  }

  async settle(hasJobs: boolean): ReturnType<Watch["settle"]> {
    const isJob = this.#workload.plan.lingers && Date.now() - (this.#snapshot?.time ?? 0) > START_UP_MS;
    return { notes: await this.#look(() => this.#finish({ isJob, goesOn: hasJobs })) };
  }

  /** A request to a server has been answered. Only a delete is worth a new snapshot. */
  endRequest(permit: Permit): Promise<string[]> {
    return this.#look(() => (this.#snapshot?.missesFile() ? this.#finish({ isJob: true, goesOn: true }, permit) : []));
  }

  async close(): Promise<void> {
    clearInterval(this.#looking);
    // The next call learns of a stop from its refusal.
    if (this.#looking) await this.checkpoint();
    for (const note of this.#finish({ isJob: true, goesOn: false })) this.#session.news.add(note);
  }

  /** The command has run, so its caller gets its result whatever goes wrong here. */
  async #look(finish: () => string[]): Promise<string[]> {
    const failed = (error: unknown): string[] => [`The command's changes could not be checked: ${messageOf(error)}`];
    const deletes = await Promise.resolve().then(finish).catch(failed);
    return [...deletes, ...(await this.#protected.look().catch(failed))];
  }

  #survey(): Survey {
    const written = this.#view.trees.filter(({ writable }) => writable);
    return this.#pipeline.undo.survey(written.map(({ root }) => ({ op: "write", path: root })));
  }

  #take(survey: Survey, id: string): TreeSnapshot | undefined {
    const { undo, agent, session, stateFolder } = this.#pipeline;
    // A file that Ambit cannot read, such as a container's, would otherwise be a question before every command.
    if (survey.loss && survey.changes.length === 0) return undefined;
    return new TreeSnapshot(stateFolder, undo, { id, agent, session, summary: this.#workload.summary }, survey);
  }

  /** Ends the snapshot, and reports the deletes that no rule allowed and nothing else explains. */
  #finish({ isJob, goesOn }: { isJob: boolean; goesOn: boolean }, request?: Permit): string[] {
    const permit = request ?? this.#workload.permit;
    const snapshot = this.#snapshot;
    if (!snapshot) return [];
    // The next snapshot begins before this one ends, so that no version falls between them.
    const next = goesOn ? this.#take(this.#survey(), newRecordId()) : undefined;
    if (goesOn && !next) return [];
    this.#snapshot = next;

    const committed = new CommittedContent(snapshot.time);
    const tracked = new Map<string, ReadonlySet<string>>();
    const isUntracked = (path: string): boolean => {
      const repository = findRepository(dirname(path), {});
      if (repository && !tracked.has(repository.root)) tracked.set(repository.root, new Set(repository.tracked()));
      return tracked.get(repository?.root ?? "")?.has(path) === false;
    };
    const { undo } = this.#pipeline;
    const lost = snapshot
      .finish(isJob, !isJob || request !== undefined)
      .filter(({ path }) => !permit.covers("delete", path, false))
      // Git has removed a file if it no longer expects it, and can bring it back.
      .filter((version) => !(isUntracked(version.path) && committed.has(version.path, undo.objects.read(version))))
      .map(({ path }) => path);
    if (!lost[0]) return [];
    const reason =
      `No rule allows deleting ${some(lost)}, which went missing while a command ran. Ambit cannot tell who did ` +
      `that, so it has changed nothing. The user can undo it with \`ambit undo ${snapshot.id}\`.`;
    const details = { reason, call: permit.id };
    this.#pipeline.record({ op: "delete", target: lost[0], rule: "not prevented", result: "denied", details });
    return [reason];
  }
}
