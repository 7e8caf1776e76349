import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Origin, openPipeline, type Pipeline } from "../../core/gate/pipeline.ts";
import { Pipelines } from "../../core/gate/pipelines.ts";
import type { Environment } from "../../core/os/places.ts";
import { claimBackground, hasBackgroundName } from "../../core/state/background.ts";
import { RUN } from "../../core/state/layout.ts";
import { buildStamp, codeStamp } from "./build-stamp.ts";

export type PipelineRequest = Origin & { readonly cwd: string; readonly env: Environment };

/** Something that the resident offers to short-lived clients. */
export interface Service {
  /** Stops taking calls, and gives up its files in the run folder: a newer resident is about to take them. */
  close(): unknown;
  /** Ends what is still under way, just before the process exits. */
  end?(): unknown;
  /** Whether it has work that must not be ended for being idle. It is asked every few seconds. */
  isBusy?(): boolean;
}

export type ServiceStarter = (resident: Resident) => Service | Promise<Service>;

const IDLE_MS = 30 * 60_000;
const TICK_MS = 2000;
/** A policy also rests on what no policy file shows, such as the user's registries and the project's git folder. */
const PIPELINE_LIFE_MS = 30_000;

/** The resident is a state folder's one daemon. It keeps the state that is too slow to set up for each call. */
export class Resident {
  readonly stateFolder: string;
  readonly runFolder: string;
  /** Settles when the process may exit. */
  readonly ended: Promise<void>;
  readonly #stamp = buildStamp();
  readonly #code = codeStamp();
  readonly #pipelines: Pipelines<PipelineRequest>;
  readonly #services: Service[] = [];
  readonly #timer: NodeJS.Timeout;
  #name = "resident";
  #release: (() => void) | undefined;
  #calls = 0;
  #lastCall = performance.now();
  #retired: Promise<void> | undefined;
  #stop = (): void => {};

  private constructor(stateFolder: string, release: () => void, idleMs: number) {
    this.stateFolder = stateFolder;
    this.runFolder = join(stateFolder, RUN.path);
    this.#pipelines = new Pipelines(
      (request) => openPipeline({ ...request, env: { ...request.env, AMBIT_HOME: stateFolder } }),
      PIPELINE_LIFE_MS,
    );
    this.#release = release;
    this.#timer = setInterval(() => this.#tick(idleMs), Math.min(TICK_MS, idleMs));
    this.ended = new Promise<void>((done) => {
      this.#stop = done;
    }).then(() => this.#end());
  }

  /** `undefined` if the state folder has a resident already, or has been removed since this process was started. */
  static async start(
    stateFolder: string,
    starters: readonly ServiceStarter[],
    idleMs = IDLE_MS,
  ): Promise<Resident | undefined> {
    // Claiming the name would make the folder again, and nobody would know to stop this process.
    const release = existsSync(stateFolder) ? claimBackground(stateFolder, "resident") : undefined;
    if (!release) return undefined;
    const resident = new Resident(stateFolder, release, idleMs);
    for (const start of starters) resident.#services.push(await start(resident));
    return resident;
  }

  /** Does one call's work with the policy as it is on disk now. */
  async withPipeline<T>(request: PipelineRequest, work: (pipeline: Pipeline) => T | Promise<T>): Promise<T> {
    this.#calls++;
    try {
      return await this.#pipelines.use(request, work);
    } finally {
      this.#calls--;
      this.#lastCall = performance.now();
    }
  }

  /** Whether this process's code differs from the installed code, or from that of the client which sent `stamp`. */
  isOutdated(stamp?: string): boolean {
    return stamp === undefined ? codeStamp() !== this.#code : stamp !== this.#stamp;
  }

  /** Makes way for a new resident, and exits once its commands and their servers have ended. */
  retire(): Promise<void> {
    this.#retired ??= Promise.all(this.#services.map((service) => service.close())).then(() => {
      this.#release?.();
      this.#name = `resident-${process.pid}`;
      this.#release = this.#hasStateFolder() ? claimBackground(this.stateFolder, this.#name) : undefined;
    });
    return this.#retired;
  }

  stop(): void {
    this.#stop();
  }

  #hasStateFolder(): boolean {
    return existsSync(this.runFolder);
  }

  #tick(idleMs: number): void {
    const isBusy = this.#services.filter((service) => service.isBusy?.()).length > 0 || this.#calls > 0;
    const isIdle = !isBusy && (this.#retired !== undefined || performance.now() - this.#lastCall > idleMs);
    if (isIdle || !hasBackgroundName(this.stateFolder, this.#name)) this.stop();
  }

  async #end(): Promise<void> {
    clearInterval(this.#timer);
    // In a state folder that was removed and made again, the files that a service gives up are another resident's.
    const closing = hasBackgroundName(this.stateFolder, this.#name) || !this.#hasStateFolder() ? this.#services : [];
    await (this.#retired ?? Promise.allSettled(closing.map(async (service) => service.close())));
    await Promise.allSettled(this.#services.map(async (service) => service.end?.()));
    await this.#pipelines.close();
    this.#release?.();
  }
}
