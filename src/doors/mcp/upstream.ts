import { setTimeout as sleep } from "node:timers/promises";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { messageOf } from "../../core/model/errors.ts";
import type { Grant, Permit } from "../../core/model/gate.ts";
import type { Policy } from "../../core/policy/policy.ts";
import type { Cancellation } from "./cancellation.ts";
import { type ClientLink, isStateless } from "./client-link.ts";
import { compose, failure, isRequest, type Message, type Request } from "./message.ts";
import { INTERNAL_ERROR } from "./protocol.ts";
import { type Channel, type ChannelListener, type LinkOptions, ServerLink } from "./server-link.ts";
import { type Exchange, type Outcome, TASK_NOTICES, Tasks } from "./tasks.ts";
import { isTighter } from "./tightening.ts";

const ROOTS_MS = 100;
const PASSED_FROM_APART = ["notifications/progress", ...TASK_NOTICES];

/** A request that may now reach the server. */
export interface Admitted {
  readonly request: Request;
  readonly permit: Permit;
  readonly pipeline: Pipeline;
  readonly cancellation: Cancellation;
}

/** A channel whose other end may be in a sandbox. */
export interface Instance extends Channel {
  /** The approved grants that exceed what this instance's sandbox allows. */
  beyondReach?(permit: Permit): readonly Grant[];
  /** Whether a file that it must not read has appeared in its sandbox. */
  showsSecret?(): Promise<boolean>;
  /** Runs `exchange`, and rejects with `AmbitError` if what the server changed meanwhile is refused. */
  supervise?(admitted: Admitted, exchange: () => Promise<Message | undefined>): Promise<Outcome>;
}

export interface Launching {
  readonly pipeline: Pipeline;
  readonly listener: ChannelListener;
  readonly grants: readonly Grant[];
}

export interface Server {
  readonly isConfined: boolean;
  /** A supervisor judges each of its changes, and keeps the old versions. */
  readonly isSupervised: boolean;
  start(launching: Launching): Promise<Instance>;
}

/** The server as the proxy sees it: one main instance, and a short-lived one for a call that needs wider bounds. */
export class Upstream {
  readonly link: ServerLink;
  readonly server: Server;
  readonly tasks: Tasks;
  readonly #client: ClientLink;
  readonly #options: LinkOptions;
  readonly #passing = new Set<ServerLink>();
  #main: Instance | undefined;
  /** The policy that the main instance's sandbox was built for, and the last that it was found fit for. */
  #policies: { readonly builtFor: Policy; fitFor: Policy } | undefined;
  #renewal: Promise<void> = Promise.resolve();

  constructor(server: Server, client: ClientLink, options: LinkOptions) {
    this.link = new ServerLink(options);
    this.server = server;
    this.tasks = new Tasks(this.link);
    this.#client = client;
    this.#options = options;
  }

  async start(pipeline: Pipeline): Promise<void> {
    this.#policies = { builtFor: pipeline.policy, fitFor: pipeline.policy };
    this.#main = await this.#connect(this.link, pipeline, []);
  }

  /** A sandbox keeps the bounds and masks that it was built with, so the server starts again when they fall short. */
  renew(pipeline: Pipeline): Promise<void> {
    const renewal = this.#renewal.then(async () => {
      if (!this.server.isConfined || this.link.failure !== undefined) return;
      if (this.#isTightened(pipeline.policy)) await this.#restart(pipeline, "under a tighter policy");
      else if (await this.#main?.showsSecret?.()) await this.#restart(pipeline, "to hide a new file from it");
    });
    this.#renewal = renewal.catch(() => {});
    return renewal;
  }

  run(admitted: Admitted): Promise<Message | undefined> {
    const grants = this.#main?.beyondReach?.(admitted.permit) ?? [];
    return this.tasks.run(admitted.request, async (exchange) => {
      const outcome = await (grants.length === 0
        ? runOn(this.link, this.#main, admitted, exchange)
        : this.#runApart(admitted, grants, exchange));
      if (!this.server.isSupervised) admitted.permit.done();
      return outcome;
    });
  }

  async close(): Promise<void> {
    await this.#renewal;
    await Promise.all([this.link, ...this.#passing].map((link) => link.close()));
  }

  async #connect(link: ServerLink, pipeline: Pipeline, grants: readonly Grant[]): Promise<Instance | undefined> {
    try {
      const instance = await this.server.start({ pipeline, listener: link.listen(), grants });
      link.attach(instance);
      return instance;
    } catch (error) {
      link.onEnd(`could not be started: ${messageOf(error).replace(/\.$/, "")}`);
      return undefined;
    }
  }

  #isTightened(policy: Policy): boolean {
    const policies = this.#policies;
    if (!policies || policy === policies.fitFor) return false;
    policies.fitFor = policy;
    return isTighter(policy, policies.builtFor);
  }

  async #restart(pipeline: Pipeline, why: string): Promise<void> {
    this.#options.warn(`${this.#options.name} is started again ${why}.`);
    const held = await this.link.detach(`was started again ${why}. Make the call again`);
    await this.start(pipeline);
    const greeted = this.#client.handshake && this.#greet(this.link);
    for (const message of held) this.#main?.send(message);
    await greeted;
  }

  /** Repeats the client's handshake. The last question gives the server time to ask for the client's roots. */
  async #greet(link: ServerLink): Promise<void> {
    await link.query("initialize", this.#client.handshake ?? {});
    link.pass(compose({ method: "notifications/initialized" }));
    await link.query("tools/list", {});
  }

  /** The instance ends with the call, so one approval covers one operation. */
  async #runApart(admitted: Admitted, grants: readonly Grant[], exchange: Exchange): Promise<Outcome> {
    const relays: Promise<void>[] = [];
    const link: ServerLink = new ServerLink({
      ...this.#options,
      onFailure: this.#options.warn,
      onMessage: (message) => {
        if (isRequest(message)) relays.push(this.#relay(message, link));
        else if (PASSED_FROM_APART.includes(message.method ?? "")) this.#options.onMessage(message);
      },
    });
    this.#passing.add(link);
    try {
      const instance = await this.#connect(link, admitted.pipeline, grants);
      admitted.cancellation.signal.addEventListener("abort", () => link.close());
      if (!isStateless(admitted.request)) {
        await this.#greet(link);
        await Promise.all(relays);
        // A server says nothing when it has taken in the client's roots.
        if (relays.length > 0) await sleep(ROOTS_MS);
      }
      return await runOn(link, instance, admitted, exchange);
    } finally {
      await link.close();
      this.#passing.delete(link);
    }
  }

  /** Under another id, because the main instance counts its requests from the same start. */
  async #relay({ id, method, params }: Request, link: ServerLink): Promise<void> {
    const answer = await this.#client.query(method, params);
    link.pass(
      answer ? compose({ id, result: answer.result, error: answer.error }) : failure(id, INTERNAL_ERROR, "No answer"),
    );
  }
}

async function runOn(
  link: ServerLink,
  instance: Instance | undefined,
  admitted: Admitted,
  exchange: Exchange,
): Promise<Outcome> {
  const send = async (): Promise<Message | undefined> =>
    admitted.cancellation.isCancelled ? undefined : exchange(link);
  return instance?.supervise ? instance.supervise(admitted, send) : { answer: await send() };
}
