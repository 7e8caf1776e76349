import type { Effect } from "../model/effect.ts";
import { AmbitError, codeOf, messageOf } from "../model/errors.ts";
import type { Permit } from "../model/gate.ts";
import { TreeSnapshot } from "../undo/snapshot.ts";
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
  /** Call it when the command has ended. A snapshot that is never finished can still be undone. */
  finish(): void;
}

/** Keeps the trees that a command is about to write directly. Rejects with `AmbitDenied` if that needs a yes. */
export async function takeSnapshot({ pipeline, permit, summary, roots, lasting }: SnapshotOptions): Promise<Snapshot> {
  const { undo, agent, session, policy } = pipeline;
  try {
    const snapshot = new TreeSnapshot(undo, { id: permit.id, agent, session, summary }, roots);
    return { finish: () => snapshot.finish(lasting ? "deletes" : "all") };
  } catch (error) {
    if (!(error instanceof AmbitError) && codeOf(error) !== "EACCES") throw error;
    const why = `This command writes to the project directly. ${messageOf(error)}`;
    const effects: Effect[] = [{ op: "unknown", target: policy.project, why, alwaysAsk: true }];
    await pipeline.admit({ op: "shell", target: summary, effects }, { grants: permit.grants, keep: false });
    return { finish: () => {} };
  }
}
