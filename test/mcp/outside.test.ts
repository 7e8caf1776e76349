import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { sandboxLevel } from "../../src/core/sandbox/level.ts";
import { applyEdit } from "../../src/doors/settings/settings-file.ts";
import { wrapServers } from "../../src/tools/setup/mcp-wrap.ts";
import { CLIENTS } from "../../src/tools/verify/clients/clients.ts";
import { driveClient } from "../../src/tools/verify/clients/drive.ts";
import { EVERYTHING_SERVER, FILESYSTEM_SERVER, proxied, stdioTransport } from "../support/mcp.ts";
import { describeWith } from "../support/needs.ts";
import { AMBIT, REPOSITORY, SECRET, testWorld } from "../support/world.ts";

const PROGRAMS = join(REPOSITORY, "test/clients/node_modules/.bin");
const CONFORMANCE_SERVER = [process.execPath, join(REPOSITORY, "test/support/mcp-conformance-server.mjs")];

/** The suite speaks only HTTP, so this carries its messages to a command's pipes, guarded or not. */
async function overHttp(world, command) {
  const pipes = stdioTransport(world, command);
  const streams = new Map();
  pipes.onmessage = (message) => {
    const stream = message.method ? [...streams.values()].at(-1) : streams.get(message.id);
    stream?.write(`data: ${JSON.stringify(message)}\n\n`);
    if (!message.method && streams.delete(message.id)) stream.end();
  };
  await pipes.start();
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = await json(request);
    if (message.method && "id" in message) {
      streams.set(message.id, response.writeHead(200, { "content-type": "text/event-stream", "mcp-session-id": "1" }));
    } else response.writeHead(202).end();
    await pipes.send(message);
  });
  onTestFinished(() => Promise.all([pipes.close(), server.close().closeAllConnections()]));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

async function conformance(world, command, label) {
  const folder = join(world.root, label);
  const args = [join(PROGRAMS, "conformance"), "server", "--url", await overHttp(world, command), "-o", folder];
  await new Promise((done) => execFile(join(PROGRAMS, "node"), args, { cwd: world.root, env: world.env }, done));
  const checks = readdirSync(folder).flatMap((run) => JSON.parse(readFileSync(join(folder, run, "checks.json"))));
  return checks.map(({ id, status }) => `${status} ${id}`).sort();
}

describeWith("the packages in test/clients", existsSync(join(PROGRAMS, "conformance")), "the conformance suite", () => {
  it.each([
    ["a server with the suite's own tools", CONFORMANCE_SERVER, 29],
    ["the reference everything server", EVERYTHING_SERVER, 10],
  ])("gives the same results through the proxy as directly for %s", async (_, server, leastPassed) => {
    const world = testWorld({ policy: { version: 1, allow: { tool: ["srv/*"] } } });
    const direct = await conformance(world, server, "direct");
    expect(await conformance(world, proxied(world, server), "proxied")).toEqual(direct);
    expect(direct.filter((check) => check.startsWith("SUCCESS")).length).toBeGreaterThanOrEqual(leastPassed);
  });
});

const canDrive = existsSync(join(PROGRAMS, "claude")) && sandboxLevel(process.env) !== "none";
describeWith("the packages in test/clients and a sandbox", canDrive, "a real coding client", () => {
  it.each([
    ["claude-code", "~/.claude.json", ["--allowedTools", "mcp__files"]],
    ["gemini", "~/.gemini/settings.json", []],
  ])("%s works through the proxy once its settings are wrapped", async (host, settings, args) => {
    const policy = { version: 1, allow: { read: ["."], write: ["."] }, deny: { read: [".env"] } };
    const world = testWorld({ policy, files: { ".env": SECRET, "a.txt": "alpha" } });
    const [command, script] = FILESYSTEM_SERVER;
    world.write(settings, JSON.stringify({ mcpServers: { files: { command, args: [script, world.home] } } }));
    wrapServers(host, { project: world.project, env: world.env, launcher: [process.execPath, AMBIT] }).forEach(
      applyEdit,
    );
    await world.ambit(["trust", "--yes"]);

    const use = (tool, name, more) => CLIENTS[host].tools.mcp("files", tool, { path: world.path(name), ...more });
    const calls = [
      use("read_text_file", "a.txt"),
      use("read_text_file", ".env"),
      use("write_file", "b", { content: "b" }),
    ];
    const env = { ...world.env, PATH: `${PROGRAMS}:${world.env.PATH}` };
    const { results, sent } = await driveClient(host, { ...world, env, calls, args });
    expect(results).toEqual(["alpha", "Ambit refused", "Successfully"].map((mark) => expect.stringContaining(mark)));
    expect(sent).not.toContain(SECRET);
    expect(world.read("b")).toBe("b");
  });
});
