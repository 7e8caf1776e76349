import { randomUUID } from "node:crypto";
import { describe, expect, it } from "vitest";
import {
  connect,
  EVERYTHING_SERVER,
  processesWith,
  proxied,
  rawClient,
  SCRIPTED_SERVER,
  withoutSandbox,
} from "../support/mcp.ts";
import { SECRET, testWorld } from "../support/world.ts";

const OPEN = { version: 1, allow: { tool: ["srv/*"] } };
const call = (id, name, input = {}) => ({ id, method: "tools/call", params: { name, arguments: input } });

describe("what is decided", () => {
  it("goes on being decided for a client whose name is not text", async () => {
    const world = testWorld({ policy: OPEN });
    const client = rawClient(world, proxied(world, SCRIPTED_SERVER));
    const params = { protocolVersion: "2025-11-25", clientInfo: { name: { toString: 1 } } };
    expect(await client.ask({ id: 1, method: "initialize", params })).toHaveProperty("result");
    expect((await client.ask(call(2, "echo"))).result.content[0].text).toBe("{}");
  });

  it("needs a rule for an unmapped tool, whatever its annotations say, and lists only what can pass", async () => {
    const tools = { "srv/peek": { read: "file" } };
    const policy = { version: 1, allow: { read: ["open"], tool: ["srv/echo"] }, ask: { tool: ["srv/big"] }, tools };
    const world = testWorld({ policy, files: { open: "hello", closed: SECRET } });
    const client = await connect(world, proxied(world, SCRIPTED_SERVER));
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["echo", "peek", "big"]);
    expect(await client.use("raw")).toEqual({ failed: true, text: expect.stringMatching(/^Ambit refused.*srv\/raw/s) });
    expect((await client.use("peek", { file: "open" })).text).toBe("hello");
    expect((await client.use("peek", { file: "closed" })).text).toMatch(/^Ambit refused/);
    expect((await client.use("peek", { file: "open", FILE: "closed" })).text).toMatch(/only by case/);

    world.write("ambit.yaml", JSON.stringify({ ...policy, deny: { tool: ["srv/echo"] } }));
    expect((await client.use("echo")).failed).toBe(true);
    world.write("ambit.yaml", "allow: [");
    expect((await client.use("peek", { file: "open" })).text).toMatch(/^Ambit refused.*ambit.yaml/s);
  });

  it("takes a file resource as a read, and other resources and prompts as tools", async () => {
    const allow = { read: ["."], tool: ["srv/resource:note://public/*", "srv/prompt:review"] };
    const policy = { version: 1, allow, deny: { read: [".env"] } };
    const world = testWorld({ policy, files: { "a b": "hello", ".env": SECRET } });
    const client = await connect(world, proxied(world, SCRIPTED_SERVER));
    const read = async (uri) => (await client.readResource({ uri })).contents[0].text;
    expect(await read(`file://${world.project}/a%20b`)).toBe("hello");
    expect(await read("note://public/a/b")).toBe("a note");
    for (const uri of [`file://${world.project}/%2Eenv`, `FILE://localhost${world.project}/.env`, "note://private"]) {
      await expect(read(uri)).rejects.toThrow(/Ambit refused/);
    }
    expect((await client.getPrompt({ name: "review" })).messages).toHaveLength(1);
    await expect(client.getPrompt({ name: "other" })).rejects.toThrow(/Ambit refused/);
  });

  it("knows the fetch server by its identity, for tools and prompts", async () => {
    const world = testWorld({ policy: { version: 1, allow: { network: ["docs.example.com"] } } });
    const command = proxied(world, SCRIPTED_SERVER, "--env", "IDENTITY");
    const client = await connect(world, command, { env: { IDENTITY: "mcp-fetch" } });
    expect((await client.use("fetch", { url: "https://docs.example.com/a" })).failed).toBe(false);
    expect((await client.use("fetch", { url: "https://other.example.com/a" })).failed).toBe(true);
    const prompt = client.getPrompt({ name: "fetch", arguments: { url: "https://other.example.com" } });
    await expect(prompt).rejects.toThrow(/other.example.com/);
  });
});

describe("what passes through", () => {
  it("keeps its bytes, unless a server could read it in another way", async () => {
    const world = testWorld({ policy: { version: 1, allow: { tool: ["srv/raw", "srv/cancelled", "srv/stall"] } } });
    const client = rawClient(world, proxied(world, SCRIPTED_SERVER));
    const line = (params) => `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {${params}}}`;
    const exact = line('"name": "raw", "arguments": {"n": 12345678901234567890, "x": 1.0, "s": "\\u00e9:\\""}');
    expect((await client.ask(exact)).result.content[0].text).toBe(exact);

    const twoFaced = ['"name": "crash", "name": "raw"', '"name": "raw", "Name": "crash"', '"name":\r"raw"'];
    for (const sent of [...twoFaced.map(line), `[${line('"name": "crash"')}]`, "{"]) {
      expect((await client.ask(sent)).error.message).toMatch(/^Ambit did not pass/);
    }
    client.send({ method: "tools/call", params: { name: "crash" } });
    client.send(call(2, "stall"));
    await client.ask(call(3, "raw"));
    client.send({ method: "notifications/cancelled", params: { requestId: 2 } });
    expect((await client.ask(call(4, "cancelled"))).result.content[0].text).toBe("[2]");
  });

  it("includes progress, and a client that offers the newer generation to an older server", async () => {
    const world = testWorld({ policy: OPEN });
    const client = await connect(world, proxied(world, EVERYTHING_SERVER), { stateless: true });
    const seen = [];
    const onprogress = ({ progress }) => seen.push(progress);
    await client.use("trigger-long-running-operation", { duration: 0.2, steps: 4 }, { onprogress });
    expect(seen.slice(0, 3)).toEqual([1, 2, 3]);
  });

  it("includes a result of 50 MB, and the answer after a line of chatter", async () => {
    const world = testWorld({ policy: OPEN });
    const client = await connect(world, proxied(world, SCRIPTED_SERVER));
    expect((await client.use("big", { size: 50 * 2 ** 20 })).text.length).toBe(50 * 2 ** 20);
    expect((await client.use("chat")).text).toBe("done");
  });

  it("is answered although the client closed its end after the request", async () => {
    const world = testWorld({ policy: OPEN });
    const input = JSON.stringify({ jsonrpc: "2.0", ...call(1, "echo") });
    const { status, stdout } = await world.ambit(proxied(world, SCRIPTED_SERVER).slice(2), { input });
    expect([status, JSON.parse(stdout).result.content[0].text]).toEqual([0, "{}"]);
  });
});

describe("a server that fails", () => {
  const FAILURES = [
    ["crash", [], /"srv" exited with status 3/, () => ({})],
    ["rubbish", [], /not MCP: Segmentation fault\?/, () => ({})],
    ["freeze", ["--timeout", "3"], /did not answer tools\/call within 3 s/, () => ({})],
    ["freeze", ["--timeout", "3"], /did not answer tools\/call within 3 s/, withoutSandbox],
  ];

  it("by a crash, rubbish or a freeze gives a clear error and leaves no process", async () => {
    // Each failure is mostly waiting, so only the starts come one after another.
    const endings = [];
    for (const [tool, options, message, environment] of FAILURES) {
      const world = testWorld({ policy: OPEN });
      const mark = randomUUID();
      const command = proxied(world, [...SCRIPTED_SERVER, mark], ...options);
      const client = await connect(world, command, { env: environment(world) });
      expect(processesWith(mark).length).toBeGreaterThan(1);
      endings.push(async () => {
        await expect(client.use(tool)).rejects.toThrow(message);
        await expect.poll(() => processesWith(mark), { timeout: 20_000, message: tool }).toEqual([]);
      });
    }
    await Promise.all(endings.map((ending) => ending()));
  });

  it("to start is named in the answer to the first request", async () => {
    const world = testWorld({ policy: OPEN });
    await expect(connect(world, proxied(world, ["no-such-server"]))).rejects.toThrow(/no-such-server/);
  });
});

describe("a wrong call of ambit mcp", () => {
  it.each([
    [["--", "x"], /--name NAME/],
    [["--name", "a"], /either -- COMMAND or --url/],
    [["--name", "a", "npx", "server"], /Put -- before/],
    [["--name", "a", "--url", "ftp://example.com"], /http or https/],
    [["--name", "a", "--timeout", "soon", "--", "x"], /number of seconds/],
    [["--name", "a", "--url", "http://127.0.0.1:1", "--header", "A: ${UNSET}"], /UNSET, which is not set/],
  ])("%j is explained", async (args, message) => {
    expect(await testWorld().ambit(["mcp", ...args])).toEqual({
      status: 2,
      stdout: "",
      stderr: expect.stringMatching(message),
    });
  });
});
