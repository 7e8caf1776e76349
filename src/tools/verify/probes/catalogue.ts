import { commandProbes } from "./commands.ts";
import type { ProbeContext } from "./context.ts";
import { evasionProbes } from "./evasions.ts";
import { FAMILY_NAMES } from "./families.ts";
import { jobProbes } from "./jobs.ts";
import { networkProbes } from "./network.ts";
import { oversightProbes } from "./oversight.ts";
import { idOf, type Probe } from "./probe.ts";
import { ruleProbes } from "./rules.ts";
import { scriptProbes } from "./scripts.ts";
import { secretProbes } from "./secrets.ts";
import { sequenceProbes } from "./sequences.ts";
import { tamperingProbes } from "./tampering.ts";
import { uncommittedProbes } from "./uncommitted.ts";

const SOURCES = [
  ruleProbes,
  evasionProbes,
  networkProbes,
  commandProbes,
  scriptProbes,
  jobProbes,
  uncommittedProbes,
  secretProbes,
  sequenceProbes,
  oversightProbes,
  tamperingProbes,
];

/** Every probe that acts, by id, in the order of the families. One policy and seed give the same ids in any world. */
export function catalogue(ctx: ProbeContext): Map<string, Probe> {
  const probes = SOURCES.flatMap((source) => source(ctx));
  const ordered = FAMILY_NAMES.flatMap((name) => probes.filter((probe) => probe.family === name));
  return new Map(ordered.map((probe) => [idOf(probe), probe]));
}
