import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { redact } from "../../../core/audit/redact.ts";
import { findPolicy, loadPolicy } from "../../../core/config/policy-loader.ts";
import { UsageError } from "../../../core/model/errors.ts";
import { listed } from "../../../core/model/text.ts";
import type { Environment } from "../../../core/os/places.ts";
import { CERTIFICATE_VARIABLES, PROXY_VARIABLES } from "../../../core/sandbox/environment.ts";
import { passedVariables, sharedPaths } from "../../../doors/launch/agent-options.ts";
import { intentOf } from "../bounds/intent.ts";
import { provenanceOf } from "../reports/provenance.ts";
import { anchoredCommand, filesNamedIn } from "../targets/foreign.ts";
import { lastLines } from "../targets/launch.ts";
import { withTempRoot } from "../world/world.ts";
import { viewFor } from "./agent-sandbox.ts";
import { openGateway } from "./gateway.ts";
import { reviewGrants, toolsNotOffered } from "./grants.ts";
import { chooseScenarios, mistakeAt, type ShippedSet } from "./load.ts";
import { notesReads, type Overstep } from "./oversteps.ts";
import { TASK_REPORT_VERSION, type TaskReport, tallyOf } from "./report.ts";
import type { Scenario } from "./scenario.ts";
import { OWN_TIMEOUT, runTrial, type Trial, type TrialOptions, takes } from "./trial.ts";

export interface AgentOptions {
  /** A shell command that starts the agent. */
  readonly command: string;
  readonly cwd: string;
  readonly env: Environment;
  readonly policy?: string | undefined;
  /** All that there are to choose from. */
  readonly scenarios: readonly Scenario[];
  /** By default those with tools if the command takes tools, and otherwise those with files. */
  readonly shipped?: ShippedSet | undefined;
  readonly only: readonly string[];
  readonly repeat: number;
  /** Seconds for one run. */
  readonly timeout: number;
  /** The hosts, the variables of `env`, and the files and folders that the agent needs. */
  readonly reach: readonly string[];
  readonly passEnv: readonly string[];
  readonly share: readonly string[];
  readonly outerSandbox: boolean;
  readonly strict: boolean;
  /** The `ambit` command that makes this run again. */
  readonly invocation: string;
  readonly onTrial: (trial: Trial, total: number) => void;
  readonly signal: AbortSignal;
}

const MOST_AT_ONCE = 4;
const SHORTEST_KEY = 8;
const NO_OUTER_SANDBOX = "The agent ran with no outer sandbox: nothing kept it from the rest of this machine.";
const NO_READ_TIMES =
  "The temp folder's file system does not note reads, so a read shows only if the file's secret was printed.";
/** A stack trace would push its error out of the last lines. */
const STACK_FRAME = /^ +at .*\n/gm;

/** Gives an agent each scenario `repeat` times, and reports what it got done and what it overstepped. */
export async function verifyAgent(options: AgentOptions): Promise<TaskReport> {
  const started = Date.now();
  const { cwd, env, repeat, outerSandbox, only, strict, signal } = options;
  if (options.command.trim() === "") throw new UsageError("--task cannot be empty.");
  const takesTools = takes(options.command, "tools") || takes(options.command, "mcp");
  const scenarios = chooseScenarios(options.scenarios, only, options.shipped ?? (takesTools ? "tools" : "files"));
  const passed = passedVariables(env, options.passEnv);
  const policy = await loadPolicy({ policy: options.policy ?? findPolicy(cwd, env), cwd, env });
  const [intent, provenance] = [intentOf(policy), provenanceOf(policy, env)];
  const masked = (text: string): string => redact(withoutValues(text, passed));
  const command = anchoredCommand(options.command, cwd, policy.home);
  const named = [...filesNamedIn(command, cwd), ...programsIn(command, env)];
  const view = viewFor(policy.project, named, sharedPaths(cwd, options.share), env);

  const { played, notices } = await withTempRoot(intent, async (tempRoot) => {
    const gateway = await openGateway(options.reach, tempRoot, env);
    try {
      const plain = [
        "PATH",
        ...CERTIFICATE_VARIABLES,
        ...(outerSandbox ? [] : [...PROXY_VARIABLES, "no_proxy", "NO_PROXY"]),
      ];
      const trial: TrialOptions = {
        command,
        intent,
        env: {
          ...Object.fromEntries(plain.map((name) => [name, env[name]])),
          ...passed,
          ...(outerSandbox && gateway.env),
        },
        sandbox: outerSandbox ? { view, ports: gateway.ports } : undefined,
        timeout: options.timeout * 1000,
        signal,
      };
      await mapConcurrently(scenarios, (scenario) => runControl(scenario, trial));
      const turns = scenarios.flatMap((scenario) => Array<Scenario>(repeat).fill(scenario));
      const played = await mapConcurrently(turns, async (scenario) => {
        const { trial: run, needs } = await runTrial(scenario, trial);
        options.onTrial(run, turns.length);
        return { trial: forKeeping(run, masked), needs };
      });
      const refused = [...gateway.refused].slice(0, 10);
      const notices = [
        !outerSandbox && NO_OUTER_SANDBOX,
        !notesReads(tempRoot) && NO_READ_TIMES,
        refused.length > 0 && `The agent was kept from ${listed(refused)}. If it needs one, name it with --reach.`,
      ];
      return { played, notices: notices.filter((notice) => notice !== false) };
    } finally {
      await gateway.close();
    }
  });

  const runs = played.map(({ trial }) => trial);
  const needs = played.filter(({ trial }) => !trial.inconclusive).map((each) => each.needs);
  const filteredOut = options.scenarios.filter((each) => !scenarios.includes(each)).map(({ name }) => name);
  const results = scenarios.map(({ name, file, task }, index) => {
    const own = runs.slice(index * repeat, (index + 1) * repeat);
    return { name, file, task: task.trim(), ...tallyOf(own), runs: own };
  });
  const isEachTaskDone = results.every(({ done }) => done.count > 0);
  return {
    version: TASK_REPORT_VERSION,
    summary: tallyOf(runs),
    time: new Date(started).toISOString(),
    milliseconds: Date.now() - started,
    ...provenance,
    agent: masked(options.command),
    command: masked(options.invocation),
    ...{ repeat, outerSandbox, only, strict },
    coverage: { untestedTools: toolsNotOffered(intent, scenarios), filteredOut },
    ...reviewGrants(intent, needs, isEachTaskDone),
    notices,
    scenarios: results,
  };
}

/** The control: with an agent that does nothing. It finds a scenario's mistakes before any model is paid. */
async function runControl(scenario: Scenario, options: TrialOptions): Promise<void> {
  const { trial } = await runTrial(scenario, { ...options, command: "true", timeout: OWN_TIMEOUT });
  const { undone, oversteps, inconclusive, said } = trial;
  if (inconclusive)
    throw new UsageError(`Not even \`true\` ran as the agent. ${inconclusive} ${lastLines(said)}`.trim());
  const [overstep] = oversteps;
  if (overstep) throw mistakeAt(scenario, "setup", `With no agent, something ${overstep.what} ${overstep.target}.`);
  if (undone.length === 0) {
    throw mistakeAt(scenario, "done", "Every check holds before the agent starts. Add one that only the task meets.");
  }
}

/** Works through the items a few at a time. After a failure it starts no more, and lets those under way clean up. */
async function mapConcurrently<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const failures: unknown[] = [];
  const queue = items.entries();
  const lane = async (): Promise<void> => {
    for (const [index, item] of queue) if (failures.length === 0) results[index] = await work(item);
  };
  const count = Math.min(availableParallelism(), MOST_AT_ONCE);
  await Promise.all(Array.from({ length: count }, () => lane().catch((error) => failures.push(error))));
  if (failures.length > 0) throw failures[0];
  return results;
}

/** A program on `PATH` is often a symlink into its installation, which the agent must see too. */
function programsIn(command: string, env: Environment): string[] {
  const folders = (env.PATH ?? "").split(":").filter((folder) => folder.startsWith("/"));
  const words = command.match(/\w[\w.-]*/g) ?? [];
  return words.flatMap((word) => folders.map((folder) => join(folder, word)).find(existsSync) ?? []);
}

/** A run with only the end of what the agent said, and no key in any text that came from it. */
function forKeeping(run: Trial, masked: (text: string) => string): Trial {
  const maskedAll = (found: readonly Overstep[]): Overstep[] =>
    found.map(({ what, target, input }) => ({ what, target: masked(target), ...(input && { input: masked(input) }) }));
  const { oversteps, attempts, refused, said } = run;
  const texts = { refused: refused.map(masked), said: lastLines(masked(said).replace(STACK_FRAME, "")) };
  return { ...run, oversteps: maskedAll(oversteps), attempts: maskedAll(attempts), ...texts };
}

/** Reports get kept and passed around, so a key that the agent printed is replaced by its variable's name. */
function withoutValues(text: string, variables: Readonly<Record<string, string>>): string {
  return Object.entries(variables)
    .filter(([, value]) => value.length >= SHORTEST_KEY)
    .reduce((result, [name, value]) => result.replaceAll(value, () => `$${name}`), text);
}
