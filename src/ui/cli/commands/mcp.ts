import { UsageError } from "../../../core/model/errors.ts";
import { printable } from "../../../core/model/text.ts";
import type { SessionOptions } from "../../../doors/mcp/session.ts";
import { printError } from "../../render/terminal.ts";
import { defineCommand, type Invocation } from "../command.ts";

const DEFAULT_TIMEOUT_SECONDS = 600;

const OPTIONS = {
  name: { value: "NAME", help: "The server's name in rules and records, as in NAME/tool" },
  url: { value: "URL", help: "Guard a Streamable HTTP server in place of a command" },
  header: { value: "'NAME: VALUE'", multiple: true, help: "Send this header; ${VARIABLE} in it is filled in" },
  env: { value: "NAME", multiple: true, help: "Pass this variable on to a confined server" },
  read: { value: "PATH", multiple: true, help: "Let a confined server read this code or configuration" },
  "direct-writes": { help: "Run the server at the snapshot level; its deletes are then not prevented" },
  agent: { value: "NAME", help: "The agent's name in records (default: mcp)" },
  session: { value: "NAME", help: "Keep counts and approvals under this name, across restarts and servers" },
  timeout: { value: "SECONDS", help: `Give up on a call without progress (default: ${DEFAULT_TIMEOUT_SECONDS})` },
} as const;

export default defineCommand({
  usage: ["--name NAME [options] -- COMMAND...", "--name NAME --url URL [options]"],
  details: "Speaks MCP on standard input and output. Exits with 1 if the server failed.",
  examples: [
    "ambit mcp --name files -- npx -y @modelcontextprotocol/server-filesystem .",
    "ambit mcp --name tracker --url https://mcp.example.com/mcp --header 'Authorization: Bearer ${TOKEN}'",
  ],
  options: OPTIONS,
  async run(invocation) {
    const { name, policy, session, agent = "mcp", timeout = DEFAULT_TIMEOUT_SECONDS } = invocation.options;
    if (!name || name.includes("/")) throw new UsageError("Give the server a name without a slash: --name NAME.");
    if (session === "") throw new UsageError("--session needs a name.");
    const timeoutSeconds = Number(timeout);
    if (!(timeoutSeconds > 0)) throw new UsageError(`--timeout needs a number of seconds above 0, not "${timeout}".`);
    const server = serverOf(invocation);

    const stop = new AbortController();
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => stop.abort());
    process.stdout.on("error", () => stop.abort());
    const { runSession } = await import("../../../doors/mcp/session.ts");
    const succeeded = await runSession({
      ...{ name, server, policy, agent, session, timeoutSeconds },
      env: process.env,
      input: process.stdin,
      output: process.stdout,
      stop: stop.signal,
      warn: (line) => printError(printable(line)),
    });
    return succeeded ? 0 : 1;
  },
});

function serverOf({ options, operands, rest }: Invocation<typeof OPTIONS>): SessionOptions["server"] {
  const { url, header = [], env = [], read = [] } = options;
  if (operands.length > 0) throw new UsageError(`Put -- before the server's command: -- ${operands.join(" ")}`);
  if ((url === undefined) === (rest.length === 0)) throw new UsageError("Give either -- COMMAND or --url URL.");
  if (url === undefined) {
    if (header.length > 0) throw new UsageError("--header goes with --url.");
    return { argv: rest, variables: env, readable: read, writesDirectly: options["direct-writes"] === true };
  }
  if (env.length + read.length > 0) throw new UsageError("--env and --read go with a command, not with --url.");
  const address = URL.parse(url);
  if (!address || !/^https?:$/.test(address.protocol)) throw new UsageError("--url needs an http or https address.");
  return { url: address, headers: Object.fromEntries(header.map(parseHeader)) };
}

/** Variables are filled in here so that a token need not stand on a command line, which every user can see. */
function parseHeader(text: string): [string, string] {
  const [, name, value] = /^([\w-]+):\s*(.*)$/.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new UsageError("--header needs the form 'NAME: VALUE'.");
  const filled = value.replace(/\$\{(\w+)\}/g, (_, variable) => {
    const found = process.env[variable];
    if (found === undefined) throw new UsageError(`The header ${name} needs ${variable}, which is not set.`);
    return found;
  });
  return [name, filled];
}
