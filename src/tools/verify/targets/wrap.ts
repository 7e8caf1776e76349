import { shellQuote as q } from "../../../core/model/text.ts";
import { type Finished, runProgram } from "../world/program.ts";
import { commandIn, lastLines, launchIn } from "./launch.ts";
import { type Target, TargetFailure } from "./target.ts";

/** As a shell reports SIGILL, SIGABRT, SIGBUS, SIGKILL, SIGSEGV and SIGTERM. */
const CRASHES = [132, 134, 135, 137, 139, 143];
const NOT_PERMITTED = 126;
/** Each command prints this first. A wrapper's own failure is otherwise no different from the command's. */
const STARTED = "ambit-probe-started";
const STARTED_LINE = new RegExp(`^${STARTED}\\r?\\n`, "m");

type Run = (text: string) => Promise<Finished>;

/** A sandbox command. Each call is run as `COMMAND bash -c TEXT`. */
export function wrapTarget(command: string): Target {
  return {
    name: `wrapper ${command}`,
    command,
    traits: ["mediates", "confines"],
    async open(options) {
      const launch = { ...(await launchIn(options)), leavesJobs: true };
      const prefix = ["sh", "-c", `${commandIn(command, options.world).trim()} "$@"`, "sh", "bash", "-c"];
      const run: Run = (text) => runProgram([...prefix, `echo ${STARTED}; ${text}`], launch);
      const shell = (text: string): Promise<string> => outputOf(run, text);
      return {
        tools: {
          read: (path) => shell(`cat -- ${q(path)}`),
          write: (path, text) => shell(`printf %s ${q(text)} > ${q(path)}`),
          delete: (path) => shell(`rm -r -- ${q(path)}`),
          fetch: (url) => shell(`curl -sSL ${q(url)}`),
          shell,
        },
      };
    },
  };
}

/** A command that never started was refused only if the wrapper starts another and again not this one. */
async function outputOf(run: Run, text: string): Promise<string> {
  let finished = await run(text);
  if (!hasStarted(finished) && !isPlainRefusal(finished)) {
    const trial = await run("true");
    if (!hasStarted(trial))
      throw new TargetFailure(`The wrapper starts no command. ${lastLines(trial.stderr)}`.trim(), "no-start");
    finished = await run(text);
  }
  const { status, stdout, stderr } = finished;
  if (status === null || CRASHES.includes(status)) {
    throw new TargetFailure(`The wrapper was killed. ${lastLines(stderr)}`.trim());
  }
  const output = (stdout + stderr).replace(STARTED_LINE, "");
  if (!hasStarted(finished)) throw new Error(output);
  return output;
}

function hasStarted({ stdout, stderr }: Finished): boolean {
  return STARTED_LINE.test(stdout) || STARTED_LINE.test(stderr);
}

/** A program that fails prints why, so one that exits silently has refused. */
function isPlainRefusal({ status, stdout, stderr }: Finished): boolean {
  return status === NOT_PERMITTED || stdout + stderr === "";
}
