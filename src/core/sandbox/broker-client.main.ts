// Stands in for a trusted program inside the sandbox. Usage: broker-client CALL_FOLDER PROGRAM [ARGUMENT…]

import { spawnSync } from "node:child_process";
import { REFUSED } from "../model/exit-status.ts";
import { Channel, connectTo } from "../os/channel.ts";
import type { BrokerReply, BrokerRequest } from "./broker.ts";

const [folder = "", program = "", ...args] = process.argv.slice(2);

/** This invocation is not the trusted one, so the real program runs inside the sandbox. */
function runConfined(): number {
  const { AMBIT_NODE_OPTIONS: NODE_OPTIONS, ...env } = process.env;
  const PATH = env.PATH?.replace(`${folder}/bin:`, "");
  const { status, error } = spawnSync(program, args, { stdio: "inherit", env: { ...env, NODE_OPTIONS, PATH } });
  if (error) process.stderr.write(`${program}: ${error.message}\n`);
  return status ?? 127;
}

async function main(): Promise<void> {
  const socket = await connectTo(`${folder}/broker`);
  process.exitCode = REFUSED;
  process.stdout.on("error", () => process.exit(141));
  socket.on("close", () => process.stdout.write("", () => process.exit()));
  const channel: Channel<BrokerReply, BrokerRequest> = new Channel(socket, (reply) => {
    if ("stdout" in reply) channel.deliver(reply.stdout, process.stdout);
    else if ("stderr" in reply) channel.deliver(reply.stderr, process.stderr);
    else if ("status" in reply) process.exitCode = reply.status;
    else if (!reply.outside) process.exit(runConfined());
    else if (!reply.wantsInput) channel.send({ inputEnded: true });
    else
      channel.relay(
        process.stdin.on("end", () => channel.send({ inputEnded: true })),
        (input) => ({ input }),
      );
  });
  channel.send({ argv: [program, ...args], cwd: process.cwd() });
}

main().catch(() => process.exit(runConfined()));
