// Stands in for Ambit inside a launched agent's sandbox, which holds neither the state folder nor the resident.
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { Channel } from "../../core/os/channel.ts";
import { type FromClient, HATCH_FOLDER, HATCH_SOCKET, type ToClient } from "./hatch-protocol.ts";

const PASSED_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGWINCH"] as const;

function end({ status, output, error }: ToClient): never {
  if (output) writeFileSync(1, output);
  if (error) writeFileSync(2, `ambit: ${error}\n`);
  process.exit(status);
}

const socket = connect(`${HATCH_FOLDER}/${HATCH_SOCKET}`);
const channel = new Channel<ToClient, FromClient>(socket, end);
// Every host takes this status from a hook as a refusal.
socket.on("error", () => {}).on("close", () => end({ status: 2, error: "`ambit launch` gave no answer." }));
channel.send({ words: process.argv.slice(2), node: process.argv0 });
for (const signal of PASSED_SIGNALS) process.on(signal, () => channel.send({ signal }));
