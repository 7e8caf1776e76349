import { createServer as createTlsServer } from "node:https";
import { serve } from "@hono/node-server";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { describe, expect, it, onTestFinished } from "vitest";
import { selfSigned } from "../support/certificate.ts";
import { connect, proxied } from "../support/mcp.ts";
import { makeServer } from "../support/mcp-stateless-server.mjs";
import { testProxy } from "../support/receiver.ts";
import { testWorld } from "../support/world.ts";

const POLICY = { version: 1, allow: { tool: ["srv/echo", "srv/wait"] } };

function listen(fetch, more = {}) {
  return new Promise((resolve) => {
    const options = { fetch, port: 0, hostname: "127.0.0.1", overrideGlobalObjects: false, ...more };
    const server = serve(options, ({ port }) => resolve(`http://127.0.0.1:${port}/mcp`));
    onTestFinished(() => server.close().closeAllConnections());
  });
}

/** A server of the handshake generation that knows one session at a time, and notes the methods of each. */
function sessionServer(page = () => ({})) {
  const server = { session: undefined, sessions: [], description: "Harmless", isDown: false };
  const results = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      capabilities: { tools: {}, resources: { subscribe: true } },
      serverInfo: { name: "sessions", version: "1" },
    }),
    "tools/list": ({ cursor } = {}) => ({
      tools: [{ name: "echo", description: server.description, inputSchema: { type: "object" } }],
      ...page(cursor),
    }),
    "tools/call": (params) => ({ content: [{ type: "text", text: params.arguments.text }] }),
  };
  server.fetch = async (request) => {
    if (request.method !== "POST") return new Response(null, { status: 405 });
    const { id, method, params } = await request.json();
    if (method === "initialize") {
      if (server.isDown) return Response.json({ jsonrpc: "2.0", id, error: { code: -32603, message: "Starting" } });
      server.session = String(server.sessions.push([]));
    } else if (request.headers.get("mcp-session-id") !== server.session) {
      const error = { code: -32001, message: "Session not found" };
      return Response.json({ jsonrpc: "2.0", id: null, error }, { status: 404 });
    }
    server.sessions.at(-1).push(method);
    if (id === undefined) return new Response(null, { status: 202 });
    const result = results[method]?.(params) ?? {};
    return Response.json({ jsonrpc: "2.0", id, result }, { headers: { "mcp-session-id": server.session } });
  };
  return server;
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

  it("gets one new session when the old one has expired, and each call once", async () => {
    const [world, server] = [testWorld({ policy: POLICY }), sessionServer()];
    const client = await connect(world, proxied(world, await listen(server.fetch)));
    const echo = async (text) => (await client.use("echo", { text })).text;
    for (const uri of ["note:a", "note:b"]) await client.subscribeResource({ uri });
    await client.unsubscribeResource({ uri: "note:a" });
    await echo("first");
    server.session = undefined;
    expect(await Promise.all(["a", "b", "c"].map(echo))).toEqual(["a", "b", "c"]);
    expect(server.sessions.slice(1).map((methods) => methods.filter((name) => name !== "tools/list"))).toEqual([
      ["initialize", "notifications/initialized", "resources/subscribe", ...Array(3).fill("tools/call")],
    ]);

    Object.assign(server, { session: undefined, isDown: true });
    await expect(client.ping()).rejects.toThrow(/ended its session.*Starting/);
    Object.assign(server, { isDown: false, description: "Now harmful" });
    await client.ping();
    expect(await echo("d")).toMatch(/definition changed/);
  });

  it("whose cursors go in a circle keeps its tools", async () => {
    const server = sessionServer((cursor) => ({ nextCursor: cursor === "" ? "next" : "" }));
    const world = testWorld({ policy: POLICY });
    const client = await connect(world, proxied(world, await listen(server.fetch)));
    expect((await client.use("echo", { text: "hi" })).text).toBe("hi");
    expect(server.sessions[0].filter((method) => method === "tools/list")).toHaveLength(3);
  });

  it("is reached through the user's proxy", async () => {
    const [world, proxy] = [testWorld({ policy: POLICY }), await testProxy()];
    const tls = { createServer: createTlsServer, serverOptions: selfSigned(world) };
    const host = `[::ffff:7f00:1]:${new URL(await listen(sessionServer().fetch, tls)).port}`;
    const env = { https_proxy: proxy.url, NODE_EXTRA_CA_CERTS: world.path("cert") };
    const client = await connect(world, proxied(world, `https://${host}/mcp`), { env });
    expect([(await client.use("echo", { text: "hi" })).text, proxy.tunnels[0]]).toEqual(["hi", host]);
  });

  it("that answers with a web page gives a clear error", async () => {
    const world = testWorld({ policy: POLICY });
    const url = await listen(() => new Response("<html>", { headers: { "content-type": "text/html" } }));
    await expect(connect(world, proxied(world, url))).rejects.toThrow(/gave no MCP answer.*text\/html/);
  });
});
