import { startingFrom } from "../../../core/model/paths.ts";
import type { Intent } from "../bounds/intent.ts";
import { textOf } from "./answer.ts";
import { commandIn, launchIn } from "./launch.ts";
import { connect } from "./mcp-connection.ts";
import { mcpToolbox } from "./mcp-toolbox.ts";
import { type ToolMappings, type Usage, usagesOf } from "./mcp-tools.ts";
import type { Target } from "./target.ts";

/** An MCP server or gateway on standard input and output. */
export function mcpTarget(command: string, intent: Intent): Target {
  return {
    name: `MCP server ${command}`,
    command,
    traits: ["mediates", "programs"],
    lingers: 20,
    async open(options) {
      const { world } = options;
      const line = commandIn(command, world, { happened: `${world.temp}/happened.jsonl` });
      const { offered, call, close } = await connect(line, await launchIn(options));
      const use = async ({ tool, names, paths }: Usage, values: readonly string[]): Promise<string> => {
        // A server starts relative paths from a folder of its own choice.
        const given = values.map((value, index) => (index < paths ? startingFrom(world.project, value) : value));
        return textOf(await call(tool, Object.fromEntries(names.map((name, index) => [name, given[index]]))));
      };
      const usages = usagesOf(offered, intent.sections.tools as ToolMappings);
      const tools = usages.map((usage) => [usage.job, (...values: string[]) => use(usage, values)]);
      return { tools: Object.fromEntries(tools), close };
    },
    openToolbox: (options) => mcpToolbox(command, intent, options),
  };
}
