import type { Pipeline } from "../gate/pipeline.ts";
import { printable, some } from "../model/text.ts";
import type { Session } from "../sandbox/session.ts";
import type { OpenedDotenv } from "../supervisor/protocol.ts";

const MOST_NAMES = 20;
const told = new WeakMap<Session, Set<string>>();

/** Records that a program got stand-ins, and words that for the agent: once a session for each version of a file. */
export function noteOnDotenv(
  { path, state, withheld }: OpenedDotenv,
  pipeline: Pipeline,
  session: Session,
  call: string,
): string | undefined {
  const states = told.get(session) ?? new Set();
  const key = `${state} ${withheld}`;
  if (withheld.length === 0 || states.has(key)) return undefined;
  told.set(session, states.add(key));
  const rule = pipeline.policy.path("read", path, false).rule?.name ?? "otherwise";
  const details = { call, outcome: { standIns: withheld } };
  pipeline.record({ op: "read", target: path, rule, result: "allowed", details });
  const [name] = withheld;
  return (
    `A program read ${printable(path)} and got stand-ins for ${some(withheld, MOST_NAMES)}. If it needs a real value, ` +
    `ask the user to add \`secrets: { ${name}: plain }\` to the policy, or \`{ hosts: [HOST] }\` in place of \`plain\` for a token.`
  );
}
