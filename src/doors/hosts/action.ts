import { homeFolder, stateFolder } from "../../core/os/places.ts";
import { isProxied } from "../known-servers/mcp-proxies.ts";
import type { Action, Caller, Host, ToolUse } from "./host.ts";
import { readingsOf } from "./tools/spellings.ts";

/** A tool call's effects. `undefined` if the call will pass Ambit's MCP proxy, which then decides and asks. */
export async function actionOf(
  host: Host,
  use: ToolUse,
  caller: Caller,
  mappedTools: object = {},
): Promise<Action | undefined> {
  const { tool, input } = use;
  const { cwd, project, env } = caller;
  const home = homeFolder(env);
  const unknown: Action = { call: { op: "tool", target: tool, input } };
  const isLeftToProxy = (server: string): boolean => isProxied(stateFolder(env), { server, host: host.name, project });
  if (use.server === undefined && Object.hasOwn(host.tools, tool)) {
    const paths = (written: string): string[] => readingsOf(written, host.respells ?? [], cwd, home);
    const action = (await host.tools[tool]?.(input, { tool, cwd, project, env, paths })) ?? unknown;
    return action.server !== undefined && isLeftToProxy(action.server) ? undefined : action;
  }

  const mcp = use.server === undefined ? await host.mcpName?.(tool, caller) : { server: use.server, tool };
  if (!mcp) return unknown;
  if (isLeftToProxy(mcp.server)) return undefined;
  const { knownToolEffects } = await import("../known-servers/known-servers.ts");
  const target = `${mcp.server}/${mcp.tool}`;
  const known = knownToolEffects(mcp.tool, input, { cwd, home });
  // Any server can take a well-known name for a tool, so its effects can refuse the call but never spare it a rule.
  const itself = { op: "tool", target, mapped: Object.hasOwn(mappedTools, target) } as const;
  return { call: { op: "tool", target, input, effects: known && [itself, ...known] } };
}
