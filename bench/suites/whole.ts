// What an agent waits for: the installed hook, and then the command as the host runs it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { commandLine } from "../../src/doors/hosts/rewrite.ts";
import { HostedProject, nativeCodex } from "../hosted.ts";
import { type Row, race, THINKING_MS } from "../measure.ts";

const FILES = 1000;
const COMMANDS = {
  "a command that is read": { command: "cat src/0/1.js", expected: "value1" },
  "a script": { command: "sh hello.sh", expected: "hello" },
};

export default async function* whole(): AsyncGenerator<Row> {
  const sources = Array.from({ length: FILES }, (_, n) => [
    `src/${Math.floor(n / 20)}/${n}.js`,
    `const value${n} = 0;\n`,
  ]);
  const files = {
    ...Object.fromEntries(sources),
    "hello.sh": "echo hello\n",
    ".env": "TOKEN=decoy-0123456789abcdef\n",
  };
  const project = new HostedProject(["claude-code", "codex"], files);
  const settingsOf = (file: string) => JSON.parse(readFileSync(join(project.home, file), "utf8"));
  const [claude, codex] = [settingsOf(".claude/settings.json"), settingsOf(".codex/hooks.json")];
  const payload = (session_id: string, command: string): string =>
    JSON.stringify({
      ...{ session_id, transcript_path: "", cwd: project.cwd, hook_event_name: "PreToolUse" },
      ...{ tool_name: "Bash", tool_input: { command } },
    });

  /** Codex runs the command that the hook puts in the place of the model's. */
  async function asCodex(command: string, expected: string): Promise<unknown> {
    const hook = codex.hooks.PreToolUse[0].hooks[0].command;
    const reply = await project.run("/bin/sh", ["-c", hook], { input: payload("one", command), expected: '"allow"' });
    const rewritten = JSON.parse(reply).hookSpecificOutput.updatedInput.command;
    return project.run("/bin/bash", ["-c", rewritten], { expected });
  }

  /** Claude Code starts the hook and the command through its shell prefix. */
  async function asClaudeCode(command: string, expected: string): Promise<unknown> {
    const [prefix, hook] = [claude.env.CLAUDE_CODE_SHELL_PREFIX, claude.hooks.PreToolUse[0].hooks[0].command];
    const env = { CLAUDE_CODE_SESSION_ID: "two", CLAUDE_PID: String(process.pid), SHELL: "/bin/bash" };
    const input = payload("two", command);
    await project.run(prefix, [hook], { input, expected: '"allow"', env: { ...env, CLAUDE_PROJECT_DIR: project.cwd } });
    const script = `true && eval ${commandLine([command])} < /dev/null && pwd -P >| /dev/null`;
    return project.run(prefix, [script], { expected, env });
  }

  try {
    // The first call starts the resident process.
    await asCodex("true", "");
    await sleep(1000);
    for (const pause of [THINKING_MS, 0]) {
      for (const [name, { command, expected }] of Object.entries(COMMANDS)) {
        const native = ["sandbox", "-P", ":workspace", "--", "/bin/bash", "-c", command];
        const peer = (): Promise<unknown> => project.run(nativeCodex(), native, { expected });
        const contenders = [() => asCodex(command, expected), () => asClaudeCode(command, expected), peer];
        const times = await race(contenders, pause ? { rounds: 25, warmUp: 8, pause } : { rounds: 5, batch: 10 });
        for (const [index, host] of ["Codex", "Claude Code"].entries()) {
          const work = `${host}, ${name}${pause ? "" : ", back to back"}`;
          const target = pause ? 2 : undefined;
          yield { work, beside: "codex sandbox", ours: times[index] ?? 0, theirs: times[2] ?? 0, target };
        }
      }
    }
  } finally {
    project.remove();
  }
}
