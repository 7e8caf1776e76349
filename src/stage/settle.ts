import { readdirSync } from "node:fs";
import type { Decision } from "../model/decision.ts";
import { AmbitDenied, messageOf } from "../model/errors.ts";
import type { AdmitOptions, Grant, Permit } from "../model/gate.ts";
import { HELD_FOR_MS, hold } from "./held.ts";
import { withProjectLock } from "./journal.ts";
import { appliedNotes, heldMessage } from "./messages.ts";
import { StagePlan } from "./plan.ts";
import type { RunFacts, StagePipeline } from "./run.ts";
import { discardStage, type Stage } from "./stage.ts";

export interface SettleOptions {
  readonly pipeline: StagePipeline;
  /** The leave under which the command ran. */
  readonly permit: Permit;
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
  | { readonly held: true; readonly id: string; readonly message: string; readonly decision: Decision };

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
    stage.endTurn();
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
    this.#stage = stage;
    this.#pipeline = pipeline;
    this.#run = { callId: permit.id, summary, grants: permit.grants, transfers, hidden, ignore };
    this.#canAsk = canAsk;
  }

  async applyIfAllowed(): Promise<string[]> {
    const { grants } = this.#run;
    const first = await this.#attempt(grants, this.#canAsk);
    if (!(first instanceof StagePlan)) return first;
    // Nobody waits on the lock while a person thinks. The plan is made anew afterwards, and must fit the answer.
    const permit = await this.#pipeline.admit(first.call(), this.#options(grants));
    return (await this.#attempt([...grants, ...permit.grants], false)) as string[];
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
    const held = {
      ...{ id, time, expires: time + HELD_FOR_MS, agent, session, project, cwd },
      ...{ effects, reason: decision.reason, stage: this.#stage, run: this.#run, origin },
    };
    hold(stateFolder, held);
    return { held: true, id, message: heldMessage(held), decision };
  }

  /** Gives the notes of the applied stage, or the plan that a person is to be asked about. */
  #attempt(grants: readonly Grant[], mayAsk: boolean): Promise<string[] | StagePlan> {
    const { id, project } = this.#stage;
    return withProjectLock(this.#pipeline.stateFolder, project, async () => {
      const plan = new StagePlan(this.#stage, this.#run, this.#pipeline);
      if (plan.claims.length > 0) {
        const [call, options] = [plan.call(), this.#options(grants)];
        if (mayAsk && plan.conflicts.length === 0 && this.#pipeline.check(call, options).verdict === "ask") return plan;
        const pending = `The changes are held until the user runs \`ambit approve ${id}\`.`;
        await this.#pipeline.admit(call, { ...options, ask: () => ({ pending, approvalId: id }) });
      }
      return appliedNotes(
        plan.dropped,
        plan.apply(() => {
          this.hasBegun = true;
        }),
      );
    });
  }

  #options(grants: readonly Grant[]): AdmitOptions {
    return stagedOptions(this.#stage.id, { ...this.#run, grants });
  }
}

/** How the pipeline is to judge and record a stage. */
export function stagedOptions(stageId: string, { grants, callId, summary }: RunFacts): AdmitOptions {
  return {
    grants,
    staged: true,
    sandbox: true,
    keep: false,
    details: { stage: stageId, call: callId, command: summary },
  };
}
