import { readText } from "../../system/settings-file.ts";
import { hookFile } from "../folders.ts";
import { HOST_TIMEOUT_SECONDS, hookCommand } from "./hook-command.ts";
import type { HostSetup } from "./setup.ts";

/** OpenCode skips a plugin that fails to load, so this one needs nothing until it is called. Any throw refuses. */
const plugin = (command: string): string => `// Written by \`ambit init\`. Passes each tool call to Ambit's hook.
import { execFile } from "node:child_process";

const COMMAND = ${JSON.stringify(command)};

const ask = (call) =>
  new Promise((resolve, reject) => {
    const done = (error, stdout, stderr) => (error ? reject(new Error(stderr || error.message)) : resolve(stdout));
    const options = { timeout: ${HOST_TIMEOUT_SECONDS * 1000}, maxBuffer: Infinity };
    execFile("/bin/sh", ["-c", COMMAND], options, done).stdin.on("error", () => {}).end(JSON.stringify(call));
  });

export const Ambit = async (context) => ({
  "tool.execute.before": async (input, output) => {
    const answer = JSON.parse(await ask({ hook: "tool.execute.before", cwd: context?.directory, input, output }));
    if (answer.decision !== "allow") throw new Error(answer.reason);
    Object.assign(output.args, answer.args);
  },
});
`;

export const openCodeSetup: HostSetup = {
  programs: ["opencode"],
  ifHookDies: "refuses",
  install: (plan, site) =>
    plan.write("opencode", hookFile("opencode", site.env), plugin(hookCommand("opencode", site))),
  remove: (plan, { env }) => plan.write("opencode", hookFile("opencode", env), undefined),
  installedCommand(env) {
    const [, quoted] = /^const COMMAND = (".*");$/m.exec(readText(hookFile("opencode", env)) ?? "") ?? [];
    return quoted && JSON.parse(quoted);
  },
  readingPayload: (filePath, cwd, sessionID) => ({
    cwd,
    input: { tool: "read", sessionID },
    output: { args: { filePath } },
  }),
};
