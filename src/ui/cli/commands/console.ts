import { once } from "node:events";
import { resolve } from "node:path";
import { loadPolicy } from "../../../core/config/policy-loader.ts";
import { UsageError } from "../../../core/model/errors.ts";
import { LINK_MINUTES } from "../../console/access.ts";
import { openConsole } from "../../console/server.ts";
import { paint, print, printError, printJson } from "../../render/terminal.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";

const HIGHEST_PORT = 65_535;

export default defineCommand({
  usage: ["[--port NUMBER] [--json]"],
  details:
    "It prints a link that works once, and serves the page until Ctrl-C or ambit stop.\n" +
    "While it runs, ambit console prints another link and ends.",
  examples: ["ambit console", "ambit console --port 7420"],
  options: {
    port: { value: "NUMBER", help: "Listen on this port of 127.0.0.1 (default: a free one)" },
    ...JSON_OPTION,
  },
  async run({ options, operands }) {
    if (operands.length > 0) throw new UsageError("ambit console takes only options. See: ambit console --help");
    const wantedPort = portOf(options.port ?? "0");
    const place = { cwd: process.cwd(), policy: options.policy && resolve(options.policy) };
    // Without a named policy, the page is of use even where the nearest one is broken.
    if (place.policy) await loadPolicy({ ...place, env: process.env });

    const { port, link, close } = await openConsole(process.env, place, wantedPort);
    const stopped = close && Promise.race(["SIGINT", "SIGTERM", "SIGHUP"].map((signal) => once(process, signal)));
    if (wantedPort !== 0 && wantedPort !== port) {
      printError(`The console is running on port ${port}. To move it, first run: ambit stop`);
    }
    if (options.json) printJson({ url: link, port });
    else {
      print(`${close ? "The console is at" : "The console is already running"}:\n\n  ${paint("cyan", link)}\n`);
      print(`The link works once, within ${LINK_MINUTES} minutes. For another, run ambit console again.`);
      if (close) print("End the console with Ctrl-C or ambit stop.");
    }
    await stopped;
    close?.();
    return 0;
  },
});

function portOf(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= HIGHEST_PORT) return Number(text);
  throw new UsageError(`"${text}" is not a port. Use a number up to ${HIGHEST_PORT}.`);
}
