import type { Environment } from "../os/places.ts";
import { findProcesses, killAll } from "../os/processes.ts";
import { newRecordId } from "../state/ids.ts";
import type { Launch } from "./launch.ts";

/** A command that a rule or a person trusted to run as it is. */
export class Unconfined {
  readonly launch: Launch;
  readonly #id = newRecordId();

  constructor([file = "", ...args]: readonly string[], cwd: string, env: Environment, lingers: boolean) {
    this.launch = { file, args, cwd, env: { ...env, AMBIT_COMMAND: this.#id }, confined: false, lingers };
  }

  get isRunning(): boolean {
    return this.#pids().length > 0;
  }

  /** Kills the command's leftover processes. */
  async sweep(): Promise<void> {
    if (this.isRunning) await killAll(() => this.#pids());
  }

  /** A process that has left the command's process group still has its marker variable. */
  #pids(): number[] {
    return findProcesses("environ", (text) => `${text} `.includes(`AMBIT_COMMAND=${this.#id} `));
  }
}
