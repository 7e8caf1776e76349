import { readdirSync } from "node:fs";
import type { Decision, Verdict } from "../model/decision.ts";
import { AmbitDenied, messageOf } from "../model/errors.ts";
import type { AdmitOptions, Grant, Permit } from "../model/gate.ts";
import { HELD_FOR_MS, hold } from "./held.ts";
import { withProjectLock } from "./journal.ts";
import { appliedNotes, heldMessage, noRoomMessage } from "./messages.ts";
import { StagePlan } from "./plan.ts";
import type { RunFacts, StagePipeline } from "./run.ts";
import { discardStage, type Stage } from "./stage.ts";

export interface SettleOptions {
  readonly pipeline: StagePipeline;
  /** The leave under which the command ran. */
  readonly permit: Pick<Permit, "id" | "paths" | "grants">;
  /** The command, as a person would read it. */
  readonly summary: string;
  /** Whether the guard has a `confirm` that can answer now. Otherwise a question holds the stage. */
  readonly canAsk: boolean;
  /** Real paths that the sandbox hid from the command. */
  readonly hidden?: readonly string[];
  /** Real paths whose staged form is the sandbox's own work. */
  readonly ignore?: readonly string[];
}

export type Settlement =
  | { readonly held: false; readonly notes: readonly string[] }
  /** Without an id, there was no room to hold the stage, and it is discarded. */
  | { readonly held: true; readonly id: string | undefined; readonly message: string; readonly decision: Decision };

/** Judges what a run changed, and applies all of it or none. No process may be left on the stage's overlays. */
export async function settleStage(stage: Stage, options: SettleOptions): Promise<Settlement> {
  if (stage.layers.every(({ upper }) => readdirSync(upper).length === 0)) {
    discardStage(stage);
    return { held: false, notes: [] };
  }
  const settler = new Settler(stage, options);
  try {
    return { held: false, notes: await settler.applyIfAllowed() };
  } catch (error) {
    if (settler.hasBegun) throw error;
    return settler.hold(error);
  } finally {
    stage.close();
  }
}

class Settler {
  /** From then on the stage cannot be held any more. */
  hasBegun = false;
  readonly #stage: Stage;
  readonly #pipeline: StagePipeline;
  readonly #run: RunFacts;
  readonly #canAsk: boolean;

  constructor(stage: Stage, { pipeline, permit, summary, canAsk, hidden = [], ignore = [] }: SettleOptions) {
    const transfers = permit.paths.flatMap(({ from, target }) => (from ? [{ from, target }] : []));
    // A command that says it replaces a file loses nothing by not having seen it.
    const replaced = permit.paths.flatMap(({ target, truncates }) => (truncates ? target : []));
    this.#stage = stage;
    this.#pipeline = pipeline;
    this.#run = { callId: permit.id, summary, grants: permit.grants, transfers, hidden, replaced, ignore };
    this.#canAsk = canAsk;
  }

  async applyIfAllowed(): Promise<string[]> {
    const { grants } = this.#run;
    const outcome = await this.#withPlan(async (plan) => {
      if (plan.claims.length === 0) return this.#apply(plan);
      if (this.#canAsk && this.#verdictOn(plan, grants) === "ask") return plan.call();
      return this.#apply(plan, await this.#admitUnasked(plan, grants));
    });
    if (Array.isArray(outcome)) return outcome;

    // Nobody waits on the lock while a person thinks. The plan is made anew afterwards, and must fit the answer.
    const permit = await this.#pipeline.admit(outcome, stagedOptions(this.#stage.id, this.#run));
    return this.#withPlan(async (plan) => {
      const fits = this.#verdictOn(plan, permit.grants) === "allow";
      return this.#apply(plan, fits ? permit : await this.#admitUnasked(plan, permit.grants));
    });
  }

  hold(cause: unknown): Settlement {
    const { stateFolder, agent, session, cwd, origin } = this.#pipeline;
    const { id, project } = this.#stage;
    const decision: Decision =
      cause instanceof AmbitDenied
        ? cause.decision
        : { verdict: "deny", confined: true, reason: `They could not be judged: ${messageOf(cause)}`, effects: [] };
    const effects = decision.effects.filter(({ verdict }) => verdict !== "allow");
    const time = Date.now();
    const waiting = {
      id,
      time,
      expires: time + HELD_FOR_MS,
      agent,
      session,
      project,
      cwd,
      effects,
      reason: decision.reason,
    };
    const held = { ...waiting, stage: this.#stage, run: this.#run, origin };
    if (!hold(stateFolder, held)) return { held: true, id: undefined, message: noRoomMessage(held), decision };
    return { held: true, id, message: heldMessage(held), decision };
  }

  #withPlan<T>(work: (plan: StagePlan) => Promise<T>): Promise<T> {
    const { stateFolder } = this.#pipeline;
    return withProjectLock(stateFolder, this.#stage.project, () =>
      work(new StagePlan(this.#stage, this.#run, this.#pipeline)),
    );
  }

  #verdictOn(plan: StagePlan, grants: readonly Grant[]): Verdict | "review" {
    if (plan.needsReview) return "review";
    return this.#pipeline.check(plan.call(), { grants, staged: true }).verdict;
  }

  /** Puts the stage on record, and rejects unless all of it is allowed. */
  async #admitUnasked(plan: StagePlan, given: readonly Grant[]): Promise<Permit> {
    const { id } = this.#stage;
    const grants = given.filter(({ op }) => op !== "unknown" || !plan.needsReview);
    const pending = `The changes are held until the user runs \`ambit approve ${id}\`.`;
    const options = stagedOptions(id, { ...this.#run, grants });
    return this.#pipeline.admit(plan.call(), { ...options, ask: () => ({ pending, approvalId: id }) });
  }

  #apply(plan: StagePlan, permit?: Permit): string[] {
    plan.keep();
    this.hasBegun = true;
    const applied = plan.apply();
    permit?.done();
    return appliedNotes(plan.dropped, applied);
  }
}

/** How the pipeline is to judge and record a stage. */
export function stagedOptions(stageId: string, { grants, callId, summary }: RunFacts): AdmitOptions {
  return {
    grants,
    staged: true,
    keep: false,
    details: { stage: stageId, call: callId, command: summary },
  };
}
