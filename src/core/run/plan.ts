import { lingers } from "../decide/lingering.ts";
import type { SpawnEffect } from "../model/effect.ts";
import type { Permit } from "../model/gate.ts";
import type { RunPlan } from "../model/run-plan.ts";
import type { Policy } from "../policy/policy.ts";

const REMOVES_REFS = "bisect branch fetch gc notes pull push rebase remote stash tag update-ref worktree".split(" ");
const RUNS_HOOKS = "am cherry-pick commit merge pull rebase revert".split(" ");

export interface Circumstances {
  readonly policy: Policy;
  /** The best mode that the machine supports. */
  readonly mode: Exclude<RunPlan["mode"], "unconfined">;
  /** The caller knows that the command may never end. */
  readonly background: boolean;
}

/** Pure. It goes by what a command means, so an alias runs like the command that it stands for. */
export function planRun(
  { analysis, decision, grants, paths }: Permit,
  { policy, mode, background }: Circumstances,
): RunPlan {
  const { effects, trusted } = analysis;
  const commands = effects.filter((effect) => effect.op === "spawn");
  const gitCommands = commands.map(({ meaning, argv }) => meaning ?? argv).filter(([program]) => program === "git");
  const hasUnreadCode = effects.some(({ op, by }) => op === "unknown" && !(by && trusted.has(by)));
  const staysAlive = background || lingers(effects, policy);
  const isApproved = ({ target }: SpawnEffect): boolean =>
    grants.some((grant) => grant.op === "spawn" && grant.target === target);
  return {
    mode: decision.confined ? mode : "unconfined",
    lingers: staysAlive,
    // Git may fetch unasked, in a partial clone.
    network: staysAlive || gitCommands.length > 0 || effects.some(({ op }) => op === "unknown" || op === "network"),
    hasUnreadCode,
    git: {
      runs: gitCommands.length > 0,
      runsHooks: gitCommands.some(([, name = ""]) => RUNS_HOOKS.includes(name)),
      removesRefs: gitCommands.some(
        ([, name = "", first]) => REMOVES_REFS.includes(name) && first !== "list" && first !== "show",
      ),
    },
    outside: [...trusted].flatMap(([command, how]) =>
      command.argv[0] ? { words: command.argv, isOnce: isApproved(command), ...how } : [],
    ),
    readsInput: commands.some(({ argv }) => argv[0] === "read"),
    deletes: paths.flatMap(({ op, target }) => (op === "delete" ? target : [])),
    moves: paths.flatMap(({ op, from, target }) => (op === "move" && from ? { from, to: target } : [])),
    replaced: paths.flatMap(({ target, truncates }) => (truncates ? target : [])),
  };
}
