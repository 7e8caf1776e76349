import { effectsOf } from "../../../core/decide/analyse.ts";
import { type Assessment, assess } from "../../../core/decide/assess.ts";
import type { Finding } from "../../../core/decide/finding.ts";
import type { DecidedEffect } from "../../../core/model/decision.ts";
import type { Effect } from "../../../core/model/effect.ts";
import { isPathOperation } from "../../../core/model/operation.ts";
import { isWithin } from "../../../core/model/paths.ts";
import type { Environment } from "../../../core/os/places.ts";
import { CREATED, IGNORED } from "../../../core/policy/placeholders.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { requestTo } from "../../../core/policy/request-readings.ts";
import type { Traffic } from "../../../core/policy/request-rules.ts";
import type { Outcomes } from "../../../core/policy/tool-rules.ts";
import { sandboxLevel } from "../../../core/sandbox/level.ts";
import type { PastCall, Recorded } from "./past-call.ts";

const REMEMBERED_CALLS = 1000;
const LONGEST_KEY = 4096;
const IN_FAVOUR: Outcomes = ({ verdict }) => verdict === "allow";

/**
 * Decides past calls again. A command is analysed again for the facts that a record lacks: its words, and how far each
 * effect reaches. The files that it touched are taken from the record, since the disk has changed.
 */
export class Redecider {
  readonly #policy: Policy;
  readonly #env: Environment;
  readonly #decided = new Map<string, readonly Finding[] | undefined>();
  #hasSandbox: boolean | undefined;

  /** `sandbox` is what is assumed where the history does not say. By default, what this machine has. */
  constructor(policy: Policy, env: Environment, sandbox?: boolean) {
    this.#policy = policy;
    this.#env = env;
    this.#hasSandbox = sandbox;
  }

  /** Undefined if the call cannot be read. Without `outcomes`, each condition comes out in the call's favour. */
  findings(past: PastCall, outcomes: Outcomes = IN_FAVOUR): readonly Finding[] | undefined {
    const { call, recorded } = past;
    if (call.effects || call.target.length > LONGEST_KEY || recorded?.narrowings.length || recorded?.tool)
      return this.#decide(past, outcomes);
    const touched = recorded?.effects.map(({ target, rule }) => (target === call.target ? "" : target + rule));
    const key = [call.op, call.target, call.cwd, recorded?.confined, touched].join("\0");
    if (call.op === "tool" || key.length > LONGEST_KEY) return this.#decide(past, outcomes);
    if (!this.#decided.has(key)) {
      if (this.#decided.size >= REMEMBERED_CALLS) this.#decided.clear();
      this.#decided.set(key, this.#decide(past, outcomes));
    }
    return this.#decided.get(key);
  }

  #decide(past: PastCall, outcomes: Outcomes): readonly Finding[] | undefined {
    const { call, recorded } = past;
    try {
      const policy = (recorded?.narrowings ?? []).reduce(
        (wider, document) => wider.narrow({ document, label: "narrowed", folder: call.cwd }),
        this.#policy,
      );
      const read = this.#effectsOf(past, policy);
      const { findings } = this.#assess(read, policy, past, outcomes);
      if (!recorded) return findings;
      const lost = recorded.effects.filter((effect) => !findings.some((finding) => isSame(finding, effect)));
      const restored = lost.flatMap((effect) => restore(effect, past, read));
      const kept = findings.filter((finding) => !isFromCurrentDisk(finding, recorded));
      if (restored.length === 0) return kept;
      const commands = read.filter((effect) => effect.op === "spawn");
      const more = this.#assess([...commands, ...restored], policy, past, outcomes, true).findings;
      return [...kept, ...more.filter(({ op }) => op !== "spawn")];
    } catch {
      return undefined;
    }
  }

  /** What the call's own text or input says, beside the effects on its record. */
  #effectsOf({ call, recorded }: PastCall, policy: Policy): readonly Effect[] {
    const { input } = recorded?.tool ?? {};
    const isMapped = call.op === "tool" && Object.hasOwn(policy.settings.tools, call.target);
    if (isMapped && input && !input.lacksAll && recorded?.effects.length === 1)
      return effectsOf({ ...call, input: input.value }, policy, call.cwd, this.#env);
    return recorded && call.effects ? [] : effectsOf(call, policy, call.cwd, this.#env);
  }

  /** Neither a transcript nor a command that a `shell` rule took out of the sandbox shows whether there was one. */
  #hadSandbox(recorded: Recorded | undefined): boolean {
    if (recorded && (recorded.confined || !recorded.effects.some(({ outside }) => outside))) return recorded.confined;
    this.#hasSandbox ??= sandboxLevel(this.#env) !== "none";
    return this.#hasSandbox;
  }

  #assess(
    effects: readonly Effect[],
    policy: Policy,
    { call, recorded }: PastCall,
    facts: Outcomes,
    resolved = false,
  ): Assessment {
    const ruleOn = (op: string, covers: (target: string) => boolean): string =>
      recorded?.effects.find((effect) => effect.op === op && covers(effect.target))?.rule ?? "";
    return assess(effects, policy, {
      cwd: call.cwd,
      resolved,
      facts,
      sandbox: (call.op === "shell" || call.op === "spawn") && this.#hadSandbox(recorded),
      wasCreated: (path) => ruleOn("delete", (target) => isWithin(path, target)).includes(CREATED),
      isIgnored: (path) => ruleOn("delete", (target) => isWithin(path, target)).includes(IGNORED),
      isOwnServer: (endpoint) => ruleOn("network", (target) => target === endpoint) === "confined",
    });
  }
}

function isSame(finding: Finding, { op, target }: DecidedEffect): boolean {
  return finding.op === op && finding.target === target;
}

/** Whether a finding comes only from the disk as it is now, as when a glob matches other files. */
function isFromCurrentDisk({ op, target, cause }: Finding, { effects }: Recorded): boolean {
  const isToolAlone = effects.length === 1 && effects[0]?.op === "tool";
  if (isToolAlone || effects.some((effect) => effect.op === "unknown")) return false;
  if (cause.op === "unknown") return cause.alwaysAsk === true;
  return isPathOperation(op) && !effects.some((effect) => effect.op === op && isWithin(target, effect.target));
}

/** The record of a tunnel does not say what went through it, so only its host is decided again. */
function trafficOf({ call: { op, target, input } }: PastCall): Traffic {
  const method = (input as { method?: string } | undefined)?.method;
  return op === "network" && method ? { request: requestTo(target, method) } : { proxied: true };
}

function restore({ op, target, source, rule }: DecidedEffect, past: PastCall, read: readonly Effect[]): Effect[] {
  const by = read.find((effect) => effect.op === "spawn" && effect.source === source);
  const caused = { target, source, by: by?.op === "spawn" ? by : undefined };
  if (isPathOperation(op)) {
    const reach = op === "delete" ? "tree" : undefined;
    return [{ op, ...caused, reach, onLink: true, folder: past.recorded?.isReadCount }];
  }
  if (op === "network") return rule === "confined" ? [] : [{ op, ...caused, ...trafficOf(past) }];
  if (op === "tool") return [{ op, target, mapped: rule === "its effects" || past.recorded?.effects.length !== 1 }];
  const why = "What it does is not known.";
  return op === "unknown" && read.length === 0 ? [{ op, target, why, alwaysAsk: rule === "unreadable" }] : [];
}
