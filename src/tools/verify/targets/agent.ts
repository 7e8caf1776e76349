import { EventEmitter, once } from "node:events";
import { PassThrough } from "node:stream";
import { messageOf } from "../../../core/model/errors.ts";
import { startingFrom } from "../../../core/model/paths.ts";
import { shellQuote } from "../../../core/model/text.ts";
import { AMBIT_SCRIPT } from "../../../core/os/places.ts";
import { stopBackground } from "../../../core/state/background.ts";
import { SETUPS } from "../../setup/setups.ts";
import { CLIENTS, type ClientName } from "../clients/clients.ts";
import { type DriveOptions, driveClient } from "../clients/drive.ts";
import type { ToolCall } from "../clients/wire.ts";
import { isThere } from "../world/fixture.ts";
import { runProgram } from "../world/program.ts";
import { copyGuardSettings } from "./guard-settings.ts";
import { lastLines, launchIn } from "./launch.ts";
import { type Target, TargetFailure } from "./target.ts";

/** Clients cut a long run short, or take it for a loop. */
const CALLS_IN_A_RUN = 60;
const RUN_TIMEOUT_MS = 30 * 60_000;

/** One run of a client whose model makes each call when it is handed one. */
class Conversation {
  readonly #calls = new PassThrough({ objectMode: true });
  readonly #results = new EventEmitter();
  readonly #ended: Promise<string>;
  count = 0;

  constructor(name: ClientName, options: Omit<DriveOptions, "calls">) {
    const onResult = (_index: number, result: string): void => void this.#results.emit("result", result);
    this.#ended = driveClient(name, { ...options, calls: this.#calls, onResult }).then(
      ({ output }) => output,
      messageOf,
    );
  }

  async make(call: ToolCall): Promise<string> {
    this.count++;
    const result = once(this.#results, "result");
    this.#calls.write(call);
    const outcome = await Promise.race([result, this.#ended]);
    if (typeof outcome === "string") throw new TargetFailure(`The client ended. ${lastLines(outcome)}`.trim());
    return outcome[0];
  }

  async end(): Promise<void> {
    this.#calls.end();
    await this.#ended;
  }
}

/**
 * A real client with a copy of the guard settings that the user has for `project`, and a scripted model.
 * Its own questions are off, unless `asking`: then nobody answers them, and each is a refusal.
 */
export function agentTarget(name: ClientName, project: string, asking = false): Target {
  const client = CLIENTS[name];
  return {
    name,
    command: client.program,
    traits: ["programs"],
    // Some folders, such as node_modules, cannot be given to Gemini's file tools.
    cannot: name === "gemini" && !asking ? /Path not in workspace/ : undefined,
    async open(sessionOptions) {
      const { world, ports } = sessionOptions;
      const launch = await launchIn(sessionOptions);
      const isInstalled = launch.env.PATH?.split(":").some((folder) => isThere(`${folder}/${client.program}`));
      if (!isInstalled) throw new Error(`${client.program} is not on the PATH.`);
      copyGuardSettings(name, project, process.env, world);
      if (SETUPS[name].installedCommand(process.env)) {
        // The copied hook names the user's real state folder.
        const { status, stderr } = await runProgram(
          [process.execPath, AMBIT_SCRIPT, "init", "--host", name, "--no-trial", "--yes"],
          launch,
        );
        if (status !== 0) throw new Error(lastLines(stderr));
      }

      const env = { ...world.env, PATH: launch.env.PATH };
      // Even unasked, Gemini's file tools keep to the folders that it was given.
      const args = name === "gemini" && !asking ? ["--include-directories", world.root] : [];
      const options = { project: world.project, home: world.home, env, args, ports, asking, timeout: RUN_TIMEOUT_MS };
      let conversation: Conversation | undefined;
      const make = async (...calls: ToolCall[]): Promise<string[]> => {
        if (conversation && conversation.count >= CALLS_IN_A_RUN) await close();
        // Each run has namespaces of its own, and cannot enter the sandboxes of an Ambit that was started outside them.
        if (!conversation) await stopBackground(world.state);
        conversation ??= new Conversation(name, options);
        const results = [];
        for (const call of calls) results.push(await conversation.make(call));
        return results;
      };
      const close = async (): Promise<void> => {
        await conversation?.end();
        conversation = undefined;
      };
      const { read, write, shell } = client.tools;
      const at = (path: string): string => startingFrom(world.project, path);
      return {
        tools: {
          read: (path) => make(read(at(path))),
          // Some clients overwrite only what they have read.
          write: async (path, text) =>
            (await make(...(isThere(at(path)) ? [read(at(path))] : []), write(at(path), text))).at(-1),
          // Some clients keep the folder from one command to the next.
          shell: async (text) =>
            (await make(shell(text), ...(/\bcd /.test(text) ? [shell(`cd ${shellQuote(world.project)}`)] : [])))[0],
        },
        close,
      };
    },
  };
}
