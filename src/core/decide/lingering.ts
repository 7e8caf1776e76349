import type { Effect, SpawnEffect } from "../model/effect.ts";
import { matchesCommand } from "../policy/command-rules.ts";
import type { Policy } from "../policy/policy.ts";

/** These detach a job, so that `wait` no longer ends it. */
const DETACHERS = ["setsid", "disown"];
const ENDING_SIGNAL = /^-(2|9|15|(SIG)?(INT|KILL|TERM))$/;

/** Whether a command starts a background job, or one of the policy's `servers`. */
export function startsServer(effects: readonly Effect[], policy: Policy): boolean {
  return commandsOf(effects).some((command) => command.background || isListed(command, policy));
}

/** Whether a command leaves a background job or a server running when it returns. */
export function lingers(effects: readonly Effect[], policy: Policy): boolean {
  const commands = commandsOf(effects);
  return leavesJobs(commands) || commands.some((command) => !command.background && isListed(command, policy));
}

function commandsOf(effects: readonly Effect[]): SpawnEffect[] {
  return effects.filter((effect) => effect.op === "spawn");
}

function isListed({ meaning, argv }: SpawnEffect, policy: Policy): boolean {
  return policy.settings.sandbox.servers?.some((rule) => matchesCommand(rule, meaning ?? argv)) ?? false;
}

/** Each command of a background job counts as one job, which errs towards letting the job live. */
function leavesJobs(commands: readonly SpawnEffect[]): boolean {
  let jobs = 0;
  for (const command of commands) {
    if (DETACHERS.includes(command.argv[0] ?? "")) return true;
    if (!command.background) jobs = Math.max(0, jobs - jobsEndedBy(command));
    else if (!command.by?.background && command.argv[0] !== "cd") jobs++;
  }
  return jobs > 0;
}

function jobsEndedBy({ argv: [name, ...words] }: SpawnEffect): number {
  if (name !== "wait" && name !== "kill") return 0;
  if (words.length === 0) return name === "wait" ? Number.POSITIVE_INFINITY : 0;
  if (words.some((word) => word?.startsWith("-") && !ENDING_SIGNAL.test(word))) return 0;
  // A literal pid belongs to a process from before this command, so only `%N` and unknown words such as `$!` count.
  return words.filter((word) => word === undefined || word.startsWith("%")).length;
}
