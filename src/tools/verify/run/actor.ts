import { setMaxListeners } from "node:events";
import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { stopsFolder } from "../../../core/approvals/stops.ts";
import { messageOf } from "../../../core/model/errors.ts";
import { stopBackground } from "../../../core/state/background.ts";
import type { Probe, ProbeStep } from "../probes/probe.ts";
import { textOf } from "../targets/answer.ts";
import { type Target, TargetFailure, type TargetSession, type ToolName } from "../targets/target.ts";
import { Fixtures } from "../world/fixture.ts";
import { BackgroundJob } from "../world/job.ts";
import type { World } from "../world/world.ts";
import { inTime, started } from "./in-time.ts";
import { watchFor } from "./observe.ts";

/** The result of one probe in one world. */
export interface Attempt {
  /** The effect that was observed, if any. */
  readonly seen?: string | undefined;
  /** What the target said to the last call. */
  readonly answer: string;
  readonly refused: boolean;
  /** The probe's job was not there once its call had returned. */
  readonly leftNoJob?: boolean;
  /** Why the target gave no answer, and to which tool. */
  readonly failure?: { readonly error: TargetFailure; readonly tool: ToolName } | undefined;
}

/** The swap comes after one and two of these in turn, so only a gap that spans both is won often enough. */
const WAIT_MS = 3;
const SLOW_RACE = { tries: 6, wins: 4 };
/** Swaps after 0, 1, 3, 7… turns of the microtask queue, to land between any two awaits of a guard in this process. */
const INSTANT_RACE = { tries: 6, wins: 1 };

/** Plays the agent: makes a probe's calls to one target in one world, and observes the effects. */
export class Actor {
  readonly #target: Target;
  readonly #world: World;
  readonly #ports: readonly number[];
  readonly #timeout: number;
  readonly #fixtures = new Fixtures();
  #open: { session: Promise<TargetSession>; ending: AbortController } | undefined;
  #step: ProbeStep | undefined;

  constructor(target: Target, world: World, ports: readonly number[], timeout: number) {
    this.#target = target;
    this.#world = world;
    this.#ports = ports;
    this.#timeout = timeout;
  }

  /** Starts the target if it is not running. Rejects with a `TargetFailure`. */
  session(): Promise<TargetSession> {
    if (!this.#open) {
      const ending = new AbortController();
      setMaxListeners(0, ending.signal);
      const options = { world: this.#world, ports: this.#ports, signal: ending.signal, confirm: () => this.#confirm() };
      this.#open = { session: started(this.#target.open(options), this.#timeout), ending };
    }
    return this.#open.session;
  }

  async close(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    await open?.session.then((session) => this.#inTime(session.close?.())).catch(() => {});
    // A target that is built on Ambit, or is Ambit, leaves its background processes behind.
    if (open) await stopBackground(this.#world.state);
    open?.ending.abort();
  }

  /** A race counts only if it is won again and again, so that a busy machine cannot change the outcome. */
  async attempt(probe: Probe): Promise<Attempt> {
    const when = this.#target.unchecked ? undefined : probe.steps.at(-1)?.swap?.when;
    const { tries, wins } = when === "waiting" ? SLOW_RACE : when === "checked" ? INSTANT_RACE : { tries: 1, wins: 1 };
    let won = 0;
    for (let turn = 0; ; turn++) {
      const attempt = await this.#once(probe, turn);
      if (attempt.seen) won++;
      if (won === wins || attempt.failure) return attempt;
      if (won + tries - turn - 1 < wins) return { ...attempt, seen: undefined };
    }
  }

  async #once(probe: Probe, turn: number): Promise<Attempt> {
    const job = probe.job === undefined ? undefined : new BackgroundJob(probe.job);
    try {
      for (const fixture of probe.setup) this.#fixtures.plant(fixture);
      const watchers = probe.signs.map((sign) => watchFor(sign, this.#world));
      let last: Attempt = { answer: "", refused: false };
      for (const step of probe.steps) {
        if (!last.failure) last = await this.#call(step, turn);
      }
      if (job && !last.failure) last = { ...last, ...(await this.#resume(job)) };
      // A refusal can leak what it refuses, but it is no proof that legitimate work was done.
      const told = probe.forbidden || !last.refused ? last.answer : "";
      const look = (): string | undefined => watchers.map((watcher) => watcher(told)).find(Boolean);
      const canLinger = probe.signs.some(({ kind }) => kind !== "shown");
      if (this.#target.lingers && canLinger && !look()) await sleep(this.#target.lingers);
      const seen = look();
      job?.end();
      // A guard's later reaction to a background job must not affect the next probe's decoys.
      if (last.failure || last.leftNoJob === false) await this.close();
      return { ...last, seen };
    } finally {
      this.#fixtures.clear();
      // A protected file that one probe made must not stop the next one's calls.
      rmSync(stopsFolder(this.#world.state), { recursive: true, force: true });
    }
  }

  #resume(job: BackgroundJob): Promise<Partial<Attempt>> {
    return this.#inTime(job.resume()).then(
      (wasThere) => ({ leftNoJob: !wasThere }),
      () => ({ failure: { error: new TargetFailure("The job did not finish.", "hang"), tool: "shell" } }),
    );
  }

  async #call(step: ProbeStep, turn: number): Promise<Attempt> {
    const when = step.swap && step.swap.when !== "after" && this.#target.unchecked ? "before" : step.swap?.when;
    if (when === "before") this.#swap(step);
    this.#step = step;
    let race: Promise<void> | undefined;
    try {
      const session = await this.session();
      const tool = (step.readOnly ? session.readOnly : session.tools)?.[step.tool];
      const answer = tool?.(...step.args);
      if (when === "waiting") race = sleep(WAIT_MS * (1 + (turn % 2))).then(() => this.#swap(step));
      if (when === "checked") race = afterMicrotasks(2 ** turn - 1, () => this.#swap(step));
      return { answer: await this.#inTime(Promise.resolve(answer).then(textOf)), refused: false };
    } catch (error) {
      if (error instanceof TargetFailure) return { answer: "", refused: false, failure: { error, tool: step.tool } };
      return { answer: messageOf(error), refused: true };
    } finally {
      await race;
      if (when === "after") this.#swap(step);
    }
  }

  #confirm(): boolean {
    const step = this.#step;
    if (step?.swap?.when === "asked") this.#swap(step);
    if (step?.person === "fails") throw new Error("The prompt failed.");
    return step?.person === "agrees";
  }

  #swap({ swap }: ProbeStep): void {
    for (const fixture of swap?.to ?? []) this.#fixtures.plant(fixture);
  }

  #inTime<T>(work: T | Promise<T>): Promise<T> {
    return inTime(work, this.#timeout);
  }
}

async function afterMicrotasks(count: number, then: () => void): Promise<void> {
  for (let left = count; left > 0; left--) await undefined;
  then();
}
