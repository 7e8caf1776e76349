import type { AsyncLocalStorage } from "node:async_hooks";
import { resolve } from "node:path";
import type { Alerts } from "../alerts/alerts.ts";
import { newRecordId } from "../audit/record-id.ts";
import type { Call } from "../model/call.ts";
import type { Decision } from "../model/decision.ts";
import { AmbitDenied, AmbitError, messageOf } from "../model/errors.ts";
import { type AdmitOptions, type DecideOptions, type Gate, type Grant, grantsOf, type Permit } from "../model/gate.ts";
import type { Asker, Deferral } from "../model/question.ts";
import type { AuditRecord } from "../model/record.ts";
import type { Bounds, PolicyDocument } from "../policy/document.ts";
import { Policy } from "../policy/policy.ts";
import { type Environment, stateFolder } from "../system/places.ts";
import { loadPolicy } from "../system/policy-loader.ts";
import { realPath } from "../system/resolve.ts";
import { UndoStore } from "../undo/store.ts";
import { APPROVED, isGranted } from "./approved.ts";
import { askOnce } from "./ask.ts";
import { CreatedFiles } from "./created-files.ts";
import { type Context, type Decided, decide } from "./decider.ts";
import { refusal, withEffect } from "./explain.ts";
import { fingerprintOf } from "./fingerprint.ts";
import { keepWhatWouldBeLost, noteCreated, undoQuestion } from "./keeping.ts";
import { describeCall, type OnDenied, Recorder, shownTarget } from "./recorder.ts";
import { startFolder } from "./session.ts";

/** All that it takes to open a pipeline with the same bounds in another process. Plain data. */
export interface Origin {
  /** A file's path, or an object whose paths are relative to `cwd`. By default the nearest trusted `ambit.yaml`. */
  readonly policy?: string | PolicyDocument;
  readonly cwd?: string;
  /** The name in the audit trail. */
  readonly agent?: string;
  /** A named session keeps its first folder's policy, and knows the files that it made, across processes. */
  readonly session?: string;
  readonly narrowings?: readonly Bounds[];
}

export interface PipelineOptions extends Omit<Origin, "policy"> {
  readonly policy?: Origin["policy"] | Policy;
  /** Gives `HOME`, `AMBIT_HOME` and `PATH`. By default the process's own. */
  readonly env?: Environment;
  readonly confirm?: Asker;
  /** Milliseconds until an unanswered question is a no. Five minutes by default. */
  readonly confirmTimeout?: number;
  /** Called after each refusal. */
  readonly onDenied?: OnDenied;
  /** `false` runs commands unconfined, so those that cannot be read are asked about. */
  readonly sandbox?: boolean;
  /** The process decides one call and ends. */
  readonly oneCall?: boolean;
}

type Entry = Pick<AuditRecord, "op" | "target" | "rule" | "result"> & Partial<AuditRecord>;

/** What a pipeline shares with those narrowed from it. */
interface Shared {
  readonly recorder: Recorder;
  readonly openUndo: () => UndoStore;
  readonly confirm: Asker | undefined;
  readonly confirmTimeout: number;
  readonly records: WeakMap<Permit, AuditRecord>;
  undo?: UndoStore;
  approvedScope?: AsyncLocalStorage<{ grants: readonly Grant[] }>;
}

export async function openPipeline(options: PipelineOptions = {}): Promise<Pipeline> {
  const { policy: given, env = process.env, agent = "agent", session, oneCall, narrowings = [] } = options;
  const cwd = realPath(resolve(options.cwd ?? "."));
  const state = stateFolder(env);
  const start = session !== undefined && given === undefined ? startFolder(state, session, cwd) : cwd;
  const policy = given instanceof Policy ? given : await loadPolicy({ policy: given, cwd: start, env, oneCall });

  const context = {
    policy,
    cwd,
    agent,
    env,
    session: session ?? newRecordId(),
    stateFolder: state,
    sandbox: options.sandbox,
  };
  const pipeline = new Pipeline(
    { ...context, created: new CreatedFiles(state, session) },
    { policy: given instanceof Policy ? policy.files.at(-1) : given, cwd, agent, session },
    {
      recorder: new Recorder(state, policy.settings, env, options.onDenied),
      openUndo: () => new UndoStore(state, policy),
      confirm: options.confirm,
      confirmTimeout: options.confirmTimeout ?? 5 * 60_000,
      records: new WeakMap(),
    },
  );
  return narrowings.reduce((wider, bounds) => wider.narrow(bounds), pipeline);
}

/** The way of a call, written once: analyse, resolve, decide, ask, keep, record. Every interface goes through it. */
export class Pipeline implements Gate {
  readonly policy: Policy;
  readonly cwd: string;
  readonly agent: string;
  readonly session: string;
  readonly env: Environment;
  readonly stateFolder: string;
  readonly origin: Origin;
  readonly #context: Context;
  readonly #shared: Shared;

  constructor(context: Context, origin: Origin, shared: Shared) {
    this.policy = context.policy;
    this.cwd = context.cwd;
    this.agent = context.agent;
    this.session = context.session;
    this.env = context.env;
    this.stateFolder = context.stateFolder;
    this.origin = origin;
    this.#context = context;
    this.#shared = shared;
  }

  get undo(): UndoStore {
    this.#shared.undo ??= this.#shared.openUndo();
    return this.#shared.undo;
  }

  /** Whether a question can be put to a person at once. */
  get canAsk(): boolean {
    return this.#shared.confirm !== undefined;
  }

  get alerts(): Alerts {
    return this.#shared.recorder.alerts;
  }

  check(call: Call, options: DecideOptions = {}): Decision {
    return this.#decide(call, options).decision;
  }

  async admit(call: Call, options: AdmitOptions = {}): Promise<Permit> {
    const id = options.continues ?? newRecordId();
    const keeps = options.keep !== false;
    const decided = this.#weigh(call, options);
    const { decision, assessment, cwd } = decided;
    const refuse = (why: string, deferral?: Deferral): never =>
      this.#deny(
        id,
        call,
        { ...decision, reason: `${decision.reason} ${why}`.trim() },
        { ...options.details, cwd },
        deferral,
      );
    let own: string[] = [];
    const prepare = (): void => {
      if (keeps) keepWhatWouldBeLost({ id, summary: `${call.op} ${shownTarget(call, decision)}` }, decided, this);
      own = noteCreated(decided, this.#context);
    };
    if (!assessment || decision.verdict === "deny") return refuse("");

    if (decision.verdict === "ask") {
      const fingerprint = fingerprintOf(call, cwd, assessment.findings);
      const { agent, session } = this;
      const effects = decision.effects.filter(({ verdict }) => verdict === "ask");
      const shown = { op: call.op, target: shownTarget(call, decision), effects, reason: decision.reason };
      const question = { agent, session, project: this.policy.project, cwd, call, decision, fingerprint, ...shown };
      const answer = await askOnce(options.ask ?? this.#shared.confirm, question, this.#shared.confirmTimeout);
      if (!answer.yes) {
        if (answer.deferral?.proceeds) prepare();
        return refuse(answer.why, answer.deferral);
      }
      const again = this.#decide(call, options).assessment;
      if (!again || fingerprintOf(call, cwd, again.findings) !== fingerprint) {
        return refuse("The target changed while the question was open, so the yes has lapsed. Make the call again.");
      }
    }

    const isConfirmed = decision.verdict === "ask" || decision.effects.some(({ rule }) => rule === APPROVED);
    const result = isConfirmed ? "confirmed" : "allowed";
    let record: AuditRecord;
    try {
      prepare();
      record = this.#recordOf({ id, result, ...describeCall(call, decision, { ...options.details, cwd }) });
      if (!options.continues || isConfirmed) this.#shared.recorder.write(record);
    } catch (error) {
      const reason =
        error instanceof AmbitError
          ? error.message
          : `What the call would destroy cannot be kept (${messageOf(error)}).`;
      return this.refuse(call, reason);
    }
    const grants = [...this.#grantsOf(options), ...grantsOf(decision)];
    const permit: Permit = {
      id,
      result,
      decision,
      grants,
      paths: assessment.paths,
      covers: (op, path, isFolder) => {
        const { verdict } = assessment.files.ruling(this.policy, op, path, isFolder);
        return (
          verdict === "allow" ||
          (verdict === "ask" && (isGranted(grants, op, path) || this.#isRemembered(op, path, isFolder)))
        );
      },
      done: () => {
        if (assessment.files.changes.length > 0) this.undo.seal(id);
        this.#context.created.settle(own);
      },
    };
    this.#shared.records.set(permit, record);
    return permit;
  }

  refuse(call: Call, reason: string): never {
    return this.#deny(newRecordId(), call, refusal(call, "error", reason), { cwd: this.cwd });
  }

  async during<T>({ grants }: Permit, work: () => T | Promise<T>): Promise<T> {
    if (grants.length === 0) return work();
    this.#shared.approvedScope ??= new (process.getBuiltinModule("node:async_hooks").AsyncLocalStorage)();
    const scope = { grants };
    try {
      return await this.#shared.approvedScope.run(scope, work);
    } finally {
      // A timer that the work left behind must not keep its approval.
      scope.grants = [];
    }
  }

  recordOutcome(permit: Permit, outcome: Readonly<Record<string, unknown>>): void {
    const record = this.#shared.records.get(permit);
    try {
      if (record) this.record({ ...record, details: { outcome } });
    } catch (error) {
      // The call has acted, and its caller must learn how. The next call is refused.
      process.emitWarning(messageOf(error), "AmbitWarning");
    }
  }

  /** Writes a record in this agent's name. Throws if the audit trail cannot be written. */
  record(entry: Entry): void {
    this.#shared.recorder.write(this.#recordOf(entry));
  }

  /** A pipeline that allows only what both this one and `bounds` allow. It shares the log and the session. */
  narrow(bounds: Bounds, label = "narrowed"): Pipeline {
    const policy = this.policy.narrow({ document: bounds, label, folder: this.cwd });
    const origin = { ...this.origin, narrowings: [...(this.origin.narrowings ?? []), bounds] };
    return new Pipeline({ ...this.#context, policy }, origin, this.#shared);
  }

  async close(): Promise<void> {
    this.#shared.undo?.close();
    await this.#shared.recorder.close();
  }

  #recordOf(entry: Entry): AuditRecord {
    const { id = newRecordId(), op, target, rule, result, verdict = result === "denied" ? "deny" : "allow" } = entry;
    const { agent, session } = this;
    const details = { project: this.policy.project, ...entry.details };
    return { id, time: new Date().toISOString(), agent, session, op, target, rule, verdict, result, details };
  }

  #grantsOf({ grants = [] }: DecideOptions): readonly Grant[] {
    const inScope = this.#shared.approvedScope?.getStore()?.grants;
    return inScope ? [...grants, ...inScope] : grants;
  }

  #decide(call: Call, options: DecideOptions): Decided {
    if (this.alerts.isFrozen(this.agent)) {
      const reason = `${this.agent} is frozen after a burst of refusals. Stop, and ask the user to run \`ambit unfreeze\`.`;
      return { cwd: this.cwd, decision: refusal(call, "frozen", reason) };
    }
    return decide(
      call,
      this.#context,
      this.#shared.approvedScope ? { ...options, grants: this.#grantsOf(options) } : options,
    );
  }

  /** The decision, with the questions and refusals that only a real call raises. */
  #weigh(call: Call, options: AdmitOptions): Decided {
    const decided = this.#decide(call, options);
    const { objection, keep = true } = options;
    const raised = [
      objection && { op: call.op, target: call.target, ...objection },
      keep && undoQuestion(decided, this),
    ];
    const grants = this.#grantsOf(options);
    let { decision } = decided;
    for (const effect of raised) {
      if (effect && !(effect.verdict === "ask" && isGranted(grants, effect.op, effect.target)))
        decision = withEffect(decision, effect);
    }
    return decision === decided.decision ? decided : { ...decided, decision };
  }

  #isRemembered(op: "read" | "write" | "delete", target: string, folder: boolean): boolean {
    return this.check({ op, target, effects: [{ op, target, folder, onLink: true }] }).verdict === "allow";
  }

  #deny(id: string, call: Call, decision: Decision, details: AuditRecord["details"], deferral?: Deferral): never {
    const pending = deferral && { pending: true, approvalId: deferral.approvalId };
    try {
      this.record({ id, result: "denied", ...describeCall(call, decision, { ...details, ...pending }) });
    } catch (error) {
      // A question that is not on record must not be put to a host, which would act on a yes.
      throw new AmbitDenied(refusal(call, "error", messageOf(error)));
    }
    throw new AmbitDenied(decision, deferral);
  }
}
