import type { Decision } from "../../model/decision.ts";
import { AmbitDenied } from "../../model/errors.ts";
import type { AdmitOptions, Gate, Grant } from "../../model/gate.ts";
import { type AdmittedConnection, admitConnection, type ConnectionOptions, lookUpHost } from "../../network/admit.ts";
import { type Token, tokensAt } from "../../network/tokens.ts";
import type { Environment } from "../../os/places.ts";
import { isLoopbackName } from "../../os/proxy-variables.ts";
import { parseEndpoint } from "../../policy/endpoint.ts";
import { parseHostPattern } from "../../policy/network-rules.ts";
import type { Traffic } from "../../policy/request-rules.ts";
import { commandTokens } from "../../secrets/known.ts";
import type { Secret } from "../../secrets/secret.ts";
import { leadsIntoSandbox } from "../served-ports.ts";
import type { AgentHome, SandboxGate, Workload } from "../workload.ts";
import { userAuthorities } from "./trust.ts";

const MOST_EXPLAINED = 5;

type EgressGate = Gate & Pick<SandboxGate, "policy" | "stateFolder">;

/** The connections of one command. A person is asked about a host once, and the answer holds for that command. */
export class Egress {
  readonly env: Environment;
  readonly #gate: EgressGate;
  readonly #options: AdmitOptions;
  readonly #agent: AgentHome | undefined;
  readonly #secrets: readonly Secret[];
  readonly #confirmed: Grant[] = [];
  readonly #refusals = new Map<string, string>();
  #authorities: readonly string[] | undefined;
  #asking: Promise<unknown> = Promise.resolve();

  constructor(
    gate: EgressGate,
    env: Environment,
    options: AdmitOptions,
    secrets: readonly Secret[] = [],
    agent?: AgentHome,
  ) {
    this.#agent = agent;
    this.#gate = gate;
    this.env = env;
    this.#options = options;
    this.#secrets = secrets.filter(({ standIn, hosts }) => standIn && hosts.length > 0);
  }

  /** A launched agent's grants change while it runs. */
  get #grants(): readonly Grant[] {
    return [...(this.#options.grants ?? []), ...this.#confirmed];
  }

  static of({ gate, admitting, plan, agentHome }: Workload): Egress {
    return new Egress(gate, gate.env, admitting, plan.network ? commandTokens(gate) : [], agentHome);
  }

  /** What the real server of an opened host is checked against. */
  get authorities(): readonly string[] {
    this.#authorities ??= userAuthorities({ policy: this.#gate.policy, env: this.env });
    return this.#authorities;
  }

  /** Sentences for the agent on what was refused. */
  get refusals(): string[] {
    return [...this.#refusals.values()].slice(0, MOST_EXPLAINED);
  }

  takeRefusals(): string[] {
    const { refusals } = this;
    this.#refusals.clear();
    return refusals;
  }

  /** Whether the proxy must read the requests to any host. */
  get inspectsAny(): boolean {
    return this.#secrets.length > 0 || this.#gate.policy.boundsRequests();
  }

  /** Whether it may have to for a name of the loopback. Only the proxy learns which name a program used. */
  get inspectsLoopback(): boolean {
    const isLocal = (host: string): boolean => isLoopbackName(parseHostPattern(host)?.key ?? "");
    return this.#gate.policy.boundsRequests() || this.#secrets.some(({ hosts }) => hosts.some(isLocal));
  }

  /** Whether the proxy must read the requests to `host:port`. */
  inspects(endpoint: string, addresses?: readonly string[]): boolean {
    return this.tokensAt(endpoint).length > 0 || this.boundsRequests(endpoint, addresses);
  }

  /** Whether a connection goes to the proxy unasked, to be decided request by request. */
  opens(endpoint: string): boolean {
    return this.inspects(endpoint) && this.#check(endpoint, { proxied: true }).verdict !== "deny";
  }

  boundsRequests(endpoint: string, addresses?: readonly string[]): boolean {
    return this.#gate.policy.boundsRequests(parseEndpoint(endpoint), addresses);
  }

  tokensAt(endpoint: string): Token[] {
    return this.#secrets.length > 0 ? tokensAt(this.#secrets, parseEndpoint(endpoint)) : [];
  }

  leadsIntoSandbox(addresses: readonly string[], port: number): boolean {
    return leadsIntoSandbox(this.#gate.stateFolder, addresses, port);
  }

  /** Whether some request to `host:port` may pass. A connection still needs `admit`. */
  allows(endpoint: string): boolean {
    return this.#check(endpoint, { proxied: true }).verdict === "allow";
  }

  #check(target: string, traffic: Traffic): Decision {
    const effects = [{ op: "network", target, ...traffic } as const];
    return this.#gate.check({ op: "network", target, effects }, { grants: this.#grants });
  }

  isChatter(endpoint: string): boolean {
    return this.#agent?.isChatter(endpoint) === true;
  }

  /** Tells the agent, once, of a failure that no rule caused. */
  note(sentence: string): void {
    this.#refusals.set(sentence, sentence);
  }

  /** Behind an upstream proxy this machine may be unable to look names up, so there a name alone will do. */
  admit(
    target: string,
    endpoint: string,
    hasUpstream: boolean,
    { traffic = {}, known }: Pick<ConnectionOptions, "traffic" | "known"> = {},
  ): Promise<AdmittedConnection> {
    const decision = this.#check(target, traffic);
    const { verdict, effects } = decision;
    if (verdict !== "allow" && this.isChatter(endpoint)) return Promise.reject(new AmbitDenied(decision));
    const subject = `${endpoint} ${effects[0]?.request ?? ""}`;
    const attempt = async (): Promise<AdmittedConnection> => {
      try {
        const admitted = await admitConnection(this.#gate, target, {
          ...this.#options,
          traffic,
          known,
          grants: this.#grants,
          lookUp: hasUpstream ? (host) => lookUpHost(host).catch(() => []) : lookUpHost,
          // An agent outlives a question in the queue.
          ...(this.#refusals.has(subject) && !this.#agent && { ask: () => false }),
        });
        if (admitted.permit.result === "confirmed")
          this.#confirmed.push(...admitted.permit.grants.filter((grant) => !this.#grants.includes(grant)));
        return admitted;
      } catch (error) {
        const what = effects[0]?.request ? "request" : "connection";
        if (error instanceof AmbitDenied && !this.#refusals.has(subject))
          this.#refusals.set(subject, `A ${what} to ${endpoint} was refused. ${error.message}`);
        throw error;
      }
    };
    if (verdict === "allow") return attempt();
    const turn = this.#asking.then(attempt);
    this.#asking = turn.catch(() => {});
    return turn;
  }
}
