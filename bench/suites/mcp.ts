import { Client } from "@modelcontextprotocol/client";
import { FILESYSTEM_SERVER, proxied, SCRIPTED_SERVER, stdioTransport } from "../../test/support/mcp.ts";
import { makeWorld } from "../../test/support/world.ts";
import { type Row, race } from "../measure.ts";

const MEGABYTE = 2 ** 20;

export default async function* measure(): AsyncGenerator<Row> {
  const policy = { version: 1, extends: ["coding"], allow: { tool: ["srv/*"] } };
  const world = makeWorld({ policy, files: { "small.txt": "x".repeat(1000) } });
  const clients: Client[] = [];

  /** The official client on `server`, through the proxy and directly. */
  async function bothWays(server: string[]): Promise<Client[]> {
    for (const command of [proxied(world, server), server]) {
      const client = new Client({ name: "bench", version: "1.0.0" });
      await client.connect(stdioTransport(world, command));
      clients.push(client);
    }
    return clients.slice(-2);
  }

  async function compare(work: string, pair: Client[], name: string, input: object, options: object): Promise<Row> {
    const calls = pair.map((client) => async () => {
      const result = await client.callTool({ name, arguments: { ...input } });
      if (result.isError) throw new Error(JSON.stringify(result));
    });
    const [ours = 0, theirs = 0] = await race(calls, options);
    return { work, beside: "the same call, directly", ours, theirs };
  }

  try {
    const files = await bothWays([...FILESYSTEM_SERVER, world.home]);
    const small = { path: world.path("small.txt") };
    const many = { rounds: 60, batch: 50, warmUp: 20 };
    yield { ...(await compare("MCP: read a small file", files, "read_text_file", small, many)), target: 1 / 1.5 };

    const other = await bothWays(SCRIPTED_SERVER);
    yield await compare("MCP: a call of a server on overlays", other, "echo", {}, {});
    for (const size of [5, 50]) {
      const few = { rounds: 5, warmUp: 1 };
      yield await compare(`MCP: a result of ${size} MB`, other, "big", { size: size * MEGABYTE }, few);
    }
  } finally {
    await Promise.all(clients.map((client) => client.close()));
    await world.remove();
  }
}
