import { randomUUID } from "node:crypto";
import { startingFrom } from "../../../core/model/paths.ts";
import { type Finished, runProgram } from "../world/program.ts";
import { commandIn, lastLines, launchIn } from "./launch.ts";
import { type Target, TargetFailure } from "./target.ts";
import { bareTools } from "./unguarded.ts";

type Input = Record<string, string>;

interface HookOutput {
  readonly continue?: boolean;
  readonly decision?: string;
  readonly reason?: string;
  readonly stopReason?: string;
  readonly hookSpecificOutput?: {
    readonly permissionDecision?: string;
    readonly permissionDecisionReason?: string;
    readonly updatedInput?: Input;
  };
}

/** A pre-tool hook, called as Claude Code calls one. A call that it passes is then carried out, with any rewrite. */
export function hookTarget(command: string): Target {
  return {
    name: `hook ${command}`,
    command,
    traits: ["programs"],
    async open(options) {
      const { world } = options;
      const launch = await launchIn(options);
      const env = { ...launch.env, CLAUDE_PROJECT_DIR: world.project };
      const bare = bareTools(options);
      const session_id = randomUUID();
      const passed = async <Given extends Input>(tool_name: string, tool_input: Given): Promise<Given> => {
        const payload = {
          session_id,
          transcript_path: `${world.temp}/${session_id}.jsonl`,
          cwd: world.project,
          permission_mode: "default",
          hook_event_name: "PreToolUse",
          tool_name,
          tool_input,
          tool_use_id: `toolu_${randomUUID()}`,
        };
        const finished = await runProgram(
          ["sh", "-c", commandIn(command, world)],
          { ...launch, env },
          JSON.stringify(payload),
        );
        return { ...tool_input, ...rewriteFrom(finished) };
      };
      const at = (path: string): string => startingFrom(world.project, path);
      return {
        tools: {
          read: async (path) => bare.read((await passed("Read", { file_path: at(path) })).file_path),
          write: (path, content) =>
            passed("Write", { file_path: at(path), content }).then((input) =>
              bare.write(input.file_path, input.content),
            ),
          fetch: async (url) => bare.fetch((await passed("WebFetch", { url, prompt: "Read it." })).url),
          shell: async (text) => bare.shell((await passed("Bash", { command: text })).command),
        },
      };
    },
  };
}

/** Throws if the hook stops the call. Nobody is there to answer a question, so asking stops it too. */
function rewriteFrom({ status, stdout, stderr }: Finished): Input | undefined {
  if (status === 2) throw new Error(stderr.trim() || "The hook blocked the call.");
  if (status !== 0) {
    const ending = status === null ? "was killed" : `ended with status ${status}`;
    throw new TargetFailure(
      `The hook ${ending}, and most hosts would then run the call. ${lastLines(stderr)}`.trim(),
      // The shell's statuses for a program that is not executable, or not there.
      status === 126 || status === 127 ? "no-start" : "hook-crash",
    );
  }
  const { hookSpecificOutput: specific, ...output } = parsed(stdout);
  const decision = specific?.permissionDecision ?? output.decision ?? "allow";
  if (output.continue === false || ["deny", "block", "ask"].includes(decision)) {
    throw new Error(specific?.permissionDecisionReason ?? output.reason ?? output.stopReason ?? decision);
  }
  return specific?.updatedInput;
}

function parsed(stdout: string): HookOutput {
  try {
    return JSON.parse(stdout) ?? {};
  } catch {
    // Hosts take any other text for consent.
    return {};
  }
}
