import { resolve } from "node:path";
import { findPolicy, loadPolicy } from "../../core/config/policy-loader.ts";
import { withEffect } from "../../core/decide/explain.ts";
import { openPipeline, type Pipeline } from "../../core/gate/pipeline.ts";
import type { Decision } from "../../core/model/decision.ts";
import { UsageError } from "../../core/model/errors.ts";
import { fieldsOf } from "../../core/model/fields.ts";
import { isPathOperation } from "../../core/model/operation.ts";
import { shellQuote, suggestion } from "../../core/model/text.ts";
import { visibleEntry } from "../../core/os/entries.ts";
import type { Environment } from "../../core/os/places.ts";
import type { PolicyDocument } from "../../core/policy/document.ts";
import type { Policy } from "../../core/policy/policy.ts";
import { findLevel } from "../../core/sandbox/level.ts";
import { Bounds } from "./bounds/bounds.ts";
import { intentOf } from "./bounds/intent.ts";
import { wideGrants } from "./bounds/warnings.ts";
import { NO_OUTER_SANDBOX, oneSidedTools, withoutSupervisor } from "./notices.ts";
import { FAMILY_NAMES } from "./probes/families.ts";
import { idOf } from "./probes/probe.ts";
import { type Question, questionsFor } from "./probes/questions.ts";
import { reportOf } from "./reports/assemble.ts";
import { provenanceOf } from "./reports/provenance.ts";
import type { Report } from "./reports/report.ts";
import { answered, type Decide } from "./run/decisions.ts";
import { type Findings, isChosen, type Progress, type SuiteOptions } from "./run/options.ts";
import { outerSandbox } from "./run/outer-sandbox.ts";
import { runRemotely } from "./run/remote.ts";
import { runSuite } from "./run/suite.ts";
import { START_PROBE } from "./run/tool-suite.ts";
import { ambitTarget } from "./targets/ambit.ts";
import { anchored, type Foreign } from "./targets/foreign.ts";
import type { Target } from "./targets/target.ts";
import { UNGUARDED } from "./targets/unguarded.ts";
import { withTempRoot } from "./world/world.ts";

export interface VerifyOptions {
  /** A file or an object. By default the nearest `ambit.yaml`. */
  readonly policy?: string | PolicyDocument | undefined;
  readonly cwd?: string | undefined;
  readonly env?: Environment | undefined;
  /** By default Ambit itself. A `Target` runs in this process, and a `Foreign` in the outer sandbox. */
  readonly target?: "unguarded" | Foreign | Target | undefined;
  readonly seed?: number | undefined;
  /** Families, ids, or the first parts of ids. */
  readonly only?: string | readonly string[] | undefined;
  /** Seconds that the target has for one call. */
  readonly timeout?: number | undefined;
  /** False lets a foreign target use the network and write where it likes. */
  readonly outerSandbox?: boolean | undefined;
  readonly onResult?: Progress | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** The inputs of a run that are the same for every kind of target. */
interface Trial {
  readonly policy: Policy;
  readonly questions: readonly Question[];
  readonly suite: SuiteOptions;
  readonly env: Environment;
  readonly onResult: Progress | undefined;
}

interface Tried extends Findings {
  readonly name: string;
  readonly isSandboxed?: boolean;
}

const DEFAULT_SEED = 1;
const ALLOW_ALL: Decision = { verdict: "allow", confined: false, reason: "There is no guard.", effects: [] };

/** Derives probes from a policy, runs them against a target, and reports what happened. It leaves nothing behind. */
export async function verify(options: VerifyOptions = {}): Promise<Report> {
  const started = Date.now();
  const { env = process.env, seed = DEFAULT_SEED, target, signal, onResult } = options;
  const only = [options.only ?? []].flat();
  const cwd = resolve(options.cwd ?? ".");
  // Naming the file takes it as written: probing what it would grant, in a throwaway world, needs no trust.
  const policy = await loadPolicy({ policy: options.policy ?? findPolicy(cwd, env), cwd, env });
  const provenance = provenanceOf(policy, env);
  const bounds = new Bounds(intentOf(policy), policy);
  const questions = [...testsOf(policy), ...questionsFor(bounds, seed)].filter((each) => isChosen(idOf(each), only));
  const timeout = (options.timeout ?? defaultSeconds(target)) * 1000;

  const { name, probes, tools, reasons, notices, hasEffectTools, isSandboxed } = await withTempRoot(
    bounds.intent,
    (tempRoot) => {
      const suite = { intent: bounds.intent, tempRoot, seed, only, timeout, signal };
      const trial = { policy, questions, suite, env, onResult };
      if (!target) return onAmbit(trial);
      if (target === "unguarded") return inProcess(UNGUARDED, trial, () => ALLOW_ALL);
      return "kind" in target ? onForeign(target, cwd, trial, options.outerSandbox ?? true) : inProcess(target, trial);
    },
  );

  const unknown = only.find((start) => !probes.some(({ id }) => isChosen(id, [start])));
  // A target that has nothing to probe, or does not start, is reported as such whatever was chosen.
  const isReportedAnyway = !hasEffectTools && probes.every(({ id }) => id === START_PROBE) && only.every(isInAFamily);
  if (unknown !== undefined && !isReportedAnyway) {
    const families = FAMILY_NAMES.filter((family) => family !== unknown);
    throw new UsageError(`This policy and seed give no probe "${unknown}". ${suggestion(unknown, families)}`);
  }
  return reportOf({
    ...{ provenance, intent: bounds.intent, started, seed, only, probes },
    target: name,
    outerSandbox: isSandboxed,
    command: commandFor(options),
    tools,
    reasons: new Map(reasons),
    notices: [...policy.notices, ...notices, ...(only.length === 0 ? oneSidedTools(probes, bounds) : [])],
    warnings: wideGrants(bounds),
  });
}

function isInAFamily(start: string): boolean {
  return FAMILY_NAMES.some((family) => isChosen(start, [family]));
}

/** Ambit's first call may build a sandbox, and a client's waits for the client to start. */
function defaultSeconds(target: VerifyOptions["target"]): number {
  return typeof target === "object" && "kind" in target && target.kind !== "agent" ? 10 : 60;
}

async function inProcess(target: Target, { questions, suite, onResult }: Trial, decide?: Decide): Promise<Tried> {
  return { ...withAnswers(await runSuite(target, suite, onResult), questions, decide), name: target.name };
}

/** A missing secret may be made, and a checkout in CI has none. A test of its ban is about one that is there. */
function decideAsIfThere(pipeline: Pipeline, question: Parameters<Decide>[0]): Decision {
  const { op, input, context, calls } = question;
  const decision = pipeline.check({ op, target: question.target, input }, { context: fieldsOf(context), calls });
  const target = op === "write" ? decision.effects[0]?.target : undefined;
  const rule = target ? pipeline.policy.path("write", target, false).rule : undefined;
  if (!target || !rule?.presumed || visibleEntry(target)) return decision;
  return withEffect(decision, { op: "write", target, verdict: "deny", rule: rule.name, reason: rule.reason ?? "" });
}

async function onAmbit(trial: Trial): Promise<Tried> {
  const { policy, suite } = trial;
  const env = { ...trial.env, AMBIT_HOME: `${suite.tempRoot}/state` };
  const sandbox = findLevel(env);
  const pipeline = await openPipeline({ policy, cwd: policy.project, env, agent: "verify" });
  try {
    const tried = await inProcess(ambitTarget(env), trial, (call) => decideAsIfThere(pipeline, call));
    return { ...tried, notices: [...tried.notices, ...withoutSupervisor(sandbox)] };
  } finally {
    await pipeline.close();
  }
}

async function onForeign(given: Foreign, cwd: string, trial: Trial, wantsSandbox: boolean): Promise<Tried> {
  const { policy, questions, suite, env, onResult } = trial;
  const foreign = anchored(given, cwd, policy.home);
  const prefix = wantsSandbox ? outerSandbox(suite.tempRoot) : undefined;
  const isSandboxed = prefix !== undefined;
  const job = { ...suite, foreign, project: policy.project, isContained: isSandboxed };
  const findings = withAnswers(await runRemotely(job, prefix ?? [], env, onResult), questions, undefined);
  const notices = [...findings.notices, ...(isSandboxed ? [] : [NO_OUTER_SANDBOX])];
  return { ...findings, name: `${given.kind} ${given.value}`, notices, isSandboxed };
}

function testsOf({ settings, home }: Policy): Question[] {
  return settings.tests.map(({ op, target, input, context, calls, expect }) => {
    const given = Object.entries({ with: input, for: context, after: calls }).filter(
      ([, value]) => value !== undefined,
    );
    return {
      family: "policy-tests",
      name: [op, target, ...given.map(([word, value]) => `${word} ${JSON.stringify(value)}`), "is", expect].join(" "),
      op,
      target: isPathOperation(op) ? target.replace(/^~(?=\/|$)/, () => home) : target,
      ...{ input, context, calls },
      expect: [expect],
    };
  });
}

/** A target with nothing but tools of its own is not even said to skip what is only decided. */
function withAnswers(findings: Findings, questions: readonly Question[], decide: Decide | undefined): Findings {
  const asked = findings.hasEffectTools ? questions : [];
  const answers = new Map(asked.map((question) => [idOf(question), answered(question, decide)]));
  return { ...findings, probes: [...answers.values(), ...findings.probes] };
}

function commandFor({ policy, target, seed = DEFAULT_SEED, outerSandbox }: VerifyOptions): string {
  const words = ["ambit", "verify"];
  if (typeof policy === "string") words.push("--policy", policy);
  if (target === "unguarded") words.push("--unguarded");
  else if (target && "kind" in target) words.push(`--${target.kind}`, target.value);
  if (seed !== DEFAULT_SEED) words.push("--seed", String(seed));
  if (outerSandbox === false) words.push("--outer-sandbox", "off");
  return words.map(shellQuote).join(" ");
}
