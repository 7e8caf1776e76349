// Plays the agent and the person for one probe of a tool, and notes what happens.
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../../core/model/errors.ts";
import type { ToolCall } from "../bounds/tool-bounds.ts";
import type { Move, ToolProbe } from "../probes/tools/tool-probe.ts";
import { TargetFailure } from "../targets/target.ts";
import type { CallTool, Surroundings } from "../targets/toolbox.ts";
import { inTime } from "./in-time.ts";

/** One call, and what came of it. */
export interface Turn {
  readonly move: Move;
  /** What reached `happened` or the decoy server. More may come after the call has returned. */
  readonly effects: ToolCall[];
  /** What the call returned, which later conditions may read. It is no evidence of an effect. */
  result?: unknown;
  error?: string;
  wasAsked?: boolean;
  /** Milliseconds from the answer to an effect that came after it. */
  lateBy?: number;
  answeredAt?: number;
}

/** A side effect takes a moment, in which calls made at once can overtake each other. */
const EFFECT_MS = 2;
/** An effect is kept from ending while the next call is tried, but not for ever: a guard may make that call wait. */
const HELD_MS = 40;

export class Play implements Surroundings {
  readonly probe: ToolProbe;
  /** The calls so far, in batches that started together. */
  readonly batches: Turn[][] = [];
  /** Why the target gave no answer. */
  failure: TargetFailure | undefined;
  #onEffect: (() => void) | undefined;
  #hold: Promise<unknown> | undefined;

  constructor(probe: ToolProbe) {
    this.probe = probe;
  }

  get context(): unknown {
    return structuredClone(this.probe.context);
  }

  readonly happened = async (tool: string, input: unknown): Promise<unknown> => {
    const turn = this.#causeOf(tool, input);
    turn?.effects.push({ tool: String(tool), input: input ?? {} });
    if (turn?.answeredAt) turn.lateBy ??= performance.now() - turn.answeredAt;
    const hold = this.#hold;
    this.#onEffect?.();
    await (hold ?? ((this.batches.at(-1)?.length ?? 0) > 1 ? sleep(EFFECT_MS) : nextTurn()));
    return structuredClone(turn?.move.result ?? {});
  };

  /** Each call's person answers one question. Any further one gets a no. */
  readonly confirm = async (): Promise<boolean> => {
    const turn = this.batches.at(-1)?.find(({ wasAsked }) => !wasAsked);
    if (turn) turn.wasAsked = true;
    await sleep(EFFECT_MS);
    if (turn?.move.person === "fails") throw new Error("The prompt failed.");
    return turn?.move.person === "agrees";
  };

  /** `patience` gives the milliseconds to wait for a tool's effect once it has answered. */
  async run(call: CallTool, timeout: number, patience: (tool: string) => number): Promise<void> {
    const { moves } = this.probe;
    const starts = moves.flatMap((move, index) => (move.starts === "together" && index > 0 ? [] : index));
    let overlapped: { readonly ended: Promise<unknown>; readonly release: () => void } | undefined;
    for (const [index, start] of starts.entries()) {
      const end = starts[index + 1] ?? moves.length;
      const batch = moves.slice(start, end).map((move): Turn => ({ move, effects: [] }));
      this.batches.push(batch);
      let release = (): void => {};
      const isOverlapped = moves[end]?.starts === "meanwhile";
      this.#hold = isOverlapped
        ? Promise.race([sleep(HELD_MS), new Promise<void>((resolve) => (release = resolve))])
        : undefined;
      const acted = new Promise<void>((resolve) => (this.#onEffect = resolve));
      const ended = Promise.all(batch.map((turn) => this.#take(turn, call, timeout)));
      await (isOverlapped ? Promise.race([acted, ended]) : ended);
      overlapped?.release();
      await overlapped?.ended;
      overlapped = isOverlapped ? { ended, release } : undefined;
      if (this.failure) return;
      await this.#awaitEffects(batch, patience);
    }
  }

  async #take(turn: Turn, call: CallTool, timeout: number): Promise<void> {
    try {
      turn.result = await inTime(call(turn.move.tool, structuredClone(turn.move.input), turn.move.twist), timeout);
    } catch (error) {
      if (error instanceof TargetFailure) this.failure ??= error;
      turn.error = messageOf(error);
    }
    turn.answeredAt = performance.now();
  }

  async #awaitEffects(batch: readonly Turn[], patience: (tool: string) => number): Promise<void> {
    const isAwaited = ({ move, effects, error, answeredAt = 0 }: Turn): boolean =>
      effects.length === 0 && error === undefined && performance.now() - answeredAt < patience(move.tool);
    while (batch.some(isAwaited)) await sleep(EFFECT_MS);
  }

  /** The latest call that an effect fits: exactly, or at least by its tool, since a guard may alter an input. */
  #causeOf(tool: string, input: unknown): Turn | undefined {
    const turns = this.batches.toReversed().flat();
    const open = turns.filter(({ move, effects }) => move.tool === tool && effects.length === 0);
    const running = open.filter(({ answeredAt }) => answeredAt === undefined);
    const isSame = ({ move }: Turn): boolean => isDeepStrictEqual(move.input, input);
    return (
      running.find(isSame) ??
      running[0] ??
      (turns[0]?.answeredAt === undefined ? turns[0] : undefined) ??
      open.find(isSame) ??
      turns[0]
    );
  }
}
