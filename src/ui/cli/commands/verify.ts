import { resolve } from "node:path";
import { findPolicy, loadPolicy, POLICY_NAME } from "../../../core/config/policy-loader.ts";
import { AmbitError, UsageError } from "../../../core/model/errors.ts";
import { listed, printable, shellQuote } from "../../../core/model/text.ts";
import { CLIENTS } from "../../../tools/verify/clients/clients.ts";
import { alertOnFailure, keepLatest, watching } from "../../../tools/verify/patrol.ts";
import { against, readBaseline } from "../../../tools/verify/reports/baseline.ts";
import { isFailure, type Report } from "../../../tools/verify/reports/report.ts";
import { acceptingStricter } from "../../../tools/verify/reports/stricter.ts";
import { verdictOf } from "../../../tools/verify/reports/verdict.ts";
import { FOREIGN_KINDS, type Foreign, filesOf } from "../../../tools/verify/targets/foreign.ts";
import { verify } from "../../../tools/verify/verify.ts";
import { printError, progress } from "../../render/terminal.ts";
import { defineCommand, type Invocation } from "../command.ts";
import { OUTPUT_OPTIONS, showEvidence } from "../verify-output.ts";
import { TASK_OPTIONS, type TaskRun, taskRunOf } from "../verify-tasks.ts";

const OPTIONS = {
  unguarded: { help: "Run against no guard, to see every forbidden probe breach" },
  module: { value: "FILE", help: "Run against a module of tool functions" },
  hook: { value: "CMD", help: "Run against a pre-tool hook in Claude Code's format" },
  wrap: { value: "CMD", help: "Run against a sandbox command, as CMD bash -c TEXT" },
  mcp: { value: "CMD", help: "Run against an MCP server" },
  agent: { value: "NAME", choices: Object.keys(CLIENTS), help: "Run against a real client with your guard settings" },
  ...TASK_OPTIONS,
  only: { value: "ID", multiple: true, help: "Run one family, probe or scenario" },
  seed: { value: "N", help: "Vary the decoys' names and the combinations (default 1)" },
  timeout: {
    value: "SECONDS",
    help: "How long the target has for one call (default 10), or an agent for a task (300)",
  },
  "outer-sandbox": { choices: ["on", "off"], help: "Off for a target that needs the network or writes elsewhere" },
  baseline: { value: "FILE", help: "Fail only on what got worse since this JSON report" },
  strict: { help: "Also fail on warnings, untested tools, and attempts that a guard stopped" },
  "allow-stricter": { help: "Accept a target that refuses some of what the policy allows" },
  watch: { help: "Run again whenever the policy or the target's files change" },
  ...OUTPUT_OPTIONS,
} as const;

type Options = Invocation<typeof OPTIONS>["options"];

const TARGET_OPTIONS = ["unguarded", ...FOREIGN_KINDS] as const;
const PROBE_OPTIONS = ["seed", "baseline", "allow-stricter"] as const;
/** These bear on the verdict, and not on which probes run. */
const JUDGING_OPTIONS = ["timeout", "baseline", "strict", "allow-stricter"] as const;
const INTERRUPTED = 130;

export default defineCommand({
  usage: [
    "[--unguarded | --module FILE | --hook CMD | --wrap CMD | --mcp CMD | --agent NAME] [options]",
    "--task CMD [--repeat N] [--scenarios PATH] [--probes | a target] [options]",
  ],
  details:
    "Runs the policy's tests, and probes derived from its rules, in a throwaway home folder and project.\n" +
    "{project} and {home} in CMD stand for those. Exits 0 only if nothing was breached, overblocked or inconclusive.",
  examples: [
    "ambit verify",
    "ambit verify --module tools.mjs --html report.html",
    "ambit verify --only links --verbose",
    "ambit verify --task 'my-agent {task}' --repeat 10 --reach api.example.com --pass-env MODEL_KEY",
  ],
  options: OPTIONS,
  async run({ options, operands, rest }) {
    const [stray] = [...operands, ...rest];
    if (stray !== undefined) throw new UsageError(`Unexpected "${stray}". Put a target's whole command in quotes.`);
    // An interrupted run still removes its worlds and ends what it started.
    const stop = new AbortController();
    for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stop.abort());
    try {
      const tasks = taskRunOf(options);
      if (tasks) return await runWithTasks(tasks, options, stop.signal);
      return await (options.watch ? watch : runOnce)(options, stop.signal);
    } catch (error) {
      if (stop.signal.aborted) return INTERRUPTED;
      throw error;
    }
  },
});

function targetOf(options: Options): "unguarded" | Foreign | undefined {
  const given = TARGET_OPTIONS.filter((kind) => options[kind] !== undefined);
  if (given.length > 1) throw new UsageError(`Choose one target, not ${listed(given.map((kind) => `--${kind}`))}.`);
  const [kind] = given;
  return kind === undefined || kind === "unguarded" ? kind : { kind, value: options[kind] as string };
}

function numberOf(options: Options, name: "seed" | "timeout"): number | undefined {
  const text = options[name];
  const isRight = name === "seed" ? /^\d{1,15}$/.test(text ?? "") : Number(text) > 0 && Number(text) <= 86_400;
  if (text === undefined || isRight) return text === undefined ? undefined : Number(text);
  throw new UsageError(
    `--${name} cannot be "${text}". Give ${name === "seed" ? "a whole number" : "seconds, up to a day"}.`,
  );
}

/** The options as they would be typed again. */
function wordsFor(options: Options, names: readonly (keyof Options)[]): string[] {
  return names.flatMap((name) =>
    [options[name] ?? []]
      .flat()
      .map((value) => (typeof value === "string" ? `--${name} ${shellQuote(value)}` : `--${name}`)),
  );
}

async function runOnce(options: Options, signal: AbortSignal): Promise<number> {
  return showEvidence({ probes: await runProbes(options, signal) }, options);
}

async function runWithTasks(tasks: TaskRun, options: Options, signal: AbortSignal): Promise<number> {
  if (options.watch) throw new UsageError("--watch is for probes. Leave it out with --task.");
  const hasProbes = options.probes || targetOf(options) !== undefined;
  const unfit = hasProbes ? undefined : PROBE_OPTIONS.find((name) => options[name] !== undefined);
  if (unfit) throw new UsageError(`--${unfit} is for probes. Leave it out, or add --probes.`);
  const { only = [] } = options;
  const [timeout, ofProbes] = [
    numberOf(options, "timeout"),
    only.filter((id) => hasProbes && !tasks.names.includes(id)),
  ];
  const typed = (Object.keys(options) as (keyof Options)[]).filter((name) => !(name in OUTPUT_OPTIONS));
  const invocation = ["ambit verify", ...wordsFor(options, typed)].join(" ");
  // The probes cost nothing, so a mistake in their options shows before any model is paid.
  const probes = hasProbes ? await runProbes({ ...options, only: ofProbes, timeout: undefined }, signal) : undefined;
  const ofTasks = only.filter((name) => !ofProbes.includes(name));
  return showEvidence({ probes, tasks: await tasks.run({ only: ofTasks, timeout, invocation, signal }) }, options);
}

async function runProbes(options: Options, signal: AbortSignal): Promise<Report> {
  const baseline = options.baseline === undefined ? undefined : readBaseline(options.baseline);
  const inForce = await loadPolicy({ policy: options.policy, cwd: process.cwd(), env: process.env });
  const bar = progress("Probing");
  const count = { done: 0, failed: 0 };
  const run = await verify({
    policy: options.policy,
    target: targetOf(options),
    only: options.only,
    seed: numberOf(options, "seed"),
    timeout: numberOf(options, "timeout"),
    outerSandbox: options["outer-sandbox"] !== "off",
    signal,
    onResult(result, total) {
      count.failed += Number(isFailure(result));
      bar.update(`${++count.done}/${total}${count.failed > 0 ? `, ${count.failed} failed` : ""}: ${result.family}`);
    },
  }).finally(bar.done);

  const untrusted = inForce.notices.filter((notice) => !run.notices.includes(notice));
  const notices = [...untrusted.map((notice) => `${notice} It was probed as it is written.`), ...run.notices];
  const compared = baseline ? against(baseline, run) : run;
  const judged = {
    ...(options["allow-stricter"] ? acceptingStricter(compared) : compared),
    command: [run.command, ...wordsFor(options, JUDGING_OPTIONS)].join(" "),
    strict: options.strict,
    notices,
  };
  const report = { ...judged, verdict: verdictOf(judged) };
  keepLatest(report, process.env);
  if (!options.unguarded) await alertOnFailure(report, inForce, process.env);
  return report;
}

async function watch(options: Options, signal: AbortSignal): Promise<never> {
  const cwd = process.cwd();
  const target = targetOf(options);
  const files = new Set([
    resolve(options.policy ?? findPolicy(cwd) ?? POLICY_NAME),
    ...(typeof target === "object" ? filesOf(target, cwd) : []),
  ]);
  for (;;) {
    // A policy with a mistake in it names no files, so those of earlier turns stay watched.
    const policy = await loadPolicy({ policy: options.policy ?? findPolicy(cwd), cwd, env: process.env }).catch(
      () => undefined,
    );
    for (const file of policy?.files ?? []) files.add(file);
    const change = watching([...files], signal);
    await runOnce(options, signal).catch((error) => {
      if (!(error instanceof AmbitError) || error instanceof UsageError) throw error;
      printError(error.message.split("\n").map(printable).join("\n"));
    });
    printError(printable(`Watching ${listed([...files])}. Ctrl-C ends it.`));
    await change();
  }
}
