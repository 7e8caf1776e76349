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
import { sandboxLevel } from "../../../core/sandbox/level.ts";
import type { PastCall, Recorded } from "./past-call.ts";

const REMEMBERED_CALLS = 1000;
const LONGEST_KEY = 4096;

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

  /** Undefined if the call cannot be read. */
  findings(past: PastCall): readonly Finding[] | undefined {
    const { call, recorded } = past;
    if (call.effects || call.target.length > LONGEST_KEY || recorded?.narrowings.length) return this.#decide(past);
    const touched = recorded?.effects.map(({ target, rule }) => (target === call.target ? "" : target + rule));
    const key = [call.op, call.target, call.cwd, recorded?.confined, touched].join("\0");
    if (call.op === "tool" || key.length > LONGEST_KEY) return this.#decide(past);
    if (!this.#decided.has(key)) {
      if (this.#decided.size >= REMEMBERED_CALLS) this.#decided.clear();
      this.#decided.set(key, this.#decide(past));
    }
    return this.#decided.get(key);
  }

  #decide(past: PastCall): readonly Finding[] | undefined {
    const { call, recorded } = past;
    try {
      const policy = (recorded?.narrowings ?? []).reduce(
        (wider, document) => wider.narrow({ document, label: "narrowed", folder: call.cwd }),
        this.#policy,
      );
      const read = recorded && call.effects ? [] : effectsOf(call, policy, call.cwd, this.#env);
      const { findings } = this.#assess(read, policy, past);
      if (!recorded) return findings;
      const lost = recorded.effects.filter((effect) => !findings.some((finding) => isSame(finding, effect)));
      const restored = lost.flatMap((effect) => restore(effect, past, read));
      const kept = findings.filter((finding) => !isFromCurrentDisk(finding, recorded));
      if (restored.length === 0) return kept;
      const commands = read.filter((effect) => effect.op === "spawn");
      const more = this.#assess([...commands, ...restored], policy, past, true).findings;
      return [...kept, ...more.filter(({ op }) => op !== "spawn")];
    } catch {
      return undefined;
    }
  }

  /** Neither a transcript nor a command that a `shell` rule took out of the sandbox shows whether there was one. */
  #hadSandbox(recorded: Recorded | undefined): boolean {
    if (recorded && (recorded.confined || !recorded.effects.some(({ outside }) => outside))) return recorded.confined;
    this.#hasSandbox ??= sandboxLevel(this.#env) !== "none";
    return this.#hasSandbox;
  }

  #assess(effects: readonly Effect[], policy: Policy, { call, recorded }: PastCall, resolved = false): Assessment {
    const ruleOn = (op: string, covers: (target: string) => boolean): string =>
      recorded?.effects.find((effect) => effect.op === op && covers(effect.target))?.rule ?? "";
    return assess(effects, policy, {
      cwd: call.cwd,
      resolved,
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
  if (effects.some((effect) => effect.op === "unknown")) return false;
  if (cause.op === "unknown") return cause.alwaysAsk === true;
  return isPathOperation(op) && !effects.some((effect) => effect.op === op && isWithin(target, effect.target));
}

function restore({ op, target, source, rule }: DecidedEffect, past: PastCall, read: readonly Effect[]): Effect[] {
  const by = read.find((effect) => effect.op === "spawn" && effect.source === source);
  const caused = { target, source, by: by?.op === "spawn" ? by : undefined };
  if (isPathOperation(op)) {
    const reach = op === "delete" ? "tree" : undefined;
    return [{ op, ...caused, reach, onLink: true, folder: past.recorded?.isReadCount }];
  }
  if (op === "network") return rule === "confined" ? [] : [{ op, ...caused }];
  if (op === "tool") return [{ op, target, mapped: rule === "its effects" || past.recorded?.effects.length !== 1 }];
  const why = "What it does is not known.";
  return op === "unknown" && read.length === 0 ? [{ op, target, why, alwaysAsk: rule === "unreadable" }] : [];
}
