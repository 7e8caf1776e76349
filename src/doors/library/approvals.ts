import { type Answer, answerRecord, type Pause, type Pauses } from "../../core/approvals/pauses.ts";
import { tenantsAbove } from "../../core/gate/narrowing.ts";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { UsageError } from "../../core/model/errors.ts";
import { type Fields, stableJson } from "../../core/model/fields.ts";
import type { Operation } from "../../core/model/operation.ts";
import { PERSON } from "../../core/model/record.ts";

/** A call that a framework has paused, or that `ambit serve` was asked about. */
export interface PausedCall {
  readonly id: string;
  /** The framework's own id of the call. */
  readonly callId?: string | undefined;
  /** In milliseconds since 1970. */
  readonly time: number;
  readonly agent: string;
  readonly session: string;
  readonly context?: Fields | undefined;
  readonly op: Operation;
  readonly target: string;
  /** As JSON, with known secrets masked. */
  readonly input?: string | undefined;
  /** What needs the yes, and by which rule. */
  readonly reason: string;
  readonly answer?: Answer | undefined;
}

/** For an application's own approval page. A guard sees its own calls, and those of guards narrowed from it. */
export interface Approvals {
  /** Oldest first. */
  waiting(): Promise<PausedCall[]>;
  /** Also one that has been answered. */
  find(id: string): Promise<PausedCall | undefined>;
  /** Records the answer, which counts when the run resumes. False if nothing waits under the id. */
  answer(id: string, answer: Answer): Promise<boolean>;
}

export function approvalsOf(pipeline: Pipeline, pauses: Pauses): Approvals {
  const isOwn = (pause: Pause): boolean => isWithinReach(pause, pipeline);
  const find = async (id: string): Promise<PausedCall | undefined> => {
    const pause = await pauses.find(id);
    return pause && isOwn(pause) ? shown(pause) : undefined;
  };
  return {
    waiting: async () => (await pauses.waiting()).filter(isOwn).map(shown),
    find,
    async answer(id, given) {
      const answer = checkedAnswer(given);
      const pause = (await find(id)) && (await pauses.answer(id, answer));
      if (pause)
        pipeline
          .narrow(undefined, { agent: PERSON, session: pause.session, context: pause.context })
          .record(answerRecord(pause, answer));
      return pause !== undefined;
    },
  };
}

/** One tenant must not see or answer another's calls, whether an agent, a session or a context tells them apart. */
function isWithinReach(pause: Pause, guard: Pipeline): boolean {
  const { agent, parents = [], project, session, parentSessions = [], context } = pause;
  const named = guard.origin.session;
  return (
    project === guard.policy.project &&
    [agent, ...parents].includes(guard.agent) &&
    tenantsAbove(guard.origin).every((tenant) => parents.includes(tenant)) &&
    (named === undefined || [session, ...parentSessions].includes(named)) &&
    Object.entries(guard.mask("recent").inData(guard.context ?? {})).every(
      ([key, value]) => stableJson(value) === stableJson(context?.[key]),
    )
  );
}

function checkedAnswer(given: Answer | undefined): Answer {
  const { approved, by, reason } = given ?? {};
  if (typeof approved === "boolean" && [by, reason].every((text) => text === undefined || typeof text === "string"))
    return { approved, by, reason };
  throw new UsageError("An answer is { approved: true or false }, with optional text in `by` and `reason`.");
}

function shown({ id, callId, time, agent, session, context, op, target, input, reason, answer }: Pause): PausedCall {
  return { id, callId, time, agent, session, context, op, target, input, reason, answer };
}
