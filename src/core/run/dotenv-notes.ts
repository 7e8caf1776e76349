import type { Pipeline } from "../gate/pipeline.ts";
import { printable, some } from "../model/text.ts";
import type { Session } from "../sandbox/session.ts";
import type { Workload } from "../sandbox/workload.ts";
import type { OpenedDotenv } from "../supervisor/protocol.ts";

const MOST_NAMES = 20;

/** Records that a program got stand-ins, and words that for the agent. The remedy comes once a session. */
export function noteOnDotenv(
  { path, state, withheld }: OpenedDotenv,
  pipeline: Pipeline,
  session: Session,
  call: string,
  workload: Workload,
): string | undefined {
  const key = `dotenv${state} ${withheld}`;
  if (withheld.length === 0) return undefined;
  const rule = pipeline.policy.path("read", path, false).rule?.name ?? "otherwise";
  const details = { call, outcome: { standIns: withheld } };
  pipeline.record({ op: "read", target: path, rule, result: "allowed", details });
  const fact = `A program read ${printable(path)} and got stand-ins for ${some(withheld, MOST_NAMES)}.`;
  if (session.told.has(key)) return fact;
  session.told.add(key);
  return `${fact} If it needs a real value, ask the user to ${secretRemedy(withheld[0] as string, workload)}.`;
}

/** How a person lets a command have a secret. A launched agent gets no `plain` one, since nothing masks its output. */
export function secretRemedy(name: string, { agentHome }: Workload): string {
  return agentHome
    ? `add \`secrets: { ${name}: { hosts: [HOST] } }\` to the policy, or export it and launch with \`--pass-env ${name}\``
    : `add \`secrets: { ${name}: plain }\` to the policy, or \`{ hosts: [HOST] }\` in place of \`plain\` for a token, and run \`ambit trust\``;
}
