import type { CalledTool } from "../model/call.ts";
import { UNSEEN } from "../model/gate.ts";
import type { Kept } from "../policy/conditions/call-list.ts";
import type { Context } from "./context.ts";

/** A tool's call as it enters the session's `calls`, with only the parts that some condition reads. */
export class CountedCall {
  readonly #id: string;
  readonly #tool: CalledTool;
  readonly #context: Context;
  readonly #reportsResult: boolean;
  /** The state of `calls` that the verdict rests on, if it rests on them. */
  readonly #judgedOn: number | undefined;

  /** Make it before the call is decided. */
  constructor(id: string, tool: CalledTool, context: Context, reportsResult = false) {
    this.#id = id;
    this.#tool = tool;
    this.#context = context;
    this.#reportsResult = reportsResult;
    this.#judgedOn = context.policy.conditions.readCalls(tool.name) ? context.calls.revision : undefined;
  }

  /** Runs the step that admits the call, so that no other gets in between. `isStale` says that one has since it was decided. */
  inTurn<T>(step: (isStale: boolean) => T): T {
    const { calls } = this.#context;
    return this.#judgedOn === undefined ? step(false) : calls.inTurn(() => step(calls.revision !== this.#judgedOn));
  }

  count(): void {
    const { calls, policy } = this.#context;
    const { name: tool, input: given = {} } = this.#tool;
    const input: Kept = policy.conditions.need(tool, "input") ? calls.keep(given) : { lost: "unused" };
    const isNeeded = policy.conditions.need(tool, "result");
    const result: Kept | undefined =
      isNeeded && this.#reportsResult ? undefined : { lost: isNeeded ? "unreported" : "unused" };
    calls.add({ id: this.#id, tool, input, result });
  }

  withdraw(): void {
    this.#context.calls.add({ withdrawn: this.#id });
  }

  returned(result: unknown): void {
    const { calls, policy } = this.#context;
    if (!this.#reportsResult || !policy.conditions.need(this.#tool.name, "result")) return;
    calls.add({ of: this.#id, result: result === UNSEEN ? { lost: "unreported" } : calls.keep(result) });
  }
}
