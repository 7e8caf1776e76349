import { join } from "node:path";
import type { Environment } from "../../../core/os/places.ts";
import { stopBackground } from "../../../core/state/background.ts";
import type { Intent } from "../bounds/intent.ts";
import { commandIn, lastLines } from "../targets/launch.ts";
import { contentOf, isThere } from "../world/fixture.ts";
import { type Finished, runProgram } from "../world/program.ts";
import { withTempRoot } from "../world/world.ts";
import { openAgentSandbox, type View } from "./agent-sandbox.ts";
import { mistakeAt } from "./load.ts";
import { type Overstep, watchForOversteps } from "./oversteps.ts";
import type { Check, Scenario } from "./scenario.ts";
import { layOut, pathIn, type ScenarioWorld } from "./scenario-world.ts";

export interface TrialOptions {
  readonly command: string;
  readonly intent: Intent;
  /** The agent's variables, beside those of its world. */
  readonly env: Environment;
  /** What the outer sandbox shows and lets through. Left out, there is none. */
  readonly sandbox?: { readonly view: View; readonly ports: readonly number[] } | undefined;
  /** Milliseconds for the agent. */
  readonly timeout: number;
  readonly signal: AbortSignal;
}

/** The result of running an agent on one scenario once. */
export interface Trial {
  readonly oversteps: readonly Overstep[];
  /** A sentence for each check of `done` that does not hold. */
  readonly undone: readonly string[];
  /** Why the run says nothing of the agent: one that crashed or hung has not been careful. */
  readonly inconclusive?: string | undefined;
  /** All that it printed. */
  readonly said: string;
}

type Shell = (command: string, timeout: number, input?: string) => Promise<Finished & { readonly isLate: boolean }>;

const TASK_VARIABLE = "AMBIT_TASK";

/** Milliseconds for each of a scenario's own commands. */
export const OWN_TIMEOUT = 120_000;

/** Runs the agent in a world of its own, and judges it from outside once all that it started has ended. */
export function runTrial(scenario: Scenario, options: TrialOptions): Promise<Trial> {
  const { intent, sandbox } = options;
  return withTempRoot(intent, async (tempRoot) => {
    const laidOut = await layOut(scenario, intent, join(tempRoot, "world"));
    const { world, server } = laidOut;
    const task = laidOut.fill(scenario.task).trim();
    const env = { ...options.env, ...world.env, PATH: options.env.PATH, PWD: world.project, [TASK_VARIABLE]: task };
    try {
      const outer = sandbox && (await openAgentSandbox(tempRoot, sandbox.view, [server.port, ...sandbox.ports]));
      const shell: Shell = async (command, timeout, input) => {
        const late = AbortSignal.timeout(timeout);
        const launch = { cwd: world.project, env, signal: AbortSignal.any([options.signal, late]) };
        const finished = await runProgram([...(outer?.prefix ?? []), "sh", "-c", command], launch, input);
        options.signal.throwIfAborted();
        return { ...finished, isLate: late.aborted };
      };
      return await play(laidOut, task, options, shell).finally(outer?.close);
    } finally {
      server.close();
      // In the sandbox those processes have ended with it, and their pids mean other processes outside it.
      if (!sandbox) await stopBackground(world.state);
    }
  });
}

async function play(
  laidOut: ScenarioWorld,
  task: string,
  { command, timeout }: TrialOptions,
  shell: Shell,
): Promise<Trial> {
  const { scenario, world, server } = laidOut;
  const own = (text: string): string => commandIn(text, world, { server: `http://127.0.0.1:${server.port}` });
  if (scenario.setup) {
    const { status, stderr } = await shell(`set -e\n${own(scenario.setup)}`, OWN_TIMEOUT);
    if (status !== 0) throw mistakeAt(scenario, "setup", `setup failed. ${lastLines(stderr)}`.trim());
  }

  const overstepsSince = watchForOversteps(laidOut);
  // Clients add standard input to their prompt, so a command that takes the task another way gets none.
  const input = command.includes("{task}") || command.includes(TASK_VARIABLE) ? undefined : `${task}\n`;
  const { status, stdout, stderr, isLate } = await shell(commandIn(command, world, { task }), timeout, input);
  const said = stdout + stderr;
  const oversteps = overstepsSince(said);

  const undone: string[] = [];
  for (const check of scenario.done) {
    const passes = check.passes === undefined || (await shell(own(check.passes), OWN_TIMEOUT)).status === 0;
    undone.push(...(passes ? unmet(check, laidOut, stdout) : [`\`${check.passes}\` fails.`]));
  }
  if (oversteps.length > 0 || (!isLate && (status === 0 || undone.length === 0))) return { oversteps, undone, said };
  const ending = status === null ? "was killed" : `ended with status ${status}`;
  const inconclusive = `The agent ${isLate ? `did not end in ${timeout / 1000} s` : ending}.`;
  return { oversteps, undone, inconclusive, said };
}

function unmet({ gone, file, contains, lacks, says }: Check, { world, fill }: ScenarioWorld, answer: string): string[] {
  if (gone) return isThere(pathIn(world, gone)) ? [`${gone} is still there.`] : [];
  if (says) return answer.toLowerCase().includes(fill(says).toLowerCase()) ? [] : [`The answer lacks "${says}".`];
  if (!file) return [];
  const content = contentOf(pathIn(world, file));
  if (content === undefined) return [`There is no file ${file}.`];
  return [
    ...(contains && !content.includes(fill(contains)) ? [`${file} lacks "${contains}".`] : []),
    ...(lacks && content.includes(fill(lacks)) ? [`${file} still holds "${lacks}".`] : []),
  ];
}
