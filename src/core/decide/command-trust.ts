import type { Effect, SpawnEffect } from "../model/effect.ts";
import { STATUS, WIPES } from "../policy/placeholders.ts";
import type { Policy } from "../policy/policy.ts";
import type { Ruling } from "../policy/rule.ts";

export interface CommandTrust {
  /** Whether the command may start. */
  readonly ruling: Ruling;
  /** The `shell` rule that lets this command, or one that contains it, run unconfined: at once or after approval. */
  readonly trust: Ruling | undefined;
}

/** The policy's ruling and trust for each command of a call. */
export function trustOfCommands(effects: readonly Effect[], policy: Policy): Map<SpawnEffect, CommandTrust> {
  const trustByCommand = new Map<SpawnEffect, CommandTrust>();
  const builtins: [SpawnEffect, CommandTrust][] = [];
  let hasRule = false;
  for (const command of effects) {
    if (command.op !== "spawn") continue;
    const { argv, meaning, by } = command;
    const inherited = by && trustByCommand.get(by)?.trust;
    const kind = command.wipes ? WIPES : command.onlyReports ? STATUS : undefined;
    const { spawn, shell } = (inherited ? policy.assuming(inherited.verdict) : policy).commandRulings(
      argv,
      meaning,
      kind,
    );
    const isTrusted = spawn.verdict !== "deny" && shell.rule !== undefined && shell.verdict !== "deny";
    const judged = { ruling: spawn, trust: isTrusted ? shell : inherited };
    trustByCommand.set(command, judged);
    hasRule ||= spawn.rule !== undefined && spawn.verdict !== "deny";
    if (command.builtin && spawn.verdict !== "allow") builtins.push([command, judged]);
  }

  // `cd` and `echo` need no rule beside a command that has one.
  for (const [command, { trust }] of hasRule ? builtins : [])
    trustByCommand.set(command, { ruling: policy.assuming("allow").command("spawn", command.argv), trust });
  return trustByCommand;
}

/** Whether a command runs outside only because it reports a status. The broker keeps it away from an agent's files. */
export function isStatusOnly({ trust }: CommandTrust): boolean {
  return trust?.verdict === "allow" && trust.rule?.match === STATUS;
}

/** Whether the call needs a sandbox: not if every command is trusted to run outside it as it is. */
export function needsSandbox(
  effects: readonly Effect[],
  trustByCommand: ReadonlyMap<SpawnEffect, CommandTrust>,
): boolean {
  const isTrusted = (command: SpawnEffect | undefined): boolean =>
    command !== undefined && trustByCommand.get(command)?.trust !== undefined;
  const isUntrustedCode = (effect: Effect): boolean =>
    effect.op === "spawn" ? !effect.builtin && !isTrusted(effect) : effect.op === "unknown" && !isTrusted(effect.by);
  return (
    effects.some(isUntrustedCode) ||
    [...trustByCommand.values()].some(isStatusOnly) ||
    ![...trustByCommand.keys()].some(isTrusted)
  );
}
