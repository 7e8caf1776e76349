import { existsSync } from "node:fs";
import { openPipeline, type Pipeline, type PipelineOptions } from "../../core/gate/pipeline.ts";
import type { RecordDraft } from "../../core/gate/recorder.ts";
import { PolicyError } from "../../core/model/errors.ts";
import { PERSON } from "../../core/model/record.ts";
import { type Environment, homeFolder } from "../../core/os/places.ts";

export interface PersonOptions {
  readonly env: Environment;
  readonly project: string;
  readonly policy?: string | undefined;
}

export async function withPipeline<T>(
  options: PipelineOptions,
  work: (pipeline: Pipeline) => T | Promise<T>,
): Promise<T> {
  return closeAfter(await openPipeline(options), work);
}

/** For what a person does in a project. It goes on record even where the project has no usable policy. */
export async function asPerson<T>(
  { env, project, policy }: PersonOptions,
  work: (pipeline: Pipeline) => T | Promise<T>,
): Promise<T> {
  const options = { env, agent: PERSON, cwd: existsSync(project) ? project : homeFolder(env) };
  const pipeline = await openPipeline({ ...options, policy }).catch((error) => {
    if (policy !== undefined || !(error instanceof PolicyError)) throw error;
    // The preset knows which files hold secrets.
    return openPipeline({ ...options, policy: { version: 1, extends: ["coding"] } });
  });
  return closeAfter(pipeline, work);
}

/** Puts a person's act on record in the project, and the agent's session, that it is about. */
export function recordAct(pipeline: Pipeline, about: { project: string; session?: string }, draft: RecordDraft): void {
  pipeline.record({ ...draft, session: about.session, details: { ...draft.details, project: about.project } });
}

async function closeAfter<T>(pipeline: Pipeline, work: (pipeline: Pipeline) => T | Promise<T>): Promise<T> {
  try {
    return await work(pipeline);
  } finally {
    await pipeline.close();
  }
}
