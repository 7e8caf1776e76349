// A server on the official package, which speaks both generations. With "stdio" as its argument it serves on pipes.
import { acceptedContent, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const reply = (text) => ({ content: [{ type: "text", text }] });

export function makeServer({ onCancelled = () => {} } = {}) {
  const server = new McpServer({ name: "stateless", version: "1.0.0" });
  const region = z.string().meta({ "x-mcp-header": "Region" }).optional();
  server.registerTool("echo", { inputSchema: z.object({ text: z.string(), region }) }, ({ text }) => reply(text));
  server.registerTool("secret", {}, () => reply("never"));
  server.registerTool("greet", {}, ({ mcpReq }) => {
    const answer = acceptedContent(mcpReq.inputResponses, "who");
    if (answer) return reply(`Hello, ${answer.name} (${mcpReq.requestState()})`);
    const requestedSchema = { type: "object", properties: { name: { type: "string" } } };
    const who = inputRequired.elicit({ message: "Who?", requestedSchema });
    return inputRequired({ inputRequests: { who }, requestState: "the server's state" });
  });
  server.registerTool("wait", {}, async ({ mcpReq }) => {
    const cancelled = new Promise((resolve) => mcpReq.signal.addEventListener("abort", resolve));
    const params = { progressToken: mcpReq._meta.progressToken, progress: 1 };
    await mcpReq.notify({ method: "notifications/progress", params });
    await cancelled;
    onCancelled();
    return reply("cancelled");
  });
  return server;
}

if (process.argv[2] === "stdio") serveStdio(() => makeServer(), { legacy: process.argv[3] });
