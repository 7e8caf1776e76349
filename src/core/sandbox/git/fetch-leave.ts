import { grantedBy } from "../../decide/approved.ts";
import { readGit } from "../../git/git.ts";
import { parseRemote, type Remote } from "../../git/remote.ts";
import type { Call } from "../../model/call.ts";
import { AmbitDenied } from "../../model/errors.ts";
import type { Grant, Permit } from "../../model/gate.ts";
import { REGISTRIES } from "../../policy/placeholders.ts";
import type { Workload } from "../workload.ts";
import type { UserGit } from "./user-git.ts";

/** `at` is where an alias in the address leads. */
export function fetchCall({ kind, shown, endpoint }: Remote, at?: string): Call {
  const target = at ?? (kind === "http" ? shown : endpoint);
  return { op: "network", target: shown, effects: [{ op: "network", target, repository: shown }] };
}

/** Decides which repositories one command may fetch with the user's login. Leave to reach a host is not enough. */
export class FetchLeave {
  readonly #workload: Workload;
  readonly #config: Buffer | undefined;
  readonly #grants: Grant[];
  readonly #refused = new Map<string, AmbitDenied>();
  #turn: Promise<unknown> = Promise.resolve();

  /** `config` is the project's, from before the command could add a remote to it. */
  constructor(workload: Workload, config: Buffer | undefined) {
    this.#workload = workload;
    this.#config = config;
    this.#grants = [...(workload.admitting.grants ?? [])];
  }

  reaches({ endpoint }: Remote): boolean {
    return this.#workload.gate.check({ op: "network", target: endpoint }, { grants: this.#grants }).verdict === "allow";
  }

  /** One question covers the host and the repository, and its answer holds for the rest of the command. */
  admit(remote: Remote, user: UserGit): Promise<Permit> {
    const turn = this.#turn.then(async () => {
      const refusal = this.#refused.get(remote.key);
      if (refusal) throw refusal;
      const { gate, admitting } = this.#workload;
      const reason = "Git would use your login to fetch it.";
      try {
        const permit = await gate.admit(fetchCall(remote), {
          ...admitting,
          grants: [...this.#grants],
          details: { ...admitting.details, fetches: remote.shown },
          objection: this.#isCovered(remote, user) ? undefined : { verdict: "ask", rule: "git's logins", reason },
        });
        this.#grants.push(...permit.grants.filter((grant) => !this.#grants.includes(grant)));
        return permit;
      } catch (error) {
        if (error instanceof AmbitDenied) this.#refused.set(remote.key, error);
        throw error;
      }
    });
    this.#turn = turn.catch(() => {});
    return turn;
  }

  #isCovered(remote: Remote, user: UserGit): boolean {
    const { gate, permit } = this.#workload;
    const { effects } = permit.analysis;
    const isAmong = (addresses: readonly string[]): boolean =>
      addresses.some((address) => parseRemote(address)?.key === remote.key);
    const isNamed = isAmong(effects.flatMap((effect) => (effect.op === "network" && effect.repository) || []));
    // A yes covers the repositories that its question showed.
    if (grantedBy(this.#grants)("network", remote.endpoint)) return isNamed;
    if (!this.reaches(remote)) return false;
    const { verdict, rule } = gate.policy.network(remote.endpoint);
    const isUsersRule = verdict === "allow" && rule?.match !== REGISTRIES;
    const wantsSubmodules = effects.some((effect) => {
      const [program, ...words] = effect.op === "spawn" ? (effect.meaning ?? effect.argv) : [];
      return program === "git" && (words[0] === "submodule" || words.some((word) => /^--recurs/.test(word ?? "")));
    });
    return (isUsersRule && (isNamed || wantsSubmodules)) || isAmong(this.#projectAddresses(user));
  }

  #projectAddresses({ settings }: UserGit): string[] {
    const question = ["config", "--file", "-", "-z", "--get-regexp", "^(remote|submodule)\\..*\\.url$"];
    const rewrites = settings
      .filter(({ key }) => /^url\..+\.insteadof$/.test(key))
      .sort((a, b) => b.value.length - a.value.length);
    return (readGit("/", question, { input: this.#config ?? "" }) ?? []).map((row) => {
      const address = row.slice(row.indexOf("\n") + 1);
      const rewrite = rewrites.find(({ value }) => address.startsWith(value));
      return rewrite
        ? rewrite.key.slice("url.".length, -".insteadof".length) + address.slice(rewrite.value.length)
        : address;
    });
  }
}
