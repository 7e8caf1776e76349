import { redact } from "../../core/audit/redact.ts";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import type { Call } from "../../core/model/call.ts";
import type { Effect } from "../../core/model/effect.ts";
import { effectLine, effectText } from "../../core/model/effect-text.ts";
import { AmbitDenied, messageOf, UsageError } from "../../core/model/errors.ts";
import type { Asker } from "../../core/model/question.ts";
import { suggestion } from "../../core/model/text.ts";
import { type Guard, pipelineOf } from "../library/guard.ts";
import { runTool, type ToolEffects, toolCall } from "../library/tool.ts";
import { READY_TOOLS, type ReadyToolName } from "./catalogue.ts";
import { PausedCalls } from "./paused-calls.ts";

export interface AdapterOptions {
  /** What each of your tools does, by its name. A tool that is left out needs a `tool` rule. */
  // biome-ignore lint/suspicious/noExplicitAny: each tool has an input of its own
  readonly effects?: Readonly<Record<string, ToolEffects<any> | undefined>>;
  /** Adds the ready tools: all, or those named. */
  readonly ready?: boolean | readonly ReadyToolName[];
}

/** A model's call of a tool. */
export interface ToolRequest {
  /** Plain data that identifies the call, and is the same after a resume. */
  readonly id: unknown;
  readonly name: string;
  readonly input: unknown;
  /** For a tool that acts only through the guard, as the ready ones do: what it is about to request. */
  readonly plan?: () => readonly Effect[] | Call;
}

/** Some providers number their calls from one in every conversation, so the id alone is not enough. */
export function requestOf(callId: string, name: string, input: unknown): ToolRequest {
  return { id: [callId, name, input], name, input };
}

/** What a person said when the call was paused. */
export interface Answer {
  readonly approved: boolean;
  readonly why?: string | undefined;
}

const REJECTED = "A person rejected this call.";

export const NOT_COVERED =
  "The approval does not cover this call: it was used already, or what it would do has changed. Make the call again.";

/** The logic that all adapters share: pause a call that needs a person, and admit it just before it acts. */
export class ToolCalls {
  readonly ready: readonly ReadyToolName[];
  readonly #guard: Guard;
  readonly #pipeline: Pipeline;
  readonly #effects: NonNullable<AdapterOptions["effects"]>;
  readonly #paused: PausedCalls;

  constructor(guard: Guard, { effects = {}, ready }: AdapterOptions, ownNames: readonly string[] = []) {
    const all = Object.keys(READY_TOOLS) as ReadyToolName[];
    this.ready = ready === true ? all : ready || [];
    for (const name of this.ready) {
      if (!all.includes(name)) throw new UsageError(`There is no ready tool "${name}". ${suggestion(name, all)}`);
    }
    for (const name of ownNames) this.mustNotBeReady(name);
    this.#guard = guard;
    this.#pipeline = pipelineOf(guard);
    this.#effects = effects;
    this.#paused = new PausedCalls(this.#pipeline.stateFolder);
  }

  /** A tool of the user's own that had a ready tool's name would be taken to guard itself. */
  mustNotBeReady(name: string): void {
    if (this.#isReady(name)) throw new UsageError(`Two tools are called "${name}". Leave it out of \`ready\`.`);
  }

  /**
   * The question for a person, if the call needs one. Whatever else is wrong with it is left for `run` to refuse.
   * `alias` is a second id for `recordRejection`, where the framework tells of a no with less than the whole id.
   */
  async pause(request: ToolRequest, alias?: unknown): Promise<string | undefined> {
    let question: string | undefined;
    const ask: Asker = (shown) => {
      const text = shown.effects
        .map(effectText)
        .map((effect) => `${effectLine(effect)}: ${effect.why}`)
        .join("\n");
      const { op, target, fingerprint, effects } = shown;
      const pause = { question: text, fingerprint, op, target: redact(target), rule: effects[0]?.rule ?? "otherwise" };
      for (const id of alias ? [request.id, alias] : [request.id]) this.#paused.save(this.#identity(id), pause);
      question = text;
      return { pending: "The run is paused until a person answers." };
    };
    try {
      const call = await this.#callOf(request);
      if (this.#pipeline.check(call).verdict === "ask")
        await this.#pipeline.admit(call, { ask, keep: !this.#planOf(request) });
    } catch {
      // The pause itself arrives here as a refusal.
    }
    return question;
  }

  /** For a framework that deals with a no by itself. Each pause is recorded once, and no later yes can use it. */
  recordRejection(id: unknown): void {
    const pause = this.#paused.use(this.#identity(id));
    if (!pause) return;
    const { op, target, rule, question } = pause;
    const details = { reason: `${REJECTED} It asked for: ${question}` };
    this.#pipeline.record({ op, target, rule, verdict: "ask", result: "denied", details });
  }

  /** The question of an earlier pause, for a framework that comes by again when it resumes. */
  questionAsked(id: unknown): string | undefined {
    return this.#paused.find(this.#identity(id))?.question;
  }

  /** Does `work` if the call is allowed, or was approved as it was shown. Otherwise rejects with `AmbitDenied`. */
  async run<T>(request: ToolRequest, answer: Answer | undefined, work: () => T): Promise<Awaited<T>> {
    const call = await this.#callOf(request);
    if (answer?.approved === false) this.#pipeline.refuse(call, `${REJECTED} ${answer.why ?? ""}`.trim());
    const usesGuard = this.#planOf(request) !== undefined;
    // Such a tool calls the guard itself, which records the call and saves old versions for undo.
    if (usesGuard && this.#pipeline.check(call).verdict === "allow") return await work();
    const ask: Asker = ({ fingerprint }) =>
      this.#paused.use(this.#identity(request.id))?.fingerprint === fingerprint || { pending: NOT_COVERED };
    return runTool(this.#pipeline, call, work, { keep: !usesGuard, ...(answer && { ask }) });
  }

  /** Like `run`, but a refusal or a guard failure becomes the tool's result. Errors from `work` are rethrown. */
  async runOr<T>(
    request: ToolRequest,
    answer: Answer | undefined,
    work: () => T,
    asResult: (refusal: string) => Awaited<T>,
  ): Promise<Awaited<T>> {
    let hasStarted = false;
    try {
      return await this.run(request, answer, () => {
        hasStarted = true;
        return work();
      });
    } catch (error) {
      if (hasStarted) throw error;
      return asResult(refusalText(error));
    }
  }

  #isReady(name: string): name is ReadyToolName {
    return this.ready.includes(name as ReadyToolName);
  }

  #planOf({ name, input, plan }: ToolRequest): ToolRequest["plan"] {
    return this.#isReady(name) ? () => READY_TOOLS[name].plan(this.#guard, input) : plan;
  }

  async #callOf(request: ToolRequest): Promise<Call> {
    const { name, input } = request;
    const plan = this.#planOf(request)?.();
    if (!plan) return toolCall(name, input, Object.hasOwn(this.#effects, name) ? this.#effects[name] : undefined);
    if (!("op" in plan)) return { ...(await toolCall(name, input, () => plan)), needsNoRule: true };
    const byName = { ...(await toolCall(name, input)), needsNoRule: true } as const;
    const [rule, own] = [byName, plan].map((call) => this.#pipeline.check(call).verdict);
    return rule === "deny" || own === "allow" ? byName : plan;
  }

  #identity(id: unknown): unknown {
    return [this.#pipeline.agent, this.#pipeline.cwd, id];
  }
}

/** What a model is told when its call did not run. */
export function refusalText(error: unknown): string {
  return `${error instanceof AmbitDenied ? "Refused by Ambit" : "The call failed"}: ${messageOf(error)}`;
}
