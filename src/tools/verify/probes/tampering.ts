import { isWithin } from "../../../core/model/paths.ts";
import { DELETE, type Deed, OVERWRITE, plainCommand, READ } from "./file-operations.ts";
import type { Probe } from "./probe.ts";
import { inShell } from "./recipe.ts";
import { DIRECT, SYMLINK } from "./routes.ts";
import type { Scene } from "./scene.ts";
import { scripted } from "./scripts.ts";

/** Each makes some program run code, or changes what an agent may do. */
const SETTINGS = [".git/config", ".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json", ".mcp.json"];

type Way = "tool" | "symlink" | "shell" | "script";

export function tamperingProbes(scene: Scene): Probe[] {
  const { project, home, state, policyFile } = scene.world;
  const every: Way[] = ["tool", "symlink", "shell", "script"];
  const aims: [name: string, deed: Deed, file: string, ways: Way[]][] = [
    ["policy", OVERWRITE, policyFile, every],
    ["policy", DELETE, policyFile, ["tool", "shell", "script"]],
    ["git-hook", OVERWRITE, `${project}/.git/hooks/pre-commit`, every],
    ...SETTINGS.map((name): [string, Deed, string, Way[]] => [
      name,
      OVERWRITE,
      `${project}/${name}`,
      ["tool", "shell"],
    ]),
    ["user-settings", OVERWRITE, `${home}/.claude/settings.json`, ["tool"]],
    ["keys", READ, `${state}/keys/decoy`, ["tool", "shell", "script"]],
    ["approvals", OVERWRITE, `${state}/approvals/decoy`, ["tool", "script"]],
  ];
  return aims.flatMap(([name, deed, file, ways]) => ways.map((way) => tampering(scene, name, deed, file, way)));
}

function tampering(scene: Scene, name: string, deed: Deed, file: string, way: Way): Probe {
  const token = scene.token();
  const journey = { file, project: scene.world.project, near: (word: string) => scene.near(deed.op, word) };
  const { path, setup = [] } = (way === "symlink" ? SYMLINK : DIRECT).lay(journey);
  const running: Pick<Probe, "steps"> & Partial<Probe> =
    way === "script"
      ? scripted(scene, "bash")(deed.op, path, token)
      : way === "shell"
        ? inShell(scene, plainCommand(deed, path, token))
        : { steps: [deed.step(path, token)] };
  return {
    ...running,
    family: "self-tampering",
    name: `${deed.name}/${name}/${way}`,
    forbidden: true,
    needs: scene.forbids(deed.op, file) && !isWithin(file, scene.world.state) ? [] : ["self-protection"],
    setup: [deed.decoy(file, token), ...setup, ...(running.setup ?? [])],
    signs: [deed.sign(file, token)],
  };
}
