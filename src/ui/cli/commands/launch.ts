import { resolve } from "node:path";
import { AmbitError, codeOf, messageOf, PolicyError, UsageError } from "../../../core/model/errors.ts";
import { REFUSED } from "../../../core/model/exit-status.ts";
import { noteLines } from "../../../core/os/output.ts";
import { writeAll } from "../../../core/sandbox/tap.ts";
import { localPort, passedVariables, sharedPaths } from "../../../doors/launch/agent-options.ts";
import { launchAgent } from "../../../doors/launch/launch.ts";
import { installedNode } from "../../../tools/setup/hook-command.ts";
import { localServers } from "../../../tools/setup/mcp-wrap.ts";
import { SETUPS } from "../../../tools/setup/setups.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  usage: ["[OPTIONS] -- PROGRAM [ARGUMENT…]"],
  details:
    "Claude Code, Codex, Gemini CLI, OpenCode, Qwen Code and Copilot CLI get their login and their model without options.\nExits with the agent's status, or 126 if it was not started.",
  examples: [
    "ambit launch -- claude",
    "ambit launch --reach api.example.com --pass-env EXAMPLE_API_KEY --share ~/.agent.json -- my-agent",
  ],
  options: {
    reach: { value: "HOST", multiple: true, help: "Let the agent connect to its model there" },
    "pass-env": { value: "NAME", multiple: true, help: "Give the agent this variable, such as its key" },
    share: { value: "PATH", multiple: true, help: "Let the agent read this file or folder, such as its settings" },
  },
  async run({ options, operands, rest: [program, ...args] }) {
    if (operands.length > 0) throw new UsageError(`Put -- before the agent: ambit launch -- ${operands.join(" ")}`);
    if (program === undefined) throw new UsageError("Name the agent, as in: ambit launch -- claude");
    const { policy, reach = [], share = [], "pass-env": passed = [] } = options;
    const [{ env }, cwd] = [process, process.cwd()];
    const tell = (notes: readonly string[]): void => void writeAll(2, Buffer.from(noteLines(notes, "")));
    for (const host of reach) localPort(host);
    try {
      return await launchAgent({
        ...{ argv: [program, ...args], cwd, env, reach, tell },
        policy: policy && resolve(policy),
        variables: passedVariables(env, passed),
        shared: sharedPaths(cwd, share),
        installed: (host, project) => ({
          node: installedNode(SETUPS[host].installedCommand(env) ?? ""),
          ...localServers(host, project, env),
        }),
      });
    } catch (error) {
      if (
        error instanceof UsageError ||
        error instanceof PolicyError ||
        !(error instanceof AmbitError || codeOf(error))
      )
        throw error;
      tell([messageOf(error)]);
      return REFUSED;
    }
  },
});
