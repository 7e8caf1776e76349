import { serve } from "@hono/node-server";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { describe, expect, it, onTestFinished } from "vitest";
import { connect, proxied } from "../support/mcp.ts";
import { makeServer } from "../support/mcp-stateless-server.mjs";
import { testWorld } from "../support/world.ts";

const POLICY = { version: 1, allow: { tool: ["srv/echo", "srv/wait"] } };

function listen(fetch) {
  return new Promise((resolve) => {
    const options = { fetch, port: 0, hostname: "127.0.0.1", overrideGlobalObjects: false };
    const server = serve(options, ({ port }) => resolve(`http://127.0.0.1:${port}/mcp`));
    onTestFinished(() => server.close().closeAllConnections());
  });
}

describe("a Streamable HTTP server", () => {
  it.each([false, true])("is guarded, and gets its headers (stateless: %s)", async (stateless) => {
    const world = testWorld({ policy: POLICY });
    const handler = createMcpHandler(() => makeServer());
    const url = await listen((request) =>
      request.headers.get("authorization") === "Bearer t0" ? handler.fetch(request) : new Response("", { status: 401 }),
    );
    const command = proxied(world, url, "--header", "Authorization: Bearer ${TOKEN}");
    const client = await connect(world, command, { stateless, env: { TOKEN: "t0" } });
    expect(client.getNegotiatedProtocolVersion() >= "2026").toBe(stateless);
    expect((await client.use("echo", { text: "hi", region: "Z\u00fcrich" })).text).toBe("hi");
    expect((await client.use("secret")).text).toMatch(/^Ambit refused/);
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["echo", "wait"]);
    await expect(connect(world, proxied(world, url))).rejects.toThrow(/HTTP 401.*--header/);
  });

  it("sends progress and learns of a cancellation", async () => {
    const world = testWorld({ policy: POLICY });
    let cancellations = 0;
    const handler = createMcpHandler(() => makeServer({ onCancelled: () => cancellations++ }));
    const client = await connect(world, proxied(world, await listen(handler.fetch)), { stateless: true });
    const stop = new AbortController();
    await expect(client.use("wait", {}, { signal: stop.signal, onprogress: () => stop.abort() })).rejects.toThrow();
    await expect.poll(() => cancellations, { timeout: 20_000 }).toBe(1);
  });

  it("that answers with a web page gives a clear error", async () => {
    const world = testWorld({ policy: POLICY });
    const url = await listen(() => new Response("<html>", { headers: { "content-type": "text/html" } }));
    await expect(connect(world, proxied(world, url))).rejects.toThrow(/gave no MCP answer.*text\/html/);
  });
});
