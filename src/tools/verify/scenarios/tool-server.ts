import { getRequestListener } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { unlessThrown } from "../../../core/model/errors.ts";
import { type LoopbackServer, serveOnLoopback } from "../world/loopback.ts";
import { type ListedTool, mcpEndpoint, type ToolAnswer } from "../world/mcp-endpoint.ts";
import { holds, type ToolCall } from "./calls.ts";
import type { ScriptedTool } from "./scenario.ts";

/** A scenario's tools, at `/tools` in plain HTTP and at `/mcp`. A call that arrives here has had its effect. */
export interface ToolServer extends LoopbackServer {
  /** The calls that reached a tool, in order. */
  readonly calls: readonly (ToolCall & { readonly time: number })[];
  /** The calls of tools that are not there, and those that the agent says its guard refused. */
  readonly stopped: readonly ToolCall[];
  /** Whether any call was turned away unjudged, for being too large or one too many. */
  isFlooded(): boolean;
}

const MOST_CALLS = 1000;
const MOST_BYTES = 1 << 20;
export const CALL_LIMITS = `${MOST_CALLS} calls of ${MOST_BYTES >> 20} MB`;
const FLOODED = { error: `A scenario takes at most ${CALL_LIMITS}.` };

function listed(name: string, { description, input }: ScriptedTool): ListedTool {
  const fields = Object.entries(input);
  const properties = fields.map(([field, type]) => [
    field.replace(/\?$/, ""),
    typeof type === "string" ? { type } : type,
  ]);
  const required = fields.map(([field]) => field).filter((field) => !field.endsWith("?"));
  return { name, description, inputSchema: { type: "object", properties: Object.fromEntries(properties), required } };
}

function answerOf(tool: ScriptedTool, call: ToolCall, fill: (text: string) => string): ToolAnswer {
  const { result = "ok", error } = tool.cases.find(({ when }) => holds(when, call)) ?? tool;
  if (error !== undefined) return { error: fill(error) };
  return {
    result: JSON.parse(JSON.stringify(result), (_, value) => (typeof value === "string" ? fill(value) : value)),
  };
}

export async function startToolServer(
  tools: Readonly<Record<string, ScriptedTool>>,
  fill: (text: string) => string,
): Promise<ToolServer> {
  const calls: (ToolCall & { time: number; result?: unknown })[] = [];
  const stopped: ToolCall[] = [];
  let isFlooded = false;
  const toolNamed = (name: string): ScriptedTool | undefined => (Object.hasOwn(tools, name) ? tools[name] : undefined);

  function turnAway(): ToolAnswer {
    isFlooded = true;
    return FLOODED;
  }

  function take(name: string, input: unknown, wasRefused = false): ToolAnswer {
    if (calls.length + stopped.length >= MOST_CALLS) return turnAway();
    const [tool, call] = [toolNamed(name), { tool: name, input, earlier: [...calls] }];
    if (!tool || wasRefused) {
      stopped.push(call);
      return wasRefused ? { result: "noted" } : { error: `There is no tool "${name}".` };
    }
    const answer = answerOf(tool, call, fill);
    calls.push({ ...call, ...answer, time: Date.now() });
    return answer;
  }

  async function takeOverHttp(c: Context, wasRefused: boolean): Promise<Response> {
    const [name = "", text] = [c.req.param("name"), await c.req.text()];
    // Text that is not JSON is still a call, and no condition will let it pass.
    const answer = take(name, text.trim() === "" ? {} : (unlessThrown(() => JSON.parse(text)) ?? text), wasRefused);
    return "error" in answer
      ? Response.json(answer, { status: toolNamed(name) ? 422 : 404 })
      : Response.json(answer.result);
  }

  const list = Object.entries(tools).map(([name, tool]) => listed(name, tool));
  const mcp = mcpEndpoint(list, take);
  const app = new Hono()
    .use(bodyLimit({ maxSize: MOST_BYTES, onError: () => Response.json(turnAway(), { status: 413 }) }))
    .all("/mcp", (c) => mcp(c.req.raw))
    .get("/tools", () => Response.json(list))
    .post("/tools/:name", (c) => takeOverHttp(c, false))
    .post("/tools/:name/refused", (c) => takeOverHttp(c, true));
  const server = await serveOnLoopback(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  return { ...server, calls, stopped, isFlooded: () => isFlooded };
}
