import type { Effect, SpawnEffect } from "../model/effect.ts";
import { matchesCommand } from "../policy/command-rules.ts";
import type { Policy } from "../policy/policy.ts";

/** They take a job out of the reach of `wait`. */
const DETACHERS = ["setsid", "disown"];
const ENDING_SIGNAL = /^-(2|9|15|(SIG)?(INT|KILL|TERM))$/;

/** Whether a command leaves a background job running, or runs one of the policy's `servers` in the foreground. */
export function neverEnds(effects: readonly Effect[], policy: Policy): boolean {
  const servers = policy.settings.sandbox.servers ?? [];
  const commands = effects.filter((effect) => effect.op === "spawn");
  const isServer = ({ background, meaning, argv }: SpawnEffect): boolean =>
    !background && servers.some((rule) => matchesCommand(rule, meaning ?? argv));
  return leavesJobs(commands) || commands.some(isServer);
}

/** Each part of a job counts as one, which errs towards letting it live. */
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
  // A number that stands in the text is of a process from before it.
  return words.filter((word) => word === undefined || word.startsWith("%")).length;
}
