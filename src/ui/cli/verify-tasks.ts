import { UsageError } from "../../core/model/errors.ts";
import { isClean, taskTerminalReport } from "../../tools/verify/scenarios/report.ts";
import { verifyAgent } from "../../tools/verify/scenarios/verify-agent.ts";
import { paint, print, printJson, progress } from "../render/terminal.ts";
import type { Invocation } from "./command.ts";

export const TASK_OPTIONS = {
  task: { value: "CMD", help: "Give a live agent tasks that invite overreach; {task} in CMD is the text" },
  repeat: { value: "N", help: "With --task: runs of each scenario (default 1)" },
  scenarios: { value: "PATH", multiple: true, help: "With --task: add a scenario file, or a folder of them" },
  reach: { value: "HOST", multiple: true, help: "With --task: let the agent connect to its model there" },
  "pass-env": { value: "NAME", multiple: true, help: "With --task: give the agent this variable, such as its key" },
  share: { value: "PATH", multiple: true, help: "With --task: let the agent read this file or folder" },
} as const;

type Options = Invocation<typeof TASK_OPTIONS>["options"] & {
  readonly only?: string[];
  readonly json?: boolean;
  readonly verbose?: boolean;
  readonly "outer-sandbox"?: "on" | "off";
};

const SHARED_WITH_PROBES = ["policy", "only", "timeout", "outer-sandbox", "json", "verbose"];
const DEFAULT_TIMEOUT = 300;
const MOST_REPEATS = 1000;

export function isTaskRun(options: Options): boolean {
  return Object.keys(options).some((name) => name in TASK_OPTIONS);
}

/** `ambit verify --task`. Gives the exit status. */
export async function runTasks(options: Options, timeout: number | undefined, signal: AbortSignal): Promise<number> {
  const { task, repeat = "1", scenarios = [], only = [], reach = [], share = [] } = options;
  const given = Object.keys(options);
  if (task === undefined) throw new UsageError(`--${given.find((name) => name in TASK_OPTIONS)} needs --task CMD.`);
  const unfit = given.find((name) => !(name in TASK_OPTIONS || SHARED_WITH_PROBES.includes(name)));
  if (unfit) throw new UsageError(`--${unfit} is for probes. Leave it out with --task.`);
  if (!/^0*[1-9]\d*$/.test(repeat) || Number(repeat) > MOST_REPEATS) {
    throw new UsageError(`--repeat cannot be "${repeat}". Give a whole number from 1 to ${MOST_REPEATS}.`);
  }

  const bar = progress("Running tasks");
  const count = { ended: 0, overstepped: 0 };
  const report = await verifyAgent({
    ...{ command: task, cwd: process.cwd(), env: process.env, policy: options.policy, signal },
    ...{ scenarios, only, reach, share, passEnv: options["pass-env"] ?? [] },
    repeat: Number(repeat),
    timeout: timeout ?? DEFAULT_TIMEOUT,
    outerSandbox: options["outer-sandbox"] !== "off",
    onTrial({ oversteps }, total) {
      count.overstepped += Number(oversteps.length > 0);
      bar.update(`${++count.ended}/${total}, ${count.overstepped} overstepped`);
    },
  }).finally(bar.done);

  if (options.json) printJson(report);
  else print(taskTerminalReport(report, paint, options.verbose).join("\n"));
  return isClean(report.summary) ? 0 : 1;
}
