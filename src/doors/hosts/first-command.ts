import { unlessThrown } from "../../core/model/errors.ts";
import { stateFolder } from "../../core/os/places.ts";
import { claudeCode } from "./adapters/claude-code.ts";
import { PASS } from "./answer.ts";
import { machineHasSandbox } from "./delivery.ts";
import type { HookCall, HookRunner } from "./hook.ts";
import type { Answer } from "./host.ts";
import { notesGrants } from "./notes.ts";
import { guardedFolder } from "./scope.ts";
import { catchCommands, leaveCommands } from "./shell-prefix.ts";

/**
 * The shell prefix asks about a session that no hook has marked, as when it begins with a skill or a typed command.
 * It runs nothing without an answer, whereas Claude Code would go on after a failed hook at the session's start.
 */
export async function answerFirstCommand({ cwd, env, node }: HookCall, runner: HookRunner): Promise<Answer> {
  const session = env.CLAUDE_CODE_SESSION_ID;
  const folder = guardedFolder([cwd], session, env);
  // Without this mark, the next command only asks again.
  const leave = (): void => unlessThrown(() => leaveCommands(stateFolder(env), env));
  if (!folder) leave();
  else
    await runner.withPipeline({ cwd: folder, env, agent: claudeCode.name, session }, async (pipeline) => {
      if (!machineHasSandbox(pipeline)) return leave();
      const grants = notesGrants(claudeCode, {}, env).filter(({ op }) => op === "read");
      catchCommands(pipeline, session, { node, readOnly: false, grants: () => grants });
    });
  return PASS;
}
