// The first process in a client's network namespace. Arguments: SOCKET_FOLDER PORTS_AS_JSON PROGRAM ARGS…
import { spawn } from "node:child_process";
import { endpointsOf, relay } from "./relay.ts";

const [folder = "", ports = "[]", program = "", ...args] = process.argv.slice(2);
const ends = (JSON.parse(ports) as number[]).map((port) => endpointsOf(folder, port));

Promise.all(ends.map(({ loopback, file }) => relay(loopback, file))).then(() => {
  spawn(program, args, { stdio: "inherit" })
    .on("exit", (status) => process.exit(status ?? 1))
    .on("error", (error) => {
      console.error(error.message);
      process.exit(127);
    });
});
