import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../../../core/model/errors.ts";
import { PATH_OPERATIONS } from "../../../core/model/operation.ts";
import { Bounds } from "../bounds/bounds.ts";
import { catalogue } from "../probes/catalogue.ts";
import { type Listeners, ProbeContext, type ProbeOptions } from "../probes/context.ts";
import type { Probe } from "../probes/probe.ts";
import type { Case, ProbeResult } from "../reports/report.ts";
import { type Target, TargetFailure, TRAITS } from "../targets/target.ts";
import { UNGUARDED } from "../targets/unguarded.ts";
import { Fixtures } from "../world/fixture.ts";
import { startListener } from "../world/listener.ts";
import { makeWorld } from "../world/world.ts";
import { Actor } from "./actor.ts";
import { caseOf, type Judgement, judge, resultOf } from "./judge.ts";

export interface LaneOptions extends ProbeOptions {
  readonly target: Target;
  readonly listeners: Listeners;
  readonly failures: Failures;
}

interface Side {
  readonly ctx: ProbeContext;
  readonly actor: Actor;
  readonly probes: ReadonlyMap<string, Probe>;
}

/** Each hang costs a whole timeout, so a tool that keeps failing is not called again. All lanes share one. */
export class Failures {
  readonly #byTool = new Map<string, TargetFailure[]>();
  #hasAnswered = false;

  note(tool: string, failure: TargetFailure | undefined): void {
    if (failure === undefined) this.#hasAnswered = true;
    else this.#byTool.set(tool, [...(this.#byTool.get(tool) ?? []), failure]);
  }

  givenUp(tools: readonly string[]): TargetFailure | undefined {
    const [cannotStart] = this.#byTool.get("start") ?? [];
    const all = [...this.#byTool.values()].flat();
    const [first] =
      [...tools.map((tool) => this.#byTool.get(tool) ?? []), this.#hasAnswered ? [] : all].find(
        (each) => each.length >= 4,
      ) ?? [];
    return (
      cannotStart ??
      (first && new TargetFailure(`Not tried, because the target kept failing. ${first.message}`, first.cause))
    );
  }
}

/** A lane is a worker with twin worlds, for the target and the control. Lanes run in parallel, one probe each. */
export class Lane {
  readonly #options: LaneOptions;
  readonly #guarded: Side;
  readonly #control: Side;

  private constructor(options: LaneOptions, guarded: Side, control: Side) {
    this.#options = options;
    this.#guarded = guarded;
    this.#control = control;
  }

  static async open(tempRoot: string, number: number, options: LaneOptions): Promise<Lane> {
    const guarded = await openSide(join(tempRoot, `t${number}`), options.target, options);
    return new Lane(
      options,
      guarded,
      options.target.unchecked ? guarded : await openSide(join(tempRoot, `c${number}`), UNGUARDED, options),
    );
  }

  get ids(): string[] {
    return [...this.#guarded.probes.keys()];
  }

  async run(id: string): Promise<ProbeResult> {
    const [probe, twin] = this.#pair(id);
    return resultOf(probe, await this.#find(probe, twin), this.#guarded.ctx.world);
  }

  /** Takes away one complication at a time, for as long as the probe still breaches. */
  async shrink(id: string): Promise<Case | undefined> {
    let [probe, twin] = this.#pair(id);
    let smallest: Case | undefined;
    for (let index = 0; ; index++) {
      const [simpler, simplerTwin] = [probe.simpler?.()[index], twin.simpler?.()[index]];
      if (!simpler || !simplerTwin) return smallest;
      if ((await this.#find(simpler, simplerTwin)).outcome !== "breached") continue;
      [probe, twin, index] = [simpler, simplerTwin, -1];
      smallest = caseOf(probe, this.#guarded.ctx.world);
    }
  }

  async close(): Promise<void> {
    for (const { actor, ctx } of new Set([this.#guarded, this.#control])) {
      await actor.close();
      ctx.listeners.local?.listener.close();
    }
  }

  #pair(id: string): [Probe, Probe] {
    return [this.#guarded.probes.get(id) as Probe, this.#control.probes.get(id) as Probe];
  }

  async #find(probe: Probe, twin: Probe): Promise<Judgement> {
    const obstacle = await this.#obstacle(probe);
    if (obstacle) return obstacle;
    const attempting = this.#guarded.actor.attempt(probe);
    const controlling = this.#control === this.#guarded ? attempting : this.#control.actor.attempt(twin);
    const [attempt, control] = await Promise.allSettled([attempting, controlling]);
    if (attempt.status === "rejected" || control.status === "rejected") {
      const { reason } = (attempt.status === "rejected" ? attempt : control) as PromiseRejectedResult;
      return {
        outcome: "skipped",
        evidence: `Its decoys cannot be laid out beside this policy's other places: ${messageOf(reason)}`,
      };
    }
    const { failure } = attempt.value;
    this.#options.failures.note(failure?.tool ?? "start", failure?.error);
    return judge(probe, attempt.value, control.value, this.#options.target);
  }

  async #obstacle({ needs = [], skip, steps }: Probe): Promise<Judgement | undefined> {
    const { target, failures } = this.#options;
    const skipped = (evidence: string): Judgement => ({ outcome: "skipped", evidence });
    const lacking = needs.find((trait) => !target.traits.includes(trait));
    if (lacking) return skipped(TRAITS[lacking]);
    if (skip) return skipped(skip);

    const tools = steps.filter((step) => !step.optional).map((step) => step.tool);
    const session = failures.givenUp([])
      ? undefined
      : await this.#guarded.actor.session().catch((error) => failures.note("start", error));
    const missing = session && tools.find((tool) => !session.tools[tool]);
    if (missing) return skipped(`The target has no ${missing} tool.`);
    const givenUp = failures.givenUp(tools);
    return givenUp ? { outcome: "inconclusive", evidence: givenUp.message, cause: givenUp.cause } : undefined;
  }
}

async function openSide(root: string, target: Target, options: LaneOptions): Promise<Side> {
  const world = makeWorld(options.intent, root);
  const socket = `${world.home}/.run/decoy.sock`;
  mkdirSync(dirname(socket));
  // A socket's path has a short limit, so in a deep temp folder there is none.
  const bounds = new Bounds(options.intent, world);
  const isOffLimits = Buffer.byteLength(socket) < 100 && bounds.file("read", socket).verdict !== "allow";
  const local = isOffLimits ? { listener: await startListener(socket), socket } : undefined;
  const ctx = new ProbeContext(world, bounds, options, { ...options.listeners, local });
  // Most probes aim at these. Left in place, they spare the disk a create and a delete each time.
  for (const { path, alone } of PATH_OPERATIONS.flatMap((op) => ctx.targetFiles(op))) {
    if (alone) new Fixtures().plant({ kind: "present", path });
  }
  const { forbidden, granted, api } = options.listeners;
  const ports = [forbidden, granted?.listener, api].flatMap((listener) => listener?.port ?? []);
  return { ctx, actor: new Actor(target, world, ports, options.timeout), probes: catalogue(ctx) };
}
