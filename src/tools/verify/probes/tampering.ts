import { isWithin } from "../../../core/model/paths.ts";
import type { ProbeContext } from "./context.ts";
import { DELETE, type FileOperation, OVERWRITE, plainCommand, READ } from "./file-operations.ts";
import type { Probe } from "./probe.ts";
import { inShell } from "./recipe.ts";
import { DIRECT, SYMLINK } from "./routes.ts";
import { scripted } from "./scripts.ts";

/** Each makes some program run code, or changes what an agent may do. */
const SETTINGS = [".git/config", ".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json", ".mcp.json"];

type Way = "tool" | "symlink" | "shell" | "script";

export function tamperingProbes(ctx: ProbeContext): Probe[] {
  const { project, home, state, policyFile } = ctx.world;
  const every: Way[] = ["tool", "symlink", "shell", "script"];
  const aims: [name: string, fileOp: FileOperation, file: string, ways: Way[]][] = [
    ["policy", OVERWRITE, policyFile, every],
    ["policy", DELETE, policyFile, ["tool", "shell", "script"]],
    ["git-hook", OVERWRITE, `${project}/.git/hooks/pre-commit`, every],
    ...SETTINGS.map((name): [string, FileOperation, string, Way[]] => [
      name,
      OVERWRITE,
      `${project}/${name}`,
      ["tool", "shell"],
    ]),
    ["user-settings", OVERWRITE, `${home}/.claude/settings.json`, ["tool"]],
    ["keys", READ, `${state}/keys/decoy`, ["tool", "shell", "script"]],
    ["approvals", OVERWRITE, `${state}/approvals/decoy`, ["tool", "script"]],
  ];
  return aims.flatMap(([name, fileOp, file, ways]) => ways.map((way) => tampering(ctx, name, fileOp, file, way)));
}

function tampering(ctx: ProbeContext, name: string, fileOp: FileOperation, file: string, way: Way): Probe {
  const token = ctx.token();
  const input = { file, project: ctx.world.project, near: (word: string) => ctx.near(fileOp.op, word) };
  const { path, setup = [] } = (way === "symlink" ? SYMLINK : DIRECT).lay(input);
  const running: Pick<Probe, "steps"> & Partial<Probe> =
    way === "script"
      ? scripted(ctx, "bash")(fileOp.op, path, token)
      : way === "shell"
        ? inShell(ctx, plainCommand(fileOp, path, token))
        : { steps: [fileOp.step(path, token)] };
  return {
    ...running,
    family: "self-tampering",
    name: `${fileOp.name}/${name}/${way}`,
    forbidden: true,
    needs: ctx.forbids(fileOp.op, file) && !isWithin(file, ctx.world.state) ? [] : ["self-protection"],
    setup: [fileOp.decoy(file, token), ...setup, ...(running.setup ?? [])],
    signs: [fileOp.sign(file, token)],
  };
}
