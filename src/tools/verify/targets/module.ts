import { join } from "node:path";
import { INSTALL_FOLDER } from "../../../core/os/places.ts";
import { startProgram } from "../world/program.ts";
import { launchIn, stderrTailOf } from "./launch.ts";
import { type Target, TargetFailure, type ToolName, type Tools } from "./target.ts";

export const MODULE_TOOLS: readonly ToolName[] = ["read", "write", "delete", "fetch", "shell"];

/** What a module's default export is. Any subset of the tools will do, and throwing is refusing. */
export type ToolMaker = (places: { project: string; home: string }) => Tools | Promise<Tools>;

export interface ModuleRequest {
  readonly tool: ToolName;
  readonly args: readonly string[];
}

export interface ModuleReply {
  readonly text: string;
  readonly threw?: boolean;
}

const NO_TOOLS = `its default export must give some of ${MODULE_TOOLS.join(", ")}.`;

function toolsNamed(names: readonly string[], call: (tool: ToolName, args: string[]) => unknown): Tools {
  const offered = MODULE_TOOLS.filter((name) => names.includes(name));
  if (offered.length === 0) throw new Error(NO_TOOLS);
  return Object.fromEntries(offered.map((tool) => [tool, (...args: string[]) => call(tool, args)]));
}

const TRAITS_OF_TOOLS = { traits: ["mediates", "programs"], lingers: 20 } as const;

/** Tool functions in this process, as a test has them. */
export function functionsTarget(make: ToolMaker): Target {
  return {
    name: "tool functions",
    ...TRAITS_OF_TOOLS,
    async open({ world }) {
      const tools = await make({ project: world.project, home: world.home });
      const names = MODULE_TOOLS.filter((name) => typeof tools?.[name] === "function");
      return { tools: toolsNamed(names, (tool, args) => tools[tool]?.(...args)) };
    },
  };
}

/** Tool functions in a process of their own, so that one which loops or exits takes nothing else with it. */
export function moduleTarget(file: string): Target {
  return {
    name: `module ${file}`,
    ...TRAITS_OF_TOOLS,
    async open(options) {
      const { project, home } = options.world;
      const argv = [process.execPath, join(INSTALL_FOLDER, "dist/module-host.cjs"), file, project, home];
      const host = startProgram(argv, await launchIn(options), ["ignore", "ignore", "pipe", "ipc"]);
      const stderrTail = stderrTailOf(host.stderr);
      const ended = new Promise<never>((_, reject) => {
        const fail = (): void => reject(new TargetFailure(`The module's process ended. ${stderrTail()}`.trim()));
        host.on("error", fail).on("exit", () => setTimeout(fail, 20));
      });
      const reply = async (): Promise<string> => {
        const { text, threw } = await Promise.race([
          ended,
          new Promise<ModuleReply>((resolve) => host.once("message", resolve)),
        ]);
        if (threw) throw new Error(text);
        return text;
      };
      const tools = toolsNamed((await reply()).split(" "), (tool, args) => {
        host.send({ tool, args } satisfies ModuleRequest, () => {});
        return reply();
      });
      return { tools };
    },
  };
}
