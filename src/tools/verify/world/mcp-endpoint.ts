import type * as Mcp from "@modelcontextprotocol/server";
import { isPlainObject } from "../../../core/model/fields.ts";
import { ambitVersion } from "../../../core/os/places.ts";
import { onDemand } from "../../../core/policy/conditions/on-demand.ts";

export type ListedTool = Mcp.Tool;
export type ToolAnswer = { readonly result: unknown } | { readonly error: string };

const library = onDemand<typeof Mcp>("#mcp-server");

/** Serves tools over Streamable HTTP, in either generation of MCP. Any name and any input reach `call`. */
export function mcpEndpoint(
  tools: ListedTool[],
  call: (name: string, input: unknown) => ToolAnswer | Promise<ToolAnswer>,
): (request: Request) => Promise<Response> {
  function newServer(): Mcp.Server {
    const server = new (library().Server)({ name: "tools", version: ambitVersion() }, { capabilities: { tools: {} } });
    server.setRequestHandler("tools/list", () => ({ tools }));
    server.setRequestHandler("tools/call", async ({ params }) =>
      resultOf(await call(params.name, params.arguments ?? {})),
    );
    return server;
  }
  let handler: ReturnType<typeof Mcp.createMcpHandler> | undefined;
  return (request) => {
    handler ??= library().createMcpHandler(newServer);
    return handler.fetch(request);
  };
}

function resultOf(answer: ToolAnswer): Mcp.CallToolResult {
  if ("error" in answer) return { isError: true, content: [{ type: "text", text: answer.error }] };
  const { result } = answer;
  const text = typeof result === "string" ? result : JSON.stringify(result);
  return { content: [{ type: "text", text }], ...(isPlainObject(result) && { structuredContent: result }) };
}
