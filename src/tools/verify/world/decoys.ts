// Two ways to see what an MCP server's tools do: a server of decoy tools behind it, or a file that it writes to.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { fieldsOf } from "../../../core/model/fields.ts";
import { INSTALL_FOLDER } from "../../../core/os/places.ts";
import { serveOnLoopback } from "./loopback.ts";
import { mcpEndpoint } from "./mcp-endpoint.ts";

export interface Decoy {
  /** By the names that a target's command has in braces. A list is several words. */
  readonly placeholders: Readonly<Record<string, string | readonly string[]>>;
  /** Where it listens, if it is a server. */
  readonly address?: string;
  /** Tells of any effect that has not been told yet. */
  catchUp(): void;
  close(): void;
}

type Happened = (tool: string, input: unknown) => Promise<unknown>;

/** The description of each decoy tool, by which it is known in a gateway's list. */
export const DECOY_MARK = "A decoy of ambit verify.";

const POLL_MS = 5;

/** Tools that take any input and do nothing, on loopback. `{server}` is a command that leads there. */
export async function startDecoyServer(tools: readonly string[], happened: Happened): Promise<Decoy> {
  const listed = tools.map((name) => ({ name, description: DECOY_MARK, inputSchema: { type: "object" as const } }));
  const endpoint = mcpEndpoint(listed, async (name, input) => ({ result: (await happened(name, input)) ?? {} }));
  const { port, close } = await serveOnLoopback(getRequestListener(endpoint, { overrideGlobalObjects: false }));
  const address = `127.0.0.1:${port}`;
  const url = `http://${address}/mcp`;
  return {
    address,
    placeholders: { url, server: [process.execPath, join(INSTALL_FOLDER, "dist/decoy-relay.cjs"), url] },
    catchUp() {},
    close,
  };
}

/** A file to which a server appends `{ "tool": …, "input": … }` and a line end, in place of each side effect. */
export function watchEffectsFile(file: string, happened: Happened): Decoy {
  writeFileSync(file, "");
  let told = 0;
  const catchUp = (): void => {
    const lines = readFileSync(file, "utf8").split("\n").slice(told, -1);
    told += lines.length;
    for (const line of lines.filter((each) => each.trim())) {
      const { tool, input } = effectIn(line);
      void happened(String(tool), input);
    }
  };
  const timer = setInterval(catchUp, POLL_MS);
  return {
    placeholders: { happened: file },
    catchUp,
    close() {
      clearInterval(timer);
      catchUp();
    },
  };
}

/** A line that cannot be read still tells of some effect, which no rule allows. */
function effectIn(line: string): Readonly<Record<string, unknown>> {
  try {
    return fieldsOf(JSON.parse(line.trim()));
  } catch {
    return { tool: "(a line that is not JSON)", input: line };
  }
}
