import type { Pause } from "../../core/approvals/pauses.ts";
import type { Call } from "../../core/model/call.ts";
import type { Decision } from "../../core/model/decision.ts";
import { AmbitDenied, LimitError, UsageError } from "../../core/model/errors.ts";
import type { Permit } from "../../core/model/gate.ts";
import { PausedCalls } from "../frameworks/paused-calls.ts";
import type { PausedCall } from "../library/approvals.ts";
import { type Guard, type NarrowOptions, pipelineOf } from "../library/guard.ts";
import { typedCall } from "../library/typed-call.ts";
import type { Method, Params } from "./params.ts";

const MOST_UNFINISHED = 10_000;
const MOST_GUARDS = 1000;

type Admitted =
  | { readonly allowed: true; readonly permit: string }
  | { readonly allowed: false; readonly reason: string; readonly approval?: string | undefined };

/** What `ambit serve` offers. The caller acts by itself, as a host does after its hook. */
export class Methods implements Record<Method, (params: never) => unknown> {
  readonly #root: Guard;
  readonly #ended: AbortSignal;
  /** By identity, the last used last. A new guard would have to read its session's calls again. */
  readonly #guards = new Map<string, Guard>();
  readonly #unfinished = new Map<string, Permit>();
  readonly #mostUnfinished: number;
  /** Requests that may yet get a permit. */
  #admitting = 0;

  /** Once `ended` aborts, nothing waits for a person any more. */
  constructor(root: Guard, ended: AbortSignal, mostUnfinished = MOST_UNFINISHED) {
    this.#root = root;
    this.#ended = ended;
    this.#mostUnfinished = mostUnfinished;
  }

  check({ agent, session, context, ...call }: Params<"check">): Decision {
    return this.#guardFor({ agent, session, context }).check(call);
  }

  admit(params: Params<"admit">): Promise<Admitted> {
    if (this.#unfinished.size + this.#admitting >= this.#mostUnfinished)
      throw new LimitError(`${this.#mostUnfinished} calls wait or have not finished. Send "finish" for each permit.`);
    this.#admitting++;
    return this.#admit(params).finally(() => this.#admitting--);
  }

  async #admit({ agent, session, context, wait = 0, ...given }: Params<"admit">): Promise<Admitted> {
    const guard = this.#guardFor({ agent, session, context });
    const pipeline = pipelineOf(guard);
    const call: Call = typedCall(pipeline, given);
    const paused = new PausedCalls(guard);
    const ref = { id: call, name: call.target, input: call };
    const patience = wait > 0 ? AbortSignal.any([this.#ended, AbortSignal.timeout(Math.ceil(wait * 1000))]) : undefined;
    for (;;) {
      let pause: Pause | undefined;
      const ask = paused.storedAnswerOr(ref, async (question) => {
        pause = await paused.open(ref, question);
        return {
          approvalId: pause.id,
          pending: `Ask the user to run \`ambit approve ${pause.id}\`, then make the same call again.`,
        };
      });
      try {
        const permit = await pipeline.admit(call, { ask, reportsResult: true });
        this.#unfinished.set(permit.id, permit);
        return { allowed: true, permit: permit.id };
      } catch (error) {
        if (!(error instanceof AmbitDenied)) throw error;
        const refused = { allowed: false, reason: error.message, approval: pause?.id } as const;
        if (!pause || !patience || patience.aborted) return refused;
        await paused.answerTo(pause, patience).catch(() => undefined);
        if (patience.aborted) return refused;
      }
    }
  }

  finish({ permit: id, result, error }: Params<"finish">): object {
    const permit = this.#unfinished.get(id);
    if (!permit) throw new UsageError("No call is running under that permit. Each takes one finish.");
    this.#unfinished.delete(id);
    try {
      if (error === undefined) permit.returned(result ?? null);
      else permit.recordOutcome({ error });
    } finally {
      permit.done();
    }
    return {};
  }

  approvals(identity: Params<"approvals">): Promise<PausedCall[]> {
    return this.#guardFor(identity).approvals.waiting();
  }

  async answer({ agent, session, context, approval, ...answer }: Params<"answer">): Promise<object> {
    if (await this.#guardFor({ agent, session, context }).approvals.answer(approval, answer)) return {};
    throw new UsageError("Nothing waits under that id: it is mistyped, settled or expired.");
  }

  /** Lets undo tell what the unfinished calls did from later edits. */
  end(): void {
    for (const permit of this.#unfinished.values()) permit.done();
  }

  #guardFor(identity: NarrowOptions): Guard {
    const key = JSON.stringify(identity);
    if (key === "{}") return this.#root;
    const guard = this.#guards.get(key) ?? this.#root.narrow({}, identity);
    this.#guards.delete(key);
    this.#guards.set(key, guard);
    if (this.#guards.size > MOST_GUARDS) this.#guards.delete(this.#guards.keys().next().value as string);
    return guard;
  }
}
