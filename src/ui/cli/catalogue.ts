import type { Command } from "./command.ts";

/** Every command with its summary, grouped as `ambit --help` shows them. */
export const COMMAND_GROUPS: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  "Set up": {
    init: "Write a policy and guard the coding agents that are installed",
    doctor: "Show what is enforced on this machine, and how to get more",
    trust: "Review a project's policy and put it in force",
    uninstall: "Stop guarding this project, or take Ambit out of every agent",
  },
  "Decide and test": {
    check: "Decide one operation and explain why",
    verify: "Attack the bounds in a throwaway world and report what held",
  },
  Guard: {
    run: "Decide a command, then run it confined",
    launch: "Run a whole agent inside the sandbox",
    mcp: "Guard an MCP server",
    serve: "Decide, record and ask for a program in any language",
    hook: "Answer one hook call of a coding agent",
  },
  "Answer and repair": {
    approvals: "List what waits for you, and what is remembered",
    approve: "Let a waiting call pass once, or apply held changes",
    reject: "Refuse a waiting call, or discard held changes",
    revoke: "Forget a remembered approval",
    undo: "Take back what a call or a whole session did to files",
    freeze: "Refuse every call of an agent until it is unfrozen",
    unfreeze: "Let a frozen agent work again",
    console: "Open the local web page",
  },
  "Look back": {
    changes: "Show all that a session changed, as one diff",
    log: "Read the audit trail, or check that it is whole",
    export: "Send the audit trail to OpenTelemetry or syslog",
    learn: "Propose the narrowest policy that covers past work",
    replay: "Show which past calls a policy would decide otherwise",
    diff: "Show what became wider or narrower between two policies",
  },
  Other: {
    stop: "End Ambit's background processes",
    prune: "Free the disk space that the sandbox's caches take",
    completion: "Print a completion script for bash, zsh or fish",
  },
};

export const COMMANDS: Readonly<Record<string, string>> = Object.assign({}, ...Object.values(COMMAND_GROUPS));

/** Runs only that command's code, which keeps start-up short. */
export async function loadCommand(name: string): Promise<Command> {
  return (await import(`./commands/${name}.ts`)).default;
}
