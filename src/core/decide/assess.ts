import { type Effect, isTransfer, type PathEffect, type SpawnEffect, type UnknownEffect } from "../model/effect.ts";
import type { Analysis, ResolvedEffect } from "../model/gate.ts";
import { isPathOperation } from "../model/operation.ts";
import type { Facts } from "../policy/conditions/facts.ts";
import type { Policy } from "../policy/policy.ts";
import type { Ruling } from "../policy/rule.ts";
import { socketPathIn } from "../policy/socket-rules.ts";
import type { Outcomes } from "../policy/tool-rules.ts";
import type { IntendedChange } from "../undo/survey.ts";
import { type CommandTrust, isStatusOnly, needsSandbox, trustOfCommands } from "./command-trust.ts";
import { type FileContext, FileJudge } from "./file-judge.ts";
import type { Finding } from "./finding.ts";
import { judgeNetwork } from "./network-judge.ts";
import { judgeSocket } from "./socket-judge.ts";
import { TransferJudge } from "./transfers.ts";

export interface Circumstances extends FileContext {
  /** Whether the call's commands can run confined. */
  readonly sandbox: boolean;
  /** Whether `host:port` is a server inside the session's own sandbox. */
  isOwnServer(endpoint: string): boolean;
  /** What conditions on a tool are about. */
  readonly facts?: Facts | Outcomes | undefined;
}

export interface Assessment {
  readonly confined: boolean;
  readonly analysis: Analysis;
  /** The changes whose old versions undo must save beforehand. The supervisor or a snapshot saves the rest. */
  readonly unwatched: readonly IntendedChange[];
  readonly findings: readonly Finding[];
  readonly paths: readonly ResolvedEffect[];
  readonly files: FileJudge;
}

const isPathEffect = (effect: Effect): effect is PathEffect => isPathOperation(effect.op);
const NO_COMMANDS: ReadonlyMap<SpawnEffect, CommandTrust> = new Map();

/** Resolves each effect of a call and finds the rule for each part. */
export function assess(effects: readonly Effect[], policy: Policy, circumstances: Circumstances): Assessment {
  const trustByCommand = effects.some(({ op }) => op === "spawn") ? trustOfCommands(effects, policy) : NO_COMMANDS;
  const confined = circumstances.sandbox && needsSandbox(effects, trustByCommand);
  const files = new FileJudge(circumstances);
  const { findings } = files;
  const paths: ResolvedEffect[] = [];
  const outside: IntendedChange[] = [];
  const trustOf = (effect: Effect): Ruling | undefined => effect.by && trustByCommand.get(effect.by)?.trust;
  // A `shell` rule covers what no other rule says about its command's effects.
  const policyUnder = (trust: Ruling | undefined): Policy => (trust ? policy.assuming(trust.verdict) : policy);

  for (const effect of effects) {
    const trust = trustOf(effect);
    const own = policyUnder(trust);
    const isHeld = confined && !trust;
    const first = findings.length;
    const firstChange = files.changes.length;
    if (isPathEffect(effect)) {
      const target = files.judge(effect, own, isHeld);
      const isNew = effect.op === "write" ? files.plan.entries.get(target)?.isNew : undefined;
      paths.push({ op: effect.op, target, truncates: effect.truncates, isNew });
    } else if (isTransfer(effect)) paths.push({ op: effect.op, ...new TransferJudge(files, effect, own).judge() });
    else if (effect.op === "network" && socketPathIn(effect.target))
      findings.push(judgeSocket(effect, own, circumstances.cwd));
    else if (effect.op === "network") findings.push(...judgeNetwork(effect, own, isHeld ? circumstances : undefined));
    else if (effect.op === "spawn") findings.push(judgeCommand(effect, trustByCommand.get(effect), effects));
    else if (effect.op === "unknown") findings.push(...judgeUnknown(effect, trust, confined));
    else findings.push(judgeTool(effect, own, circumstances.facts));
    if (trust) creditTrust(findings, first, trust);
    if (trust && confined) for (const change of files.changes.slice(firstChange)) outside.push(change);
  }
  // Loops and pipelines run in no fixed order, so every path is checked against every link that the call creates.
  for (const effect of effects.length > 1 ? effects : []) {
    const trust = trustOf(effect);
    if (isPathEffect(effect)) files.judgeThroughPlan(effect, policyUnder(trust), confined && !trust);
  }
  const trusted = new Map<SpawnEffect, { isStatusOnly: boolean; isByPreset: boolean }>();
  trustByCommand.forEach((judged, command) => {
    if (judged.trust)
      trusted.set(command, { isStatusOnly: isStatusOnly(judged), isByPreset: judged.trust.rule?.preset !== undefined });
  });
  return {
    confined,
    analysis: { effects, trusted },
    unwatched: confined ? outside : files.changes,
    findings,
    paths,
    files,
  };
}

function creditTrust(findings: Finding[], first: number, { rule }: Ruling): void {
  for (const [offset, finding] of findings.slice(first).entries()) {
    if (!finding.ruling.rule) findings[first + offset] = { ...finding, ruling: { ...finding.ruling, rule } };
  }
}

function judgeCommand(cause: SpawnEffect, judged: CommandTrust | undefined, effects: readonly Effect[]): Finding {
  const { ruling, trust } = judged ?? { ruling: { verdict: "deny" } };
  const basis = cause.builtin && ruling.verdict === "allow" ? "shell builtin" : undefined;
  const note = trust?.verdict === "ask" && cause.argv[0] === "git" ? unreadCodeOf(cause, effects) : undefined;
  const noted = note && ruling.verdict === "ask" ? { ...ruling, note } : ruling;
  return { op: "spawn", target: cause.target, ruling: noted, cause, basis, outside: trust !== undefined };
}

/** Who approves a push does not expect to run the project's code with it, so the question says so. */
function unreadCodeOf(command: SpawnEffect, effects: readonly Effect[]): string | undefined {
  const whys = new Set(
    effects.flatMap((effect) => (effect.op === "unknown" && effect.by === command ? effect.why : [])),
  );
  return whys.size > 0 ? `${[...whys].join(" ")} That runs outside the sandbox too, with your logins.` : undefined;
}

/** Code that cannot be analysed never runs unconfined without a person's approval. */
function judgeUnknown(cause: UnknownEffect, trust: Ruling | undefined, confined: boolean): Finding[] {
  const { op, target, why, alwaysAsk } = cause;
  // The question about the command itself already gets that approval.
  if (trust) return trust.verdict === "ask" ? [] : [{ op, target, ruling: trust, cause }];
  if (confined && !alwaysAsk) return [{ op, target, ruling: { verdict: "allow" }, basis: "confined", cause }];
  const note = alwaysAsk
    ? why
    : `${why} Without a sandbox that needs a person's yes, or a \`shell\` rule. \`ambit doctor\` says why there is none.`;
  return [{ op, target, ruling: { verdict: "ask", note }, basis: "unreadable", cause }];
}

function judgeTool(cause: Effect, policy: Policy, facts: Circumstances["facts"]): Finding {
  const isMapped = cause.op === "tool" && cause.mapped;
  const ruling = (isMapped ? policy.assuming("allow") : policy).tool(cause.target, facts);
  const basis = ruling.unmet ? `the condition of ${ruling.unmet.name}` : isMapped ? "its effects" : undefined;
  return { op: "tool", target: cause.target, ruling, cause, basis };
}
