// The decoy server as a program, for a gateway that starts its servers: it passes each line on to the URL.
import { createInterface } from "node:readline";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const transport = new StreamableHTTPClientTransport(new URL(process.argv[2] ?? ""));
transport.onmessage = (message) => process.stdout.write(`${JSON.stringify(message)}\n`);
const started = transport.start();

createInterface(process.stdin)
  .on("line", (line) => void started.then(() => transport.send(JSON.parse(line))))
  .on("close", () => process.exit());
