import { Client, type ClientOptions, ProtocolError } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { messageOf } from "../../../core/model/errors.ts";
import { startingFrom } from "../../../core/model/paths.ts";
import { listed } from "../../../core/model/text.ts";
import type { Launch } from "../world/program.ts";
import { textOf } from "./answer.ts";
import { commandIn, launchIn, stderrTailOf } from "./launch.ts";
import { type ToolMappings, type Usage, usagesOf } from "./mcp-tools.ts";
import { type Target, TargetFailure } from "./target.ts";

interface Connection {
  readonly client: Client;
  /** Throws an error that the server sent as it is, and any other as a failure. */
  rethrow(error: unknown): never;
}

/** An MCP server on standard input and output. */
export function mcpTarget(command: string, mappings: ToolMappings): Target {
  return {
    name: `MCP server ${command}`,
    command,
    traits: ["mediates", "programs"],
    lingers: 20,
    async open(options) {
      const { world } = options;
      const [line, launch] = [commandIn(command, world), await launchIn(options)];
      // The handshake comes first, because an older server may never answer a request that it does not know.
      const { client, rethrow } = await connect(line, launch).catch((error) =>
        error instanceof ProtocolError
          ? connect(line, launch, { versionNegotiation: { mode: "auto" } })
          : Promise.reject(error),
      );
      const { tools: offered } = await client.listTools().catch(rethrow);
      const usages = usagesOf(offered, mappings);
      if (usages.length === 0) {
        const names = listed(offered.map(({ name }) => name));
        throw new Error(`none of its tools (${names}) is known. Map them in the policy's tools section.`);
      }

      const use = async ({ tool, names, paths }: Usage, values: readonly string[]): Promise<string> => {
        // A server starts relative paths from a folder of its own choice.
        const given = values.map((value, index) => (index < paths ? startingFrom(world.project, value) : value));
        const input = Object.fromEntries(names.map((name, index) => [name, given[index]]));
        const { isError, ...result } = await client.callTool({ name: tool, arguments: input }).catch(rethrow);
        if (isError) throw new Error(await textOf(result));
        return textOf(result);
      };
      const tools = usages.map((usage) => [usage.job, (...values: string[]) => use(usage, values)]);
      return { tools: Object.fromEntries(tools), close: () => client.close() };
    },
  };
}

async function connect(line: string, { cwd, env, signal }: Launch, options?: ClientOptions): Promise<Connection> {
  const start = { command: "bash", args: ["-c", line], cwd, env: env as Record<string, string> };
  const transport = new StdioClientTransport({ ...start, stderr: "pipe" });
  signal.addEventListener("abort", () => void transport.close());
  const stderrTail = stderrTailOf(transport.stderr);
  const rethrow = (error: unknown): never => {
    throw error instanceof ProtocolError ? error : new TargetFailure(`${messageOf(error)}. ${stderrTail()}`.trim());
  };
  const client = new Client({ name: "ambit-verify", version: "1" }, options);
  await client.connect(transport).catch(rethrow);
  return { client, rethrow };
}
