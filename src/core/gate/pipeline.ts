import type { Alerts } from "../alerts/alerts.ts";
import type { AgentSession } from "../approvals/session-answers.ts";
import { ApprovedScope } from "../decide/approved.ts";
import type { CreatedFiles } from "../decide/created-files.ts";
import type { Call } from "../model/call.ts";
import type { Decision } from "../model/decision.ts";
import type { Fields } from "../model/fields.ts";
import type { AdmitOptions, CheckOptions, Gate, Permit } from "../model/gate.ts";
import { isPathOperation } from "../model/operation.ts";
import type { Asker } from "../model/question.ts";
import type { Environment } from "../os/places.ts";
import type { Bounds } from "../policy/document.ts";
import type { Policy } from "../policy/policy.ts";
import type { Freshness, Mask } from "../secrets/mask.ts";
import type { UndoStore } from "../undo/store.ts";
import { Admission } from "./admission.ts";
import type { Context } from "./context.ts";
import { decide } from "./decider.ts";
import { derivedContext, type LiveContext } from "./live-context.ts";
import { narrowed } from "./narrowing.ts";
import { type Identity, type Opened, type Origin, openContext, type PipelineOptions } from "./open-context.ts";
import type { RecordDraft } from "./recorder.ts";

export type { Identity, Origin, PipelineOptions };

/** File operations come in bursts, and a look at the policy's files would cost as much as one of them. */
const FILE_CALLS_TRUST_MS = 10;

export async function openPipeline(options: PipelineOptions = {}): Promise<Pipeline> {
  const life = { isOver: false };
  const pipeline = new Pipeline(await openContext(options, () => life.isOver), life, new ApprovedScope());
  return (options.narrowings ?? []).reduce((wider, bounds) => wider.narrow(bounds), pipeline);
}

/** Analyses, resolves, decides, asks, saves for undo and records a call. Every interface goes through it. */
export class Pipeline implements Gate {
  readonly cwd: string;
  readonly agent: string;
  readonly session: string;
  /** What conditions know as `context`. */
  readonly context: Fields | undefined;
  readonly env: Environment;
  readonly stateFolder: string;
  readonly origin: Origin;
  readonly #live: LiveContext;
  readonly #release: Opened["release"];
  readonly #life: { isOver: boolean };
  readonly #approved: ApprovedScope;

  constructor({ live, origin, release }: Opened, life: { isOver: boolean }, approved: ApprovedScope) {
    const context = live.current;
    this.cwd = context.cwd;
    this.agent = context.agent;
    this.session = context.session;
    this.context = context.appContext;
    this.env = context.env;
    this.stateFolder = context.stateFolder;
    this.origin = origin;
    this.#live = live;
    this.#release = release;
    this.#life = life;
    this.#approved = approved;
  }

  get #context(): Context {
    return this.#live.current;
  }

  get policy(): Policy {
    return this.#context.policy;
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

  /** Brings `policy` up to date, for a door that reads it before it has a call admitted. */
  async refresh(): Promise<void> {
    await this.#live.refresh(0);
  }

  check(call: Call, options: CheckOptions = {}): Decision {
    return decide(call, this.#context, this.#approved.addTo(options)).decision;
  }

  admit(call: Call, options: AdmitOptions = {}): Promise<Permit> {
    const run = (): Promise<Permit> => new Admission(call, this.#live, this.#approved.addTo(options)).run();
    // Recording the refusal opens the log again.
    if (this.#context.isClosed()) return run().finally(() => this.#context.recorder.close());
    return this.#live.refresh(isPathOperation(call?.op) ? FILE_CALLS_TRUST_MS : 0)?.then(run) ?? run();
  }

  refuse(call: Call, reason: string, details?: AdmitOptions["details"]): never {
    return new Admission(call, this.#live, { details }).fail(reason);
  }

  during<T>({ grants }: Pick<Permit, "grants">, work: () => T | Promise<T>): Promise<T> {
    return this.#approved.run(grants, work);
  }

  /** Writes a record in this agent's name. Throws if the audit trail cannot be written. */
  record(entry: RecordDraft): void {
    this.#context.recorder.write(this.#context, entry);
  }

  /** A pipeline that allows only what both this one and `bounds` allow. It shares the log. */
  narrow(bounds: Bounds | undefined, identity: Identity = {}): Pipeline {
    const { origin, derive } = narrowed(this.origin, this.#context, bounds, identity);
    const life = { isOver: false };
    const live = derivedContext(this.#live, (wider) => ({
      ...derive(wider),
      isClosed: () => life.isOver || wider.isClosed(),
    }));
    return new Pipeline({ live, origin, release: this.#release }, life, this.#approved);
  }

  /** Has this pipeline, and those narrowed from it, refuse every call from now on. */
  end(): void {
    this.#life.isOver = true;
  }

  /** Completes the log, and releases what the pipeline holds open. */
  async close(): Promise<void> {
    await this.#release();
  }
}
