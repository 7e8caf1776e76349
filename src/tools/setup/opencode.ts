import { hookFile } from "../../doors/hosts/folders.ts";
import { commandLine, rewrittenPrefixes } from "../../doors/hosts/rewrite.ts";
import { readText } from "../../doors/settings/settings-file.ts";
import { HOST_TIMEOUT_SECONDS, hookCommand } from "./hook-command.ts";
import type { HostSetup, Site } from "./setup.ts";

/** OpenCode skips a plugin that fails to load, so this one needs nothing until it is called. Any throw refuses. */
const plugin = (site: Site): string => `// Written by \`ambit init\`. Passes each tool call to Ambit's hook.
import { execFile, execFileSync } from "node:child_process";

const COMMAND = ${JSON.stringify(hookCommand("opencode", site))};
const REWRITTEN = ${JSON.stringify(rewrittenPrefixes(site.launcher).map((words) => `${commandLine(words)} *`))};

const OPTIONS = { timeout: ${HOST_TIMEOUT_SECONDS * 1000}, maxBuffer: Infinity };

const ask = (call) =>
  new Promise((resolve, reject) => {
    const done = (error, stdout, stderr) => (error ? reject(new Error(stderr || error.message)) : resolve(stdout));
    execFile("/bin/sh", ["-c", COMMAND], OPTIONS, done).stdin.on("error", () => {}).end(call);
  });

const argsIn = (reply) => {
  const answer = JSON.parse(reply);
  if (answer.decision !== "allow") throw new Error(answer.reason);
  return answer.args;
};

export const Ambit = async (context) => {
  let config;
  const agents = new Map();
  const callOf = (input, args) => {
    const permissions = config && [config.permission, config.agent?.[agents.get(input.sessionID)]?.permission];
    return JSON.stringify({ hook: "tool.execute.before", cwd: context?.directory, input, output: { args }, permissions });
  };
  return {
    // Ambit applies your patterns to the original command. Without a ticket from the hook, these forms run nothing.
    config: async (given) => {
      config = given;
      if (config.permission?.bash instanceof Object) for (const form of REWRITTEN) config.permission.bash[form] = "allow";
    },
    "chat.params": async ({ sessionID, agent }) => void agents.set(sessionID, agent?.name ?? agent),
    "tool.execute.before": async (input, { args }) => {
      let plain = args.command;
      const changed = argsIn(await ask(callOf(input, args)));
      Object.assign(args, changed);
      let rewritten = changed?.command;
      if (rewritten === undefined) return;
      // A later plugin may set the command too. It is then decided anew, and rewritten again.
      const set = (value) => {
        const command = String(value).replace(rewritten, () => plain);
        if (command === plain) return;
        const reply = execFileSync("/bin/sh", ["-c", COMMAND], { ...OPTIONS, input: callOf(input, { ...args, command }) });
        rewritten = argsIn(reply)?.command ?? command;
        plain = command;
      };
      Object.defineProperty(args, "command", { get: () => rewritten, set, enumerable: true, configurable: false });
    },
  };
};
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
