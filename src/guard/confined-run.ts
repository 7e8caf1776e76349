import { readdirSync } from "node:fs";
import { messageOf } from "../model/errors.ts";
import { HELD, REFUSED } from "../model/exit-status.ts";
import { listed } from "../model/text.ts";
import { reportedShell } from "../sandbox/carry.ts";
import { explainErrors } from "../sandbox/explain.ts";
import type { Confinement, Job } from "../sandbox/job.ts";
import { sandboxLevel } from "../sandbox/level.ts";
import { sandboxFailure } from "../sandbox/namespaces.ts";
import { withPrelude } from "../sandbox/script.ts";
import type { Session } from "../sandbox/session.ts";
import { settleStage } from "../stage/settle.ts";
import { discardStage, openStage, type Stage } from "../stage/stage.ts";
import type { Admitted, Ending, Outcome, Run } from "./command-run.ts";
import { DirectRun } from "./direct-run.ts";
import type { Pipeline } from "./pipeline.ts";
import { feedsOutside, onlyLooksAtGit, stepsBeforeGitMove } from "./run-manner.ts";

/** Runs a command on a stage, or behind a snapshot where it must write directly. */
export async function startConfined(
  pipeline: Pipeline,
  session: Session,
  admitted: Admitted,
  script: string,
  adapt: (job: Job) => Job = (job) => job,
): Promise<Run & Pick<Confinement, "hidden" | "masked" | "showsSecret">> {
  const { request, permit, cwd, text, lingers } = admitted;
  const changes = new Changes(pipeline, session, admitted);
  const staged = !lingers && !feedsOutside(permit.decision) && sandboxLevel(pipeline.env) === "staged";
  const job: Job = {
    gate: pipeline,
    permit,
    admitting: { grants: permit.grants, ask: request.askMeanwhile, details: { call: permit.id } },
    script: withPrelude(staged ? stepsBeforeGitMove(permit) : [], script),
    ...{ text, cwd, lingers, staged },
    variables: request.env ?? {},
    writesOnlyGit: onlyLooksAtGit(permit.decision),
    hasStagedChanges: () => changes.areStaged,
    openTrees: (roots) => changes.open(roots, staged),
  };
  const fail = (error: unknown): never => {
    changes.drop();
    permit.recordOutcome({ error: messageOf(error) });
    throw error;
  };
  const confinement = await session.confine(adapt(job)).catch(fail);

  const finish = async ({ status, failure, errors = "", stopped }: Ending): Promise<Outcome> => {
    const keepsShell = request.keeps !== undefined && request.keeps !== "nothing";
    const shell = keepsShell ? reportedShell(confinement.folder, { cwd, env: job.variables }) : undefined;
    const { notes: refusals, gone } = await confinement.end(lingers && !stopped).catch(fail);
    if (failure) fail(sandboxFailure(errors.trim().split("\n").at(-1) ?? ""));
    const explained = explainErrors(errors, cwd, pipeline);
    const { notes, held, exitCode = status } = await changes.settle(confinement, gone);
    permit.recordOutcome({ exitCode: status, stopped, held: held?.id });
    return {
      exitCode,
      notes: [...session.secondLooks.news(), ...refusals, ...explained, ...notes],
      held,
      shell,
    };
  };
  const abandon = async (): Promise<void> => {
    try {
      await confinement.end(false);
      await changes.settleDirect(confinement, undefined);
    } finally {
      changes.drop();
    }
    permit.recordOutcome({ stopped: "abandoned" });
  };
  const { launch, hidden, masked, showsSecret } = confinement;
  return { launch, hidden, masked, showsSecret, finish, abandon };
}

export function notStaged(roots: readonly string[]): string {
  return `No overlay can go over ${listed(roots)} (a file system may be mounted in it), so changes there land directly, behind a snapshot.`;
}

/** What stands between a command and the trees that it can write. */
class Changes {
  readonly #pipeline: Pipeline;
  readonly #session: Session;
  readonly #admitted: Admitted;
  readonly #notes: string[] = [];
  #stage: Stage | undefined;
  #direct: DirectRun | undefined;

  constructor(pipeline: Pipeline, session: Session, admitted: Admitted) {
    this.#pipeline = pipeline;
    this.#session = session;
    this.#admitted = admitted;
  }

  get areStaged(): boolean {
    return this.#stage?.layers.some(({ upper }) => readdirSync(upper).length > 0) ?? false;
  }

  async open({ staged, direct }: Parameters<Job["openTrees"]>[0], wantsStage: boolean): ReturnType<Job["openTrees"]> {
    const pipeline = this.#pipeline;
    const { permit } = this.#admitted;
    if (direct.length > 0) {
      this.#direct = await DirectRun.begin(pipeline, this.#admitted, direct);
      if (wantsStage) this.#notes.push(notStaged(direct));
    }
    if (staged.length === 0) return [];
    this.#stage = await openStage(pipeline.stateFolder, {
      project: pipeline.policy.project,
      roots: staged,
      decision: permit.decision,
    });
    return this.#stage.layers;
  }

  async settle(
    confinement: Confinement,
    gone: Promise<void> | undefined,
  ): Promise<Pick<Outcome, "notes"> & Partial<Outcome>> {
    await this.settleDirect(confinement, gone);
    if (!this.#stage) return { notes: this.#notes };
    const { permit, text: summary } = this.#admitted;
    const pipeline = this.#pipeline;
    const settled = await settleStage(this.#stage, {
      pipeline,
      permit,
      summary,
      canAsk: pipeline.canAsk && !this.#admitted.request.admit?.ask,
      hidden: confinement.hidden,
    });
    if (!settled.held) return { notes: [...this.#notes, ...settled.notes] };
    const notes = [...this.#notes, settled.message];
    return settled.id ? { notes, held: { id: settled.id }, exitCode: HELD } : { notes, exitCode: REFUSED };
  }

  async settleDirect(confinement: Confinement, gone: Promise<void> | undefined): Promise<void> {
    const direct = this.#direct;
    this.#direct = undefined;
    if (direct) this.#notes.push(...(await direct.settle(confinement, this.#session, gone)));
  }

  drop(): void {
    this.#direct?.end();
    if (this.#stage) discardStage(this.#stage);
  }
}
