import type { McpName } from "../host.ts";

/** For `mcp__server__tool`. */
export function prefixedMcpName(name: string): McpName | undefined {
  const [, server, tool] = /^mcp__(.+?)__(.+)$/s.exec(name) ?? [];
  return server && tool ? { server, tool } : undefined;
}

/** For a host that joins the two names by a character that both may contain: only its settings tell them apart. */
export function joinedMcpName(name: string, joint: string, servers: readonly string[]): McpName | undefined {
  const [known] = servers
    .filter((server) => name.startsWith(`${server.replace(/[^\w-]/g, "_")}${joint}`))
    .sort((a, b) => b.length - a.length);
  const server = known ?? name.slice(0, Math.max(name.indexOf(joint), 0));
  return server ? { server, tool: name.slice(server.length + joint.length) } : undefined;
}
