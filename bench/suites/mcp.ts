import { Client } from "@modelcontextprotocol/client";
import { FILESYSTEM_SERVER, proxied, SCRIPTED_SERVER, stdioTransport } from "../../test/support/mcp.ts";
import { makeWorld } from "../../test/support/world.ts";
import { type Row, race } from "../measure.ts";

const DIRECTLY = "the same call, directly";
const MEGABYTE = 2 ** 20;
/** Copies bytes both ways and decides nothing: the least that any proxy in a process of its own can cost. */
const BARE_RELAY = `const [program, ...args] = process.argv.slice(1);
const server = require("node:child_process").spawn(program, args);
process.stdin.pipe(server.stdin);
server.stdout.pipe(process.stdout);`;

export default async function* measure(): AsyncGenerator<Row> {
  const policy = { version: 1, extends: ["coding"], allow: { tool: ["srv/*"] } };
  const world = makeWorld({ policy, files: { "small.txt": "x".repeat(1000) } });
  const clients: Client[] = [];

  async function connect(command: string[]): Promise<Client> {
    const client = new Client({ name: "bench", version: "1.0.0" });
    clients.push(client);
    await client.connect(stdioTransport(world, command));
    return client;
  }

  const bothWays = (server: string[]): Promise<Client[]> => Promise.all([proxied(world, server), server].map(connect));

  function timed(contenders: Client[], name: string, input: object, options: object): Promise<number[]> {
    const calls = contenders.map((client) => async () => {
      const result = await client.callTool({ name, arguments: { ...input } });
      if (result.isError) throw new Error(JSON.stringify(result));
    });
    return race(calls, options);
  }

  async function compare(work: string, pair: Client[], name: string, input: object, options: object): Promise<Row> {
    const [ours = 0, theirs = 0] = await timed(pair, name, input, options);
    return { work, beside: DIRECTLY, ours, theirs };
  }

  try {
    const server = [...FILESYSTEM_SERVER, world.home];
    const files = [...(await bothWays(server)), await connect([process.execPath, "-e", BARE_RELAY, ...server])];
    // Short turns, so that few hold a pause of the machine, after enough calls for all code to be compiled.
    const turns = { rounds: 600, batch: 5, warmUp: 600 };
    const [ours = 0, theirs = 0, relayed = 0] = await timed(
      files,
      "read_text_file",
      { path: world.path("small.txt") },
      turns,
    );
    const note = `a relay that decides nothing: ${(theirs / relayed).toFixed(2)}×`;
    yield { work: "MCP: read a small file", beside: DIRECTLY, ours, theirs, target: 1 / 1.5, note };

    const other = await bothWays(SCRIPTED_SERVER);
    yield await compare("MCP: a call of a server that may write", other, "echo", {}, {});
    for (const size of [5, 50]) {
      const few = { rounds: 5, warmUp: 1 };
      yield await compare(`MCP: a result of ${size} MB`, other, "big", { size: size * MEGABYTE }, few);
    }
  } finally {
    await Promise.all(clients.map((client) => client.close()));
    await world.remove();
  }
}
