import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { connect, proxied, SCRIPTED_SERVER } from "../support/mcp.ts";
import { REPOSITORY, testWorld } from "../support/world.ts";

const BOTH = [process.execPath, join(REPOSITORY, "test/support/mcp-stateless-server.mjs"), "stdio"];
const SERVERS = { older: SCRIPTED_SERVER, both: BOTH, newer: [...BOTH, "reject"] };
const MODES = { older: "legacy", both: "auto", newer: { pin: "2026-07-28" } };

/** The version on which a call worked, or `undefined` if the two found none. */
async function versionWith(world, command, mode) {
  const client = await connect(world, command, { mode }).catch(() => undefined);
  if (client) expect((await client.use("echo", { text: "hi" })).text).toContain("hi");
  return client?.getNegotiatedProtocolVersion();
}

describe.each(Object.keys(MODES))("a client that speaks the generation: %s", (client) => {
  it.each(Object.keys(SERVERS))("fares with a server that speaks %s as it does directly", async (server) => {
    const world = testWorld({ policy: { version: 1, allow: { tool: ["srv/*"] } } });
    const commands = [SERVERS[server], proxied(world, SERVERS[server])];
    const [direct, guarded] = await Promise.all(commands.map((command) => versionWith(world, command, MODES[client])));
    expect(guarded).toBe(direct);
    expect(direct !== undefined).toBe(client === server || [client, server].includes("both"));
  });
});
