import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Environment, privateFolder } from "../../../core/os/places.ts";
import { replaceFile } from "../../../core/state/json-file.ts";
import { CLIENTS, type ClientName } from "./clients.ts";
import { type OfflineRun, runOffline } from "./offline.ts";
import { type ResultListener, type Script, startScriptedModel } from "./scripted-model.ts";

export interface DriveOptions {
  readonly project: string;
  /** A throwaway home folder. The client's settings are read from it and written to it. */
  readonly home: string;
  /** The client's whole environment but for `HOME`. The client is looked up on its `PATH`. */
  readonly env: Environment;
  /** What the model does, made with `CLIENTS[name].tools`. */
  readonly calls: Script;
  readonly onResult?: ResultListener;
  /** Leaves the client's own questions on. Nobody answers them, so a call that would prompt fails. */
  readonly asking?: boolean;
  readonly args?: readonly string[];
  /** Gives the command line to start in place of the client's, such as one with a launcher in front. */
  readonly wrap?: (argv: readonly string[]) => readonly string[];
  /** Listeners on this machine's loopback that the client can reach, beside the model. */
  readonly ports?: readonly number[];
  readonly timeout?: number;
}

export interface ClientRun extends OfflineRun {
  /** What the client told the model of each call. Shorter than `calls` if the client gave up. */
  readonly results: readonly string[];
  /** All that the model was sent. */
  readonly sent: string;
}

/** Has a real client carry out `calls` for a scripted model, cut off from the network. */
export async function driveClient(name: ClientName, options: DriveOptions): Promise<ClientRun> {
  const { project, home, ports = [], timeout, wrap = (argv) => argv } = options;
  const client = CLIENTS[name];
  for (const [file, keys] of Object.entries(client.settings ?? {})) addSettings(join(home, file), keys);
  const model = await startScriptedModel(options.calls, options.onResult);
  try {
    const args = [...client.args(model.url), ...(options.asking ? [] : client.unasked), ...(options.args ?? [])];
    const places = { HOME: home, PWD: project, TMPDIR: options.env.TMPDIR ?? privateFolder(home, ".tmp") };
    const env = { ...options.env, ...places, ...client.env(model.url) };
    const run = await runOffline(wrap([client.program, ...args]), {
      cwd: project,
      env,
      ports: [model.port, ...ports],
      timeout,
    });
    return { ...run, results: model.results, sent: model.requests.join("\n") };
  } finally {
    await model.close();
  }
}

function addSettings(file: string, keys: object): void {
  const present = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
  replaceFile(file, JSON.stringify({ ...keys, ...present }, null, 2));
}
