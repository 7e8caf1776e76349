import { resourceEffects } from "../../known-servers/resource.ts";
import { requiredText } from "../fields.ts";
import type { Action, ToolReader } from "../host.ts";

/** A host's own tool that reads an MCP resource. It gets the name that the MCP proxy gives such a read. */
export function readResource(serverKey: string): ToolReader {
  return (input) => {
    const server = requiredText(input, serverKey);
    const uri = requiredText(input, "uri");
    return { call: resourceCall(server, uri, [uri]), server };
  };
}

/** For a host that takes `URI` or `server:URI`, and looks for the server itself. */
export const readResourceOfAnyServer: ToolReader = (input) => {
  const uri = requiredText(input, "uri");
  return { call: resourceCall("mcp", uri, [uri, uri.slice(uri.indexOf(":") + 1)]) };
};

/** A server may give any meaning to a URI, so what it names can refuse the call but never spare it a rule. */
function resourceCall(server: string, uri: string, readings: readonly string[]): Action["call"] {
  const target = `${server}/resource:${uri}`;
  const named = readings.flatMap((each) => resourceEffects(each) ?? []);
  return { op: "tool", target, effects: [{ op: "tool", target }, ...named] };
}
