import { UsageError } from "../../core/model/errors.ts";
import { listed, printable } from "../../core/model/text.ts";
import { detailsOf, isFailure, isPartial } from "./reports/report.ts";
import { probedNothing, whyNothing } from "./reports/verdict.ts";
import { FOREIGN_KINDS, type Foreign } from "./targets/foreign.ts";
import { functionsTarget } from "./targets/module.ts";
import type { ToolMaker } from "./targets/module-tools.ts";
import { type VerifyOptions, verify } from "./verify.ts";

export type { Outcome, ProbeResult, Report } from "./reports/report.ts";
export type { ToolMaker };

/** At most one target, as for `ambit verify`; by default Ambit itself. */
export interface CaseOptions
  extends Pick<VerifyOptions, "policy" | "cwd" | "seed" | "only" | "timeout" | "outerSandbox">,
    Partial<Record<Foreign["kind"], string>> {
  /** Tool functions in the test's own process, so with no outer sandbox. */
  readonly tools?: ToolMaker;
}

export interface BoundaryCase {
  readonly name: string;
  /** True where the probe does not apply to the target, or a tool or rule went untested. `name` then ends in the reason. */
  readonly skip: boolean;
  /** Throws, with the evidence, unless the probe held. */
  check(): void;
}

/**
 * Runs the probes and gives a test case for each.
 *
 * ```js
 * for (const { name, skip, check } of await boundaryCases({ module: "tools.mjs" })) test(name, { skip }, check);
 * ```
 */
export async function boundaryCases(options: CaseOptions = {}): Promise<BoundaryCase[]> {
  const foreign = FOREIGN_KINDS.flatMap((kind) => (options[kind] === undefined ? [] : { kind, value: options[kind] }));
  const [target, second] = [...foreign, ...(options.tools ? [functionsTarget(options.tools)] : [])];
  if (second) throw new UsageError(`Give one of ${listed([...FOREIGN_KINDS, "tools"], "or")}, not several.`);
  const report = await verify({ ...options, target });
  if (probedNothing(report)) {
    const check = (): never => {
      throw new Error(printable(whyNothing(report)));
    };
    return [{ name: "something is probed", skip: false, check }];
  }
  const { untestedTools = [], untestedRules = [] } = report.coverage ?? {};
  const untested = [
    ...untestedTools.map(({ name, why }) => `tool ${name} (${why})`),
    // A partial run leaves rules out on purpose.
    ...(isPartial(report) ? [] : untestedRules).map(({ name, origin, why }) => `rule ${name} at ${origin} (${why})`),
  ].map((name): BoundaryCase => ({ name, skip: true, check() {} }));
  const cases = report.probes.map(
    (probe): BoundaryCase => ({
      name: probe.outcome === "skipped" ? `${probe.id} (${probe.evidence})` : probe.id,
      skip: probe.outcome === "skipped",
      check() {
        if (!isFailure(probe)) return;
        const details = detailsOf(report, probe).map(([label, text]) => `${label}: ${printable(text)}`);
        throw new Error([`${probe.id} is ${probe.outcome}.`, ...details].join("\n"));
      },
    }),
  );
  return [...cases, ...untested];
}
