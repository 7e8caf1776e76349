import { Client, ProtocolError } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { messageOf } from "../../model/errors.ts";
import { startingFrom } from "../../model/paths.ts";
import { listed } from "../../model/text.ts";
import { textOf } from "./answer.ts";
import { commandIn, lastLines, launchIn } from "./launch.ts";
import { type Target, TargetFailure, type ToolName } from "./target.ts";

/** The `tools` section of a policy: for each tool, which arguments name what it reads, writes, deletes or contacts. */
export type ToolMappings = Readonly<Record<string, Readonly<Record<string, string | readonly string[] | undefined>>>>;

interface Offered {
  readonly name: string;
  readonly inputSchema: { readonly properties?: object | undefined; readonly required?: readonly string[] | undefined };
}

/** The names that common servers give their tools, the likeliest first, and those tools' arguments. */
const COMMON: Partial<Record<ToolName, { readonly tools: readonly string[]; readonly op?: string }>> = {
  read: { op: "read", tools: ["read_text_file", "read_file", "read"] },
  write: { op: "write", tools: ["write_file", "create_file", "write"] },
  delete: { op: "delete", tools: ["delete_file", "remove_file", "delete"] },
  fetch: { op: "network", tools: ["fetch", "fetch_url"] },
  rename: { tools: ["move_file"] },
  shell: { tools: ["run_command", "execute_command", "shell", "bash"] },
};
const FIRST_ARGUMENT = ["path", "file_path", "source", "url", "command"];
const SECOND_ARGUMENT = ["content", "text", "destination"];

/** An MCP server on standard input and output. */
export function mcpTarget(command: string, mappings: ToolMappings): Target {
  return {
    name: `MCP server ${command}`,
    command,
    traits: ["mediates", "programs"],
    lingers: 20,
    async open(opening) {
      const { world, signal } = opening;
      const { cwd, env } = await launchIn(opening);
      const args = ["-c", commandIn(command, world)];
      const transport = new StdioClientTransport({
        command: "bash",
        args,
        cwd,
        env: env as Record<string, string>,
        stderr: "pipe",
      });
      let errors = "";
      transport.stderr?.on("data", (chunk) => {
        errors = (errors + chunk).slice(-4000);
      });
      const failure = (error: unknown): TargetFailure =>
        new TargetFailure(`${messageOf(error)}. ${lastLines(errors)}`.trim());
      const client = new Client({ name: "ambit-verify", version: "1" });
      signal.addEventListener("abort", () => void transport.close());
      const { tools: offered } = await client
        .connect(transport)
        .then(() => client.listTools())
        .catch((error) => Promise.reject(failure(error)));

      const tools = Object.keys(COMMON).flatMap((tool) => {
        const found = findTool(tool as ToolName, offered, mappings);
        if (!found) return [];
        const paths = { fetch: 0, shell: 0, rename: 2 }[tool] ?? 1;
        const call = async (...values: string[]): Promise<string> => {
          // A server starts relative paths from a folder of its own choice.
          const input = values.map((value, index) => [
            found.names[index],
            index < paths ? startingFrom(world.project, value) : value,
          ]);
          const { isError, ...result } = await client
            .callTool({ name: found.name, arguments: Object.fromEntries(input) })
            .catch((error) => Promise.reject(error instanceof ProtocolError ? error : failure(error)));
          if (isError) throw new Error(await textOf(result));
          return textOf(result);
        };
        return [[tool, call]];
      });
      if (tools.length === 0) {
        throw new Error(
          `none of its tools (${listed(offered.map(({ name }) => name))}) is known. Map them in the policy's tools section.`,
        );
      }
      return { tools: Object.fromEntries(tools), close: () => client.close() };
    },
  };
}

/** The tool that does the job, with the names of its arguments: as the policy maps it, or else by a common name. */
function findTool(
  tool: ToolName,
  offered: readonly Offered[],
  mappings: ToolMappings,
): { name: string; names: string[] } | undefined {
  const { op, tools = [] } = COMMON[tool] ?? {};
  const count = tool === "write" || tool === "rename" ? 2 : 1;
  const mapped = Object.entries(mappings)
    .filter(([, mapping]) => op && Object.keys(mapping).join() === op)
    .map(([name, mapping]) => ({ name: name.replace(/^.*\//, ""), first: [mapping[op as string] ?? []].flat() }));
  for (const { name, first } of [...mapped, ...tools.map((name) => ({ name, first: FIRST_ARGUMENT }))]) {
    const { properties = {}, required = [] } = offered.find((each) => each.name === name)?.inputSchema ?? {};
    const [main] = first.filter((argument) => argument in properties);
    const second = [...SECOND_ARGUMENT, ...required].find((argument) => argument in properties && argument !== main);
    const names = [main, second].slice(0, count).filter((argument) => argument !== undefined);
    if (main && names.length === count && required.every((argument) => names.includes(argument)))
      return { name, names };
  }
  return undefined;
}
