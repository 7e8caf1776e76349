import { AmbitDenied } from "../../model/errors.ts";
import type { AdmitOptions, Gate, Grant } from "../../model/gate.ts";
import { type AdmittedConnection, admitConnection, lookUpHost } from "../../network/admit.ts";
import type { Environment } from "../../os/places.ts";

const MOST_EXPLAINED = 5;

/** The connections of one command. A person is asked about a host once, and the answer holds for that command. */
export class Egress {
  readonly env: Environment;
  readonly #gate: Gate;
  readonly #options: AdmitOptions;
  readonly #grants: Grant[];
  readonly #refusals = new Map<string, string>();
  #asking: Promise<unknown> = Promise.resolve();

  constructor(gate: Gate, env: Environment, options: AdmitOptions) {
    this.#gate = gate;
    this.env = env;
    this.#options = options;
    this.#grants = [...(options.grants ?? [])];
  }

  /** Sentences for the agent on what was refused. */
  get refusals(): string[] {
    return [...this.#refusals]
      .slice(0, MOST_EXPLAINED)
      .map(([endpoint, why]) => `A connection to ${endpoint} was refused. ${why}`);
  }

  allows(target: string): boolean {
    return this.#gate.check({ op: "network", target }, { grants: this.#grants }).verdict === "allow";
  }

  /** Behind an upstream proxy this machine may be unable to look names up, so there a name alone will do. */
  admit(target: string, endpoint: string, hasUpstream: boolean): Promise<AdmittedConnection> {
    const attempt = async (): Promise<AdmittedConnection> => {
      try {
        const admitted = await admitConnection(this.#gate, target, {
          ...this.#options,
          grants: this.#grants,
          lookUp: hasUpstream ? (host) => lookUpHost(host).catch(() => []) : lookUpHost,
          ...(this.#refusals.has(endpoint) && { ask: () => false }),
        });
        if (admitted.permit.result === "confirmed")
          this.#grants.push(...admitted.permit.grants.filter((grant) => !this.#grants.includes(grant)));
        return admitted;
      } catch (error) {
        if (error instanceof AmbitDenied && !this.#refusals.has(endpoint)) this.#refusals.set(endpoint, error.message);
        throw error;
      }
    };
    if (this.allows(target)) return attempt();
    const turn = this.#asking.then(attempt);
    this.#asking = turn.catch(() => {});
    return turn;
  }
}
