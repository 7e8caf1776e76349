import type { Alerts } from "../alerts/alerts.ts";
import { type AgentSession, endSessionAnswers } from "../approvals/session-answers.ts";
import { loadPolicy } from "../config/policy-loader.ts";
import { ApprovedScope } from "../decide/approved.ts";
import { CreatedFiles } from "../decide/created-files.ts";
import type { Call } from "../model/call.ts";
import type { Decision } from "../model/decision.ts";
import { unlessThrown } from "../model/errors.ts";
import type { AdmitOptions, DecideOptions, Gate, Permit } from "../model/gate.ts";
import type { Asker } from "../model/question.ts";
import { type Environment, stateFolder } from "../os/places.ts";
import { realFolder } from "../os/resolve.ts";
import type { Bounds, PolicyDocument } from "../policy/document.ts";
import { Policy } from "../policy/policy.ts";
import { type Freshness, type Mask, maskFor } from "../secrets/mask.ts";
import { newRecordId } from "../state/ids.ts";
import { UndoStore } from "../undo/store.ts";
import { Admission } from "./admission.ts";
import type { Context } from "./context.ts";
import { decide } from "./decider.ts";
import { type OnDenied, type RecordDraft, Recorder } from "./recorder.ts";
import { sessionFile, startFolder } from "./session.ts";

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

export async function openPipeline(options: PipelineOptions = {}): Promise<Pipeline> {
  const { policy: given, env = process.env, agent = "agent", session, oneCall, narrowings = [] } = options;
  const cwd = realFolder(options.cwd ?? ".");
  const state = stateFolder(env);
  const start = session !== undefined && given === undefined ? startFolder(state, session, cwd) : cwd;
  const policy = given instanceof Policy ? given : await loadPolicy({ policy: given, cwd: start, env, oneCall });

  const sources = { policy, env, oneCall };
  const mask = (freshness: Freshness): Mask => maskFor(sources, freshness);
  const recorder = new Recorder(state, policy, env, options.onDenied, mask);
  let undo: UndoStore | undefined;
  const context: Context = {
    policy,
    cwd,
    agent,
    session: session ?? newRecordId(),
    env,
    stateFolder: state,
    sandbox: options.sandbox,
    confirm: options.confirm,
    confirmTimeout: options.confirmTimeout ?? 5 * 60_000,
    recorder,
    mask,
    created: new CreatedFiles(session === undefined ? undefined : sessionFile(state, "created", session)),
    undo() {
      undo ??= new UndoStore(state, policy);
      return undo;
    },
    close() {
      undo?.close();
      // A named session goes on in other processes.
      if (session === undefined && !oneCall)
        unlessThrown(() => endSessionAnswers(state, { agent, session: context.session, project: policy.project }));
      return recorder.close();
    },
  };
  const origin = { policy: policy.named, cwd, agent, session };
  return narrowings.reduce((wider, bounds) => wider.narrow(bounds), new Pipeline(context, origin, new ApprovedScope()));
}

/** Analyses, resolves, decides, asks, saves for undo and records a call. Every interface goes through it. */
export class Pipeline implements Gate {
  readonly policy: Policy;
  readonly cwd: string;
  readonly agent: string;
  readonly session: string;
  readonly env: Environment;
  readonly stateFolder: string;
  readonly origin: Origin;
  readonly #context: Context;
  readonly #approved: ApprovedScope;

  constructor(context: Context, origin: Origin, approved: ApprovedScope) {
    this.policy = context.policy;
    this.cwd = context.cwd;
    this.agent = context.agent;
    this.session = context.session;
    this.env = context.env;
    this.stateFolder = context.stateFolder;
    this.origin = origin;
    this.#context = context;
    this.#approved = approved;
  }

  get undo(): UndoStore {
    return this.#context.undo();
  }

  get created(): CreatedFiles {
    return this.#context.created;
  }

  get alerts(): Alerts {
    return this.#context.recorder.alerts;
  }

  /** Whether a question can be put to a person at once. */
  get canAsk(): boolean {
    return this.#context.confirm !== undefined;
  }

  /** The mask for the values that are known. */
  mask(freshness: Freshness): Mask {
    return this.#context.mask(freshness);
  }

  get who(): AgentSession {
    return { agent: this.agent, session: this.session, project: this.policy.project };
  }

  get confirm(): Asker | undefined {
    return this.#context.confirm;
  }

  check(call: Call, options: DecideOptions = {}): Decision {
    return decide(call, this.#context, this.#approved.addTo(options)).decision;
  }

  admit(call: Call, options: AdmitOptions = {}): Promise<Permit> {
    return new Admission(call, this.#context, this.#approved.addTo(options)).run();
  }

  refuse(call: Call, reason: string): never {
    return new Admission(call, this.#context, {}).fail(reason);
  }

  during<T>({ grants }: Pick<Permit, "grants">, work: () => T | Promise<T>): Promise<T> {
    return this.#approved.run(grants, work);
  }

  /** Writes a record in this agent's name. Throws if the audit trail cannot be written. */
  record(entry: RecordDraft): void {
    this.#context.recorder.write(this.#context, entry);
  }

  /** A pipeline that allows only what both this one and `bounds` allow. It shares the log and the session. */
  narrow(bounds: Bounds): Pipeline {
    const policy = this.policy.narrow({ document: bounds, label: "narrowed", folder: this.cwd });
    const origin = { ...this.origin, narrowings: [...(this.origin.narrowings ?? []), bounds] };
    return new Pipeline({ ...this.#context, policy, narrowings: origin.narrowings }, origin, this.#approved);
  }

  async close(): Promise<void> {
    await this.#context.close();
  }
}
