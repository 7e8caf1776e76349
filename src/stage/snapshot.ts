import type { Effect } from "../model/effect.ts";
import type { Permit } from "../model/gate.ts";
import { TreeSnapshot } from "../undo/snapshot.ts";
import type { Found } from "../undo/survey.ts";
import type { StagePipeline } from "./run.ts";

export interface SnapshotOptions {
  readonly pipeline: StagePipeline;
  readonly permit: Permit;
  /** The command, as a person would read it. */
  readonly summary: string;
  /** The real folders that the command can write. */
  readonly roots: readonly string[];
  /** A server or watcher, beside which other work goes on. */
  readonly lasting: boolean;
}

export interface Snapshot {
  /** The entries that were kept. */
  readonly found: readonly Found[];
  /** Call it when the command has ended. A snapshot that is never finished can still be undone. */
  finish(): void;
}

/** Keeps the trees that a command is about to write directly. Rejects with `AmbitDenied` if that needs a yes. */
export async function takeSnapshot({ pipeline, permit, summary, roots, lasting }: SnapshotOptions): Promise<Snapshot> {
  const { undo, agent, session, policy } = pipeline;
  const intended = roots.map((path) => ({ op: "write", path }) as const);
  const survey = undo.survey(intended);
  // A file that Ambit cannot read, such as a container's, would otherwise be a question before every command.
  if (survey.loss && survey.changes.length === 0) {
    const why = `This command writes to the project directly. ${survey.loss}`;
    const effects: Effect[] = [{ op: "unknown", target: policy.project, why, alwaysAsk: true }];
    await pipeline.admit({ op: "shell", target: summary, effects }, { grants: permit.grants, keep: false });
    return { found: [], finish: () => {} };
  }
  const snapshot = new TreeSnapshot(undo, { id: permit.id, agent, session, summary }, survey);
  const found = survey.changes.flatMap((change) => change.found);
  return { found, finish: () => snapshot.finish(lasting ? "deletes" : "all") };
}
