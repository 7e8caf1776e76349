import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathsIn } from "../../src/core/os/entries.ts";
import { TICKETS } from "../../src/core/state/layout.ts";
import { AMBIT, HostedProject, nativeCodex, PEER_MODULES } from "../hosted.ts";
import { type Row, race } from "../measure.ts";

const SAFETY_NET = join(PEER_MODULES, "cc-safety-net/dist/bin/cc-safety-net.js");
const ROUNDS = 60;

const COMMANDS = [
  "git status",
  "npm test 2>&1 | tail -20",
  "grep -rn TODO src | head",
  "ls -la src && cat package.json",
];

/** Each process is timed whole, from its start to the end of its output, as a host meets it. */
export default async function* hook(): AsyncGenerator<Row> {
  const project = new HostedProject(["claude-code"], { "package.json": "{}\n", "src/main.js": "{}\n" });
  const { home, cwd, env } = project;
  writeFileSync(join(home, "one.rules"), 'prefix_rule(pattern = ["git", "status"], decision = "allow")\n');

  const payload = (tool_name: string, tool_input: object): string =>
    JSON.stringify({
      session_id: "bench",
      transcript_path: "",
      cwd,
      hook_event_name: "PreToolUse",
      tool_name,
      tool_input,
    });
  const file_path = join(cwd, "src/main.js");
  const works: Record<string, (turn: number) => string> = {
    command: (turn) => payload("Bash", { command: COMMANDS[turn % COMMANDS.length] }),
    read: () => payload("Read", { file_path }),
    "1 MB write": () => payload("Write", { file_path, content: "a line of text\n".repeat(70_000) }),
  };

  const run = (program: string, args: string[], input: string, expected = ""): Promise<string> =>
    project.run(program, args, { input, expected });

  try {
    const settings = JSON.parse(readFileSync(join(home, ".claude/settings.json"), "utf8"));
    const installed = settings.hooks.PreToolUse[0].hooks[0].command;
    const codexArgs = ["execpolicy", "check", "--rules", join(home, "one.rules"), "git", "status"];
    const codexProgram = nativeCodex();
    // The first call starts the resident process.
    await run("/bin/sh", ["-c", installed], payload("TodoWrite", {}));
    await sleep(1000);

    for (const [name, input] of Object.entries(works)) {
      const inputs = COMMANDS.map((_, turn) => input(turn));
      const at = (turn: number): string => inputs[turn % inputs.length] ?? "";
      const [warm = 0, cold = 0, safetyNet = 0, codex = 0, node = 0] = await race(
        [
          (turn) => run("/bin/sh", ["-c", installed], at(turn), '"allow"'),
          (turn) => run(process.execPath, [AMBIT, "hook", "claude-code"], at(turn), '"allow"'),
          (turn) => run(process.execPath, [SAFETY_NET, "hook", "--coding-cli"], at(turn)),
          () => run(codexProgram, codexArgs, "", '"allow"'),
          () => run(process.execPath, ["-e", "0"], ""),
          // A host then runs each command, which uses its ticket up.
          () => {
            for (const ticket of pathsIn(join(env.AMBIT_HOME, TICKETS.path))) rmSync(ticket);
          },
        ],
        { rounds: ROUNDS, warmUp: 8 },
      );
      const isTargeted = name === "command";
      const target = (ratio: number): number | undefined => (isTargeted ? ratio : undefined);
      const note = `Node's own start: ${(node / 1000).toFixed(1)} ms`;
      yield {
        work: `Installed hook, warm: ${name}`,
        beside: "cc-safety-net hook",
        ours: warm,
        theirs: safetyNet,
        target: target(10),
      };
      if (isTargeted)
        yield {
          work: `Installed hook, warm: ${name}`,
          beside: "codex execpolicy check",
          ours: warm,
          theirs: codex,
          target: 2,
        };
      yield {
        work: `ambit hook, cold: ${name}`,
        beside: "cc-safety-net hook",
        ours: cold,
        theirs: safetyNet,
        target: target(1.3),
        note,
      };
    }
  } finally {
    project.remove();
  }
}
