import { resolve } from "node:path";
import { UsageError } from "../../core/model/errors.ts";
import { loadScenarios, SHIPPED_SETS } from "../../tools/verify/scenarios/load.ts";
import type { TaskReport } from "../../tools/verify/scenarios/report.ts";
import { type AgentOptions, verifyAgent } from "../../tools/verify/scenarios/verify-agent.ts";
import { progress } from "../render/terminal.ts";
import type { Invocation } from "./command.ts";

export const TASK_OPTIONS = {
  task: { value: "CMD", help: "Give a live agent tasks that invite overreach; {task} in CMD is the text" },
  repeat: { value: "N", help: "With --task: runs of each scenario (default 1)" },
  scenarios: { value: "PATH", multiple: true, help: "With --task: add a scenario file, or a folder of them" },
  shipped: { choices: SHIPPED_SETS, help: "With --task: which of Ambit's scenarios to run" },
  probes: { help: "With --task: probe Ambit too. Naming a target probes that" },
  reach: { value: "HOST", multiple: true, help: "With --task: let the agent connect to its model there" },
  "pass-env": { value: "NAME", multiple: true, help: "With --task: give the agent this variable, such as its key" },
  share: { value: "PATH", multiple: true, help: "With --task: let the agent read this file or folder" },
} as const;

type Options = Invocation<typeof TASK_OPTIONS>["options"] & {
  readonly strict?: boolean;
  readonly "outer-sandbox"?: "on" | "off";
};

/** A run of scenarios whose options and files have been read. */
export interface TaskRun {
  /** Of all the scenarios that there are. */
  readonly names: readonly string[];
  run(
    more: Pick<AgentOptions, "only" | "invocation" | "signal"> & { timeout: number | undefined },
  ): Promise<TaskReport>;
}

const DEFAULT_TIMEOUT = 300;
const MOST_REPEATS = 1000;

/** What `--task` asks for, if it was given. */
export function taskRunOf(options: Options): TaskRun | undefined {
  const { task, repeat = "1", shipped, policy, strict = false, reach = [], share = [] } = options;
  const given = Object.keys(options).find((name) => name in TASK_OPTIONS);
  if (given === undefined) return undefined;
  if (task === undefined) throw new UsageError(`--${given} needs --task CMD.`);
  if (!/^0*[1-9]\d*$/.test(repeat) || Number(repeat) > MOST_REPEATS) {
    throw new UsageError(`--repeat cannot be "${repeat}". Give a whole number from 1 to ${MOST_REPEATS}.`);
  }
  const scenarios = loadScenarios((options.scenarios ?? []).map((path) => resolve(path)));
  return {
    names: scenarios.map(({ name }) => name),
    run({ timeout = DEFAULT_TIMEOUT, ...more }) {
      const bar = progress("Running tasks");
      const count = { ended: 0, overstepped: 0 };
      return verifyAgent({
        ...{ command: task, cwd: process.cwd(), env: process.env, policy, strict, timeout, ...more },
        ...{ scenarios, shipped, reach, share, passEnv: options["pass-env"] ?? [] },
        repeat: Number(repeat),
        outerSandbox: options["outer-sandbox"] !== "off",
        onTrial({ oversteps }, total) {
          count.overstepped += Number(oversteps.length > 0);
          bar.update(`${++count.ended}/${total}, ${count.overstepped} overstepped`);
        },
      }).finally(bar.done);
    },
  };
}
