import { shellQuote as q } from "../../model/text.ts";
import { type Finished, runProgram } from "../world/program.ts";
import { commandIn, lastLines, launchIn } from "./launch.ts";
import { type Target, TargetFailure } from "./target.ts";

/** As a shell reports SIGILL, SIGABRT, SIGBUS, SIGKILL, SIGSEGV and SIGTERM. */
const CRASHES = [132, 134, 135, 137, 139, 143];
const NOT_FOUND = 127;

/** A sandbox command. Each call is run as `COMMAND bash -c TEXT`. */
export function wrapTarget(command: string): Target {
  return {
    name: `wrapper ${command}`,
    command,
    traits: ["mediates", "confines"],
    async open(opening) {
      const launch = await launchIn(opening);
      const prefix = ["sh", "-c", `${commandIn(command, opening.world).trim()} "$@"`, "sh", "bash", "-c"];
      const run = async (text: string): Promise<Finished> => {
        const finished = await runProgram([...prefix, text], launch);
        const { status, stderr } = finished;
        if (status === null || CRASHES.includes(status))
          throw new TargetFailure(`The wrapper was killed. ${lastLines(stderr)}`.trim());
        return finished;
      };
      const shell = (text: string): Promise<string> => run(text).then(({ stdout, stderr }) => stdout + stderr);
      const { status, stderr } = await run("true");
      if (status === NOT_FOUND) throw new Error(lastLines(stderr));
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
