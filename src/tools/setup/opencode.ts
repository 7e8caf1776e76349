import { hookFile } from "../../doors/hosts/folders.ts";
import { commandLine, rewrittenPrefix } from "../../doors/hosts/rewrite.ts";
import { readText } from "../../doors/settings/settings-file.ts";
import { HOST_TIMEOUT_SECONDS, hookCommand } from "./hook-command.ts";
import type { HostSetup, Site } from "./setup.ts";

/** OpenCode skips a plugin that fails to load, so this one needs nothing until it is called. Any throw refuses. */
const plugin = (site: Site): string => `// Written by \`ambit init\`. Passes each tool call to Ambit's hook.
import { execFile } from "node:child_process";

const COMMAND = ${JSON.stringify(hookCommand("opencode", site))};
const REWRITTEN = ${JSON.stringify(`${commandLine(rewrittenPrefix(site.launcher))} *`)};

const ask = (call) =>
  new Promise((resolve, reject) => {
    const done = (error, stdout, stderr) => (error ? reject(new Error(stderr || error.message)) : resolve(stdout));
    const options = { timeout: ${HOST_TIMEOUT_SECONDS * 1000}, maxBuffer: Infinity };
    execFile("/bin/sh", ["-c", COMMAND], options, done).stdin.on("error", () => {}).end(JSON.stringify(call));
  });

export const Ambit = async (context) => ({
  // Ambit applies your patterns to the original command. Without a ticket from the hook, this form runs nothing.
  config: async ({ permission }) => {
    if (permission?.bash instanceof Object) permission.bash[REWRITTEN] = "allow";
  },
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
  install: (plan, site) => plan.write("opencode", hookFile("opencode", site.env), plugin(site)),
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
