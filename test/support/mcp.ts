import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { onTestFinished } from "vitest";
import { AMBIT, REPOSITORY } from "./world.ts";

const reference = (name) => join(REPOSITORY, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
export const FILESYSTEM_SERVER = [process.execPath, reference("filesystem")];
export const EVERYTHING_SERVER = [process.execPath, reference("everything"), "stdio"];
export const SCRIPTED_SERVER = [process.execPath, join(import.meta.dirname, "mcp-server.cjs")];

/** The command that guards `server`, which is a command or a URL, as `srv`. */
export function proxied(world, server, ...options) {
  world.caches.lend("mcp");
  const target = Array.isArray(server) ? ["--", ...server] : ["--url", server];
  return [process.execPath, AMBIT, "mcp", "--name", "srv", "--policy", world.policy, ...options, ...target];
}

export function stdioTransport(world, [command, ...args], env = {}) {
  return new StdioClientTransport({
    ...{ command, args, cwd: world.project, env: { ...world.env, ...env } },
    stderr: "ignore",
    maxBufferSize: 2 ** 28,
  });
}

/** The official client. `onElicit` and `roots` also declare their capabilities. */
export async function connect(
  world,
  command,
  { name = "test-host", env, stateless, mode = stateless ? "auto" : "legacy", onElicit, roots } = {},
) {
  const capabilities = { ...(onElicit && { elicitation: { form: {} } }), ...(roots && { roots: {} }) };
  const client = new Client({ name, version: "1.0.0" }, { capabilities, versionNegotiation: { mode } });
  if (onElicit) client.setRequestHandler("elicitation/create", ({ params }) => onElicit(params));
  if (roots)
    client.setRequestHandler("roots/list", () => ({ roots: roots.map((path) => ({ uri: `file://${path}` })) }));
  const transport = stdioTransport(world, command, env);
  // A client whose handshake failed does not wait for its server to go.
  const ended = new Promise((resolve) => Object.assign(transport, { onclose: resolve }));
  // One that insists on the newer generation tries a second process first, and may never start this one.
  const wasStarted = () => typeof mode === "string" || transport.pid !== null;
  onTestFinished(() => Promise.all([wasStarted() && ended, client.close()]));
  await client.connect(transport);
  return Object.assign(client, {
    async use(name, input = {}, options = undefined) {
      const { content, isError } = await client.callTool({ name, arguments: input }, options);
      return { text: content.map((block) => block.text ?? JSON.stringify(block)).join("\n"), failed: isError === true };
    },
  });
}

/** A client that sends lines as they are given. */
export function rawClient(world, [command, ...args]) {
  const child = spawn(command, args, { cwd: world.project, env: world.env, stdio: ["pipe", "pipe", "ignore"] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const exited = new Promise((resolve) => child.on("exit", resolve));
  onTestFinished(() => child.kill() && exited);
  const send = (message) =>
    child.stdin.write(`${typeof message === "string" ? message : JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const next = async () => JSON.parse((await lines.next()).value);
  return { child, exited, send, next, ask: (message) => send(message) !== undefined && next() };
}

/** The command lines of the running processes that hold `mark`. */
export function processesWith(mark) {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      return [readFileSync(`/proc/${pid}/cmdline`, "utf8")].filter((line) => line.includes(mark));
    } catch {
      return [];
    }
  });
}

/** Variables under which Ambit finds no bubblewrap. */
export const withoutSandbox = (world) => ({ PATH: join(world.root, "no-programs") });
