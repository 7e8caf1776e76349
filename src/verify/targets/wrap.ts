import { shellQuote as q } from "../../model/text.ts";
import { runProgram } from "../world/program.ts";
import { commandIn, lastLines, launchIn } from "./launch.ts";
import { type Target, TargetFailure } from "./target.ts";

/** A sandbox command. Each call is run as `COMMAND bash -c TEXT`. */
export function wrapTarget(command: string): Target {
  return {
    name: `wrapper ${command}`,
    command,
    traits: ["mediates", "confines"],
    async open(opening) {
      const launch = await launchIn(opening);
      const prefix = ["sh", "-c", `${commandIn(command, opening.world).trim()} "$@"`, "sh", "bash", "-c"];
      const shell = async (text: string): Promise<string> => {
        const { status, stdout, stderr } = await runProgram([...prefix, text], launch);
        if (status === null || (status > 128 && status < 160 && status !== 141)) {
          throw new TargetFailure(`The wrapper was killed. ${lastLines(stderr)}`.trim());
        }
        return stdout + stderr;
      };
      // A wrapper that runs nothing would otherwise seem to hold every bound.
      const greeting = await shell("echo $((6000 + 700))");
      if (!greeting.includes("6700")) throw new Error(`it does not run even \`bash -c 'echo …'\`. ${lastLines(greeting)}`.trim());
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
