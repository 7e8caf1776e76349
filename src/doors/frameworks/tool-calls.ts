import type { Answer } from "../../core/approvals/pauses.ts";
import { nobodyToAsk } from "../../core/gate/ask.ts";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import type { Call } from "../../core/model/call.ts";
import type { Effect } from "../../core/model/effect.ts";
import { AmbitDenied, messageOf, UsageError, unlessThrown } from "../../core/model/errors.ts";
import { snapshotOf, stableJson } from "../../core/model/fields.ts";
import type { AdmitOptions } from "../../core/model/gate.ts";
import type { Asker } from "../../core/model/question.ts";
import { shorten, suggestion } from "../../core/model/text.ts";
import { misspeltRules } from "../../core/policy/misspelt-rules.ts";
import { checkedMapping } from "../library/declared-effects.ts";
import { type Guard, pipelineOf } from "../library/guard.ts";
import { runTool, type ToolEffects, toolCall } from "../library/tool.ts";
import { requireMappedArguments } from "../library/tool-schema.ts";
import { READY_TOOLS, type ReadyToolName } from "./catalogue.ts";
import { type CallRef, PausedCalls } from "./paused-calls.ts";

export interface AdapterOptions {
  /** What each of your tools does, by its name. A tool that is left out needs a `tool` rule. */
  // biome-ignore lint/suspicious/noExplicitAny: each tool has an input of its own
  readonly effects?: Readonly<Record<string, ToolEffects<any> | undefined>>;
  /** Adds the ready tools: all, or those named. */
  readonly ready?: boolean | readonly ReadyToolName[];
}

export interface ToolRequest extends CallRef {
  /** For a tool that acts only through the guard, as the ready ones do: what it is about to request. */
  readonly plan?: () => readonly Effect[] | Call;
  /** The tool runs elsewhere, so its result never comes by here. */
  readonly runsElsewhere?: true;
}

/** Some providers number their calls from one in every conversation, so the id alone is not enough. */
export function requestOf(callId: string, name: string, input: unknown): ToolRequest {
  return { id: [callId, name, input], callId, name, input };
}

/** A call as the pipeline gets it, with the copy of the input that the tool must get. */
interface Prepared {
  readonly call: Call;
  readonly input: unknown;
  readonly options?: AdmitOptions;
}

/** How long a call's effects are kept between `pause` and `run`. A run that was aborted never fetches them. */
const KEPT_MS = 10 * 60_000;

const OVERTAKEN =
  "Calls that ran beside this one have made it need a person. Make the call again, and it is asked about.";

const INVALID = "The call cannot be made as it is.";

/** By a policy's tool rules, the lists of tools that were compared with them. An adapter may be made for each request. */
const compared = new WeakMap<object, Set<string>>();

/** The logic that all adapters share: pause a call that needs a person, and admit it just before it acts. */
export class ToolCalls {
  readonly ready: readonly ReadyToolName[];
  readonly paused: PausedCalls;
  readonly #guard: Guard;
  readonly #pipeline: Pipeline;
  readonly #effects: NonNullable<AdapterOptions["effects"]>;
  /** The calls that `pause` has let pass, oldest first. */
  readonly #upcoming = new Map<string, { readonly since: number; readonly prepared: Promise<Prepared> }>();

  constructor(guard: Guard, { effects = {}, ready }: AdapterOptions, ownNames: readonly string[] = []) {
    const all = Object.keys(READY_TOOLS) as ReadyToolName[];
    this.ready = ready === true ? all : ready || [];
    for (const name of this.ready) {
      if (!all.includes(name)) throw new UsageError(`There is no ready tool "${name}". ${suggestion(name, all)}`);
    }
    for (const name of ownNames) this.mustNotBeReady(name);
    for (const each of Object.values(effects)) if (each && typeof each !== "function") checkedMapping(each);
    this.#guard = guard;
    this.#pipeline = pipelineOf(guard);
    this.#effects = effects;
    this.paused = new PausedCalls(guard);
  }

  /** Throws if an argument is mapped that the tool's schema lacks. */
  checkArguments(name: string, tool: object): void {
    requireMappedArguments(name, tool, this.#effectsOf(name), this.#pipeline.policy);
  }

  /** `tools` are the names of an agent's tools. */
  warnOfMisspeltRules(tools: readonly string[]): void {
    const rules = this.#pipeline.policy.rulesOf("tool");
    const [lists, list] = [compared.get(rules) ?? new Set<string>(), tools.join()];
    if (rules.length === 0 || lists.has(list)) return;
    compared.set(rules, lists.add(list));
    for (const warning of misspeltRules(rules, tools)) process.emitWarning(warning, "AmbitWarning");
  }

  /** A tool of the user's own that had a ready tool's name would be taken to guard itself. */
  mustNotBeReady(name: string): void {
    if (this.#isReady(name)) throw new UsageError(`Two tools are called "${name}". Leave it out of \`ready\`.`);
  }

  /**
   * The question for a person, if the call needs one. Whatever else is wrong with it is left for `run` to refuse.
   * `alias` is a second id for `paused.byAlias`.
   */
  async pause(request: ToolRequest, alias?: unknown): Promise<string | undefined> {
    let question: string | undefined;
    const ask: Asker = async (asked) => {
      const pause = await this.paused.open(request, asked);
      if (alias) await this.paused.link(alias, pause);
      question = pause.reason;
      // The yes may come weeks later, so the effects are then worked out afresh.
      this.#upcoming.delete(keyOf(request));
      return { pending: "The run is paused until a person answers.", approvalId: pause.id };
    };
    try {
      const { call, options } = await this.#expect(request);
      await this.#pipeline.refresh();
      if (this.#pipeline.check(call, options).verdict === "ask" && !(await this.paused.isAnswered(request))) {
        // It passes only if it has become allowed meanwhile. `run` will count it.
        (await this.#pipeline.admit(call, { ...options, ask })).withdraw();
      }
    } catch {
      // The pause itself arrives here as a refusal.
    }
    return question;
  }

  /** Does `work` if the call is allowed, or was approved as it was shown. Otherwise rejects with `AmbitDenied`. */
  async run<T>(request: ToolRequest, answer: Answer | undefined, work: (input: never) => T): Promise<Awaited<T>> {
    const expected = this.#take(request);
    const { call, input, options } = await (expected ?? this.#prepare(request)).catch((error) =>
      this.refuse(
        request,
        `The effects of ${request.name} could not be worked out, so it is refused. ${messageOf(error)}`,
      ),
    );
    const unanswered: Asker = (question) => {
      const isOvertaken = expected && question.effects.some(({ conditional }) => conditional);
      return this.#pipeline.confirm?.(question) ?? { refusal: isOvertaken ? OVERTAKEN : nobodyToAsk("confirm") };
    };
    const asking = answer
      ? await this.paused.resume(request, call, answer)
      : { ask: this.paused.storedAnswerOr(request, unanswered) };
    const reportsResult = !request.runsElsewhere;
    return runTool(this.#pipeline, call, () => work(input as never), { ...options, ...asking, reportsResult });
  }

  /** Like `run`, but a refusal or a guard failure becomes the tool's result. Errors from `work` are rethrown. */
  async runOr<T>(
    request: ToolRequest,
    answer: Answer | undefined,
    work: (input: never) => T,
    asResult: (refusal: string) => Awaited<T>,
  ): Promise<Awaited<T>> {
    let hasStarted = false;
    try {
      return await this.run(request, answer, (input) => {
        hasStarted = true;
        return work(input);
      });
    } catch (error) {
      if (hasStarted) throw error;
      return asResult(refusalText(error));
    }
  }

  /** Records a refusal that no rule gave, and throws it. */
  refuse({ name, input }: Pick<ToolRequest, "name" | "input">, reason: string): never {
    return this.#pipeline.refuse({ op: "tool", target: name, input }, reason);
  }

  /** Records a call that its framework cannot make, such as one whose input does not fit. */
  recordInvalid(request: Pick<ToolRequest, "name" | "input">, why: string): void {
    // A framework's message may quote the input.
    const reason = this.#pipeline.policy.settings.audit.inputs === false ? INVALID : shorten(why, 1000);
    unlessThrown(() => this.refuse(request, reason));
  }

  /** Records the call of a tool that does not exist, which is how a hallucination shows. */
  recordUnknown({ name, input }: Pick<ToolRequest, "name" | "input">, why: string): void {
    const call = { op: "tool", target: name, input } as const;
    unlessThrown(() => this.#pipeline.refuse(call, shorten(why, 1000), { unknownTool: true }));
  }

  #effectsOf(name: string): ToolEffects<unknown> | undefined {
    return Object.hasOwn(this.#effects, name) ? this.#effects[name] : undefined;
  }

  #isReady(name: string): name is ReadyToolName {
    return this.ready.includes(name as ReadyToolName);
  }

  /** Keeps the prepared call for `run`, so that the application's `effects` is called once. */
  #expect(request: ToolRequest): Promise<Prepared> {
    for (const [key, { since }] of this.#upcoming) {
      if (performance.now() - since < KEPT_MS) break;
      this.#upcoming.delete(key);
    }
    const prepared = this.#take(request) ?? this.#prepare(request);
    this.#upcoming.set(keyOf(request), { since: performance.now(), prepared });
    return prepared;
  }

  #take(request: ToolRequest): Promise<Prepared> | undefined {
    if (this.#upcoming.size === 0) return undefined;
    const key = keyOf(request);
    const upcoming = this.#upcoming.get(key);
    this.#upcoming.delete(key);
    if (!upcoming || performance.now() - upcoming.since > KEPT_MS) return undefined;
    // A plan looks at the disk, which the calls before this one may have changed.
    return this.#planOf(request) ? this.#prepare(request) : upcoming.prepared;
  }

  #planOf({ name, input, plan }: ToolRequest): ToolRequest["plan"] {
    return this.#isReady(name) ? () => READY_TOOLS[name].plan(this.#guard, input) : plan;
  }

  async #prepare(request: ToolRequest): Promise<Prepared> {
    const { name } = request;
    const plan = this.#planOf(request)?.();
    if (!plan) {
      const call = await toolCall(name, request.input, this.#effectsOf(name));
      return { call, input: call.input };
    }
    // Such a tool calls the guard itself, which records what it does and saves old versions for undo.
    const options = { keep: false, isQuiet: true };
    const input = snapshotOf(request.input);
    const byName = { op: "tool", target: name, input, needsNoRule: true } as const;
    if (!("op" in plan)) return { call: { ...byName, effects: plan }, input, options };
    const [rule, own] = [byName, plan].map((call) => this.#pipeline.check(call).verdict);
    if (rule === "deny" || own === "allow") return { call: byName, input, options };
    return { call: plan, input, options: { ...options, tool: { name, input } } };
  }
}

function keyOf({ callId, name, input }: ToolRequest): string {
  return stableJson([callId, name, input]);
}

/** What a model is told when its call did not run. */
export function refusalText(error: unknown): string {
  return `${error instanceof AmbitDenied ? "Refused by Ambit" : "The call failed"}: ${messageOf(error)}`;
}
