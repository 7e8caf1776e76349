import type { AsyncLocalStorage } from "node:async_hooks";
import { rememberedRules } from "../approvals/remembered.ts";
import { type AgentSession, sessionAnswers } from "../approvals/session-answers.ts";
import type { SpawnEffect } from "../model/effect.ts";
import type { DecideOptions, Grant } from "../model/gate.ts";
import { isPathOperation } from "../model/operation.ts";
import { selfAndAbove } from "../model/paths.ts";
import { unescapeGlob } from "../policy/glob.ts";
import type { Policy } from "../policy/policy.ts";
import type { Ruling } from "../policy/rule.ts";
import type { Finding } from "./finding.ts";

export const APPROVED = "approved";
export const HOSTS_OWN = "the host's own folder";
export const FOR_SESSION = "approved for the session";

/** Returns a test of whether a person approved an operation. An approved path covers everything below it. */
export function grantedBy(grants: readonly Grant[]): (op: Grant["op"], target: string, request?: string) => boolean {
  const granted = new Set(grants.map(({ op, target, request = "" }) => `${op} ${target}\0${request}`));
  return (op, target, request = "") =>
    (isPathOperation(op) ? [...selfAndAbove(target)] : [target]).some((each) =>
      granted.has(`${op} ${each}\0${request}`),
    );
}

function sessionGrants(stateFolder: string, of: AgentSession): Grant[] {
  return sessionAnswers(stateFolder, of).map(({ op, match }) => ({ op, target: match }));
}

/** The paths that lasting answers open. A command's sandbox must hold them, whether it names them or not. */
export function answeredPaths(stateFolder: string, of: AgentSession): Grant[] {
  const remembered = rememberedRules(stateFolder, of.project).map(({ op, match }) => ({
    op,
    target: unescapeGlob(match),
  }));
  return [...remembered, ...sessionGrants(stateFolder, of)].filter(({ op }) => isPathOperation(op));
}

function rememberedRuling(remembered: Policy, { op, target, cause, isFolder, request }: Finding): Ruling {
  const command: SpawnEffect | undefined = cause.op === "spawn" ? cause : cause.by;
  const trust = command && remembered.command("shell", command.argv, command.meaning);
  if (trust?.verdict === "allow") return trust;
  if (isPathOperation(op)) return remembered.path(op, target, isFolder);
  if (op === "spawn" && command) return remembered.command("spawn", command.argv, command.meaning);
  if (op === "network" && !request) return remembered.network(target);
  return op === "tool" ? remembered.tool(target) : { verdict: "deny" };
}

/** Turns into `allow` the questions that a person has answered: for this call, this session or good. Refusals stay. */
export function withAnswers(
  findings: readonly Finding[],
  grants: readonly Grant[],
  policy: Policy,
  { stateFolder, agent, session }: { stateFolder: string; agent: string; session: string },
): Finding[] {
  const holdsForSession = grantedBy(sessionGrants(stateFolder, { agent, session, project: policy.project }));
  const isGranted = grantedBy(grants);
  const isHostsOwn = grantedBy(grants.filter((grant) => grant.isHostsOwn));
  // An approval names a real path. A symlink created there since must not redirect it.
  const place = { folder: policy.project, ignoresLinksIn: "/" };
  const remembered = rememberedRules(stateFolder, policy.project).map(({ id, op, match }) =>
    policy.replacedBy({ document: { allow: { [op]: match } }, label: `remembered as ${id}`, ...place }),
  );
  const meetsBuiltIn = ({ op, target, isFolder }: Finding): boolean =>
    isPathOperation(op) && policy.protects(op, target, isFolder);
  return findings.map((finding) => {
    // These answers name a tool, and say nothing of this input or of what came before it.
    if (finding.ruling.verdict !== "ask" || finding.ruling.isConditional) return finding;
    if (isGranted(finding.op, finding.target, finding.request))
      return {
        ...finding,
        ruling: { verdict: "allow" },
        basis: isHostsOwn(finding.op, finding.target) ? HOSTS_OWN : APPROVED,
      };
    // The same words can wipe something else, or only now wipe anything, since a client also reads its input.
    if (finding.cause.op === "spawn" && finding.cause.wipes) return finding;
    if (holdsForSession(finding.op, finding.target, finding.request) && !meetsBuiltIn(finding))
      return { ...finding, ruling: { verdict: "allow" }, basis: FOR_SESSION };
    const ruling = remembered.map((each) => rememberedRuling(each, finding)).find(({ verdict }) => verdict === "allow");
    return ruling ? { ...finding, ruling } : finding;
  });
}

/** Carries an approval into the calls that an admitted tool makes while it runs. */
export class ApprovedScope {
  /** Created lazily, as it slows every promise in the process. */
  #storage: AsyncLocalStorage<{ grants: readonly Grant[] }> | undefined;

  addTo<Options extends DecideOptions>(options: Options): Options {
    const grants = this.#storage?.getStore()?.grants;
    return grants ? { ...options, grants: [...(options.grants ?? []), ...grants] } : options;
  }

  async run<T>(grants: readonly Grant[], work: () => T | Promise<T>): Promise<T> {
    if (grants.length === 0) return work();
    this.#storage ??= new (process.getBuiltinModule("node:async_hooks").AsyncLocalStorage)();
    const scope = { grants };
    try {
      return await this.#storage.run(scope, work);
    } finally {
      // A timer that the work left behind must not keep its approval.
      scope.grants = [];
    }
  }
}
