import type { Pipeline } from "../guard/pipeline.ts";
import type { Effect } from "../model/effect.ts";
import type { Job } from "../sandbox/job.ts";
import type { View } from "../sandbox/view/trees.ts";
import { TreeSnapshot } from "../undo/snapshot.ts";
import type { Watch } from "./run.ts";

/** A command that writes for itself, behind a snapshot of the trees that it can change. */
export class SnapshotRun implements Watch {
  readonly #job: Job;
  readonly #snapshot: TreeSnapshot | undefined;

  private constructor(job: Job, snapshot: TreeSnapshot | undefined) {
    this.#job = job;
    this.#snapshot = snapshot;
  }

  /** Rejects with `AmbitDenied` if the trees cannot be kept and nobody agrees to that. */
  static async start(job: Job, view: View, pipeline: Pipeline): Promise<SnapshotRun> {
    const { undo, agent, session, policy } = pipeline;
    const { permit, text: summary } = job;
    const survey = undo.survey(
      view.trees.flatMap(({ root, writable }) => (writable ? { op: "write" as const, path: root } : [])),
    );
    // A file that Ambit cannot read, such as a container's, would otherwise be a question before every command.
    if (!survey.loss || survey.changes.length > 0)
      return new SnapshotRun(job, new TreeSnapshot(undo, { id: permit.id, agent, session, summary }, survey));
    const effects: Effect[] = [
      {
        op: "unknown",
        target: policy.project,
        why: `This command writes to the project directly. ${survey.loss}`,
        alwaysAsk: true,
      },
    ];
    await pipeline.admit({ op: "shell", target: summary, effects }, { ...job.admitting, keep: false });
    return new SnapshotRun(job, undefined);
  }

  async checkpoint(): Promise<boolean> {
    return true;
  }

  async settle(): ReturnType<Watch["settle"]> {
    if (!this.#job.plan.lingers) this.#snapshot?.finish("all");
    return { notes: [] };
  }

  async close(): Promise<void> {
    if (this.#job.plan.lingers) this.#snapshot?.finish("deletes");
  }
}
