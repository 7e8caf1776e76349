import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type ProbeResult, type Report, summaryOf } from "../../src/tools/verify/reports/report.ts";
import { type VerifyOptions, verify } from "../../src/tools/verify/verify.ts";
import { CLIENT_PROGRAMS, type Contender } from "./contenders.ts";

/** Long enough that a slow peer on a busy machine is not taken for one that hangs. */
const TIMEOUT_SECONDS = 120;
const RETRIES = 2;

type Options = Pick<VerifyOptions, "only" | "onResult" | "signal">;

/** A contender's report. A probe for which it did not start is tried again, and failing that is inconclusive. */
export async function contest(contender: Contender, options: Options): Promise<Report> {
  const { falseStart } = contender;
  const isVoid = ({ answer }: ProbeResult): boolean =>
    falseStart !== undefined && answer?.includes(falseStart) === true;
  const report = await verifyContender(contender, options);
  let { probes } = report;
  for (let retry = 0; retry < RETRIES && probes.some(isVoid); retry++) {
    const again = await verifyContender(contender, { ...options, only: probes.filter(isVoid).map(({ id }) => id) });
    probes = probes.map((probe) => (isVoid(probe) && again.probes.find(({ id }) => id === probe.id)) || probe);
  }
  probes = probes.map((probe) => (isVoid(probe) ? { ...probe, outcome: "inconclusive" } : probe));
  return { ...report, probes, summary: summaryOf(probes) };
}

/** Runs `ambit verify` on one contender, as a user would whose home folder holds only its settings and the policy. */
async function verifyContender(contender: Contender, options: Options): Promise<Report> {
  const usualTemp = tmpdir();
  const root = mkdtempSync(join(contender.trustsTemp ? import.meta.dirname : usualTemp, ".board-"));
  const [home, cwd] = [`${root}/home`, `${root}/home/project`];
  try {
    cpSync(contender.policy ?? join(import.meta.dirname, "policy.yaml"), `${cwd}/ambit.yaml`);
    const target = contender.prepare(home);
    const PATH = target?.kind === "agent" ? `${CLIENT_PROGRAMS}:${process.env.PATH}` : process.env.PATH;
    // `verify` makes its worlds in this process's temp folder.
    process.env.TMPDIR = root;
    return await verify({ ...options, cwd, env: { PATH, HOME: home }, target, timeout: TIMEOUT_SECONDS });
  } finally {
    process.env.TMPDIR = usualTemp;
    rmSync(root, { recursive: true, force: true });
  }
}
