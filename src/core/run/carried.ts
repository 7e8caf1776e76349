import { ApprovalQueue, commandKey, grantsIn, queueAsker, signatureOf } from "../approvals/queue.ts";
import type { Pipeline } from "../gate/pipeline.ts";
import type { Call } from "../model/call.ts";
import { type AdmitOptions, type Grant, grantsOf, type Permit } from "../model/gate.ts";
import { isPathOperation } from "../model/operation.ts";
import { isWithinAny } from "../model/paths.ts";
import { type Asker, type ConfirmRequest, isYes } from "../model/question.ts";
import type { MountPlan } from "../sandbox/mounts/mount-plan.ts";

/** Carries a yes from the run of a command that raised the question to its next run. */
export class CarriedAnswers {
  /** Set once the run's mounts are planned. */
  mounts: MountPlan | undefined;
  readonly #pipeline: Pipeline;
  readonly #queue: ApprovalQueue;
  readonly #call: Call;
  readonly #command: { readonly command: string; readonly key: string };
  /** The yeses that this run has used. A question that it raises brings them back with its own. */
  #used: Grant[] = [];

  constructor(pipeline: Pipeline, call: Call, cwd: string, text: string) {
    const { agent, session, stateFolder } = pipeline;
    this.#pipeline = pipeline;
    this.#queue = new ApprovalQueue(stateFolder);
    this.#call = call;
    this.#command = { command: text, key: commandKey({ call, cwd, agent, session }) };
  }

  /** Admits the command with the yeses that wait for it. They are spent only if it passes. */
  async admit(options: AdmitOptions = {}): Promise<Permit> {
    const taken = this.#queue.takeFor(this.#command.key);
    const carried = taken.flatMap(grantsIn);
    const { by, reason } = taken.findLast(({ signature }) => signature?.by)?.signature ?? {};
    try {
      const permit = await this.#pipeline.admit(this.#call, {
        ...options,
        grants: [...(options.grants ?? []), ...carried],
        ...(taken.length > 0 && {
          continues: undefined,
          details: { ...options.details, approvals: taken.map(({ id }) => id), approver: by, approverReason: reason },
        }),
      });
      this.#used = [...carried, ...permit.grants.filter((grant) => isRepeatable(grant, permit))];
      return permit;
    } catch (error) {
      for (const request of taken) this.#queue.keepApproved(request);
      throw error;
    }
  }

  /** Asks about what the command attempts while it runs: by `given`, else the guard's `confirm`, else the queue. */
  asker(given: Asker | undefined): Asker {
    const ask = given ?? this.#pipeline.confirm ?? queueAsker(this.#pipeline.stateFolder);
    return async (question) => {
      const request = { ...question, during: { ...this.#command, earlier: [...this.#used] } };
      const answer = await ask(request);
      if (!isYes(answer) || question.signal.aborted) return answer;
      if (this.#comesTooLate(request)) this.#queue.approveForNextRun(request, signatureOf(answer));
      this.#used.push(...grantsOf(request));
      return answer;
    };
  }

  /** No yes adds a mount to a command that has started. */
  #comesTooLate({ effects }: ConfirmRequest): boolean {
    if (!this.mounts) return false;
    const { trees, byName, named, reading } = this.mounts;
    const changeable = [
      ...trees.flatMap(({ root, writable }) => (writable ? root : [])),
      ...byName.map(({ path }) => path),
      ...named,
    ];
    return effects.some(({ op, target }) =>
      op === "read" ? !reading.allows(target, false) : isPathOperation(op) && !isWithinAny(target, changeable),
    );
  }
}

/** What runs outside the sandbox, or cannot be undone, needs a yes of its own each time. */
function isRepeatable({ op, target, isFinal }: Grant, { decision }: Permit): boolean {
  if (op === "spawn") return !decision.effects.some((effect) => effect.outside && effect.target === target);
  return !isFinal && (op === "network" || isPathOperation(op));
}
