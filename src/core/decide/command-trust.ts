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
  const commands = effects.filter((effect) => effect.op === "spawn");
  for (const command of commands) {
    const { argv, meaning, by } = command;
    const inherited = by && trustByCommand.get(by)?.trust;
    const kind = command.wipes ? WIPES : command.onlyReports ? STATUS : undefined;
    const ruling = (inherited ? policy.assuming(inherited.verdict) : policy).command("spawn", argv, meaning, kind);
    const own = ruling.verdict === "deny" ? undefined : policy.command("shell", argv, meaning, kind);
    const isTrusted = own?.rule !== undefined && own.verdict !== "deny";
    trustByCommand.set(command, { ruling, trust: isTrusted ? own : inherited });
  }

  // `cd` and `echo` need no rule beside a command that has one.
  const hasRule = [...trustByCommand.values()].some(({ ruling }) => ruling.rule && ruling.verdict !== "deny");
  for (const [command, judged] of trustByCommand) {
    if (!hasRule || !command.builtin || judged.ruling.verdict === "allow") continue;
    trustByCommand.set(command, { ...judged, ruling: policy.assuming("allow").command("spawn", command.argv) });
  }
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
