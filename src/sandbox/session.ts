import { execFileSync } from "node:child_process";
import { join } from "node:path";
import type { Environment } from "../system/places.ts";
import type { Confinement, Job, Sandbox } from "./job.ts";
import { sandboxLevel } from "./level.ts";
import { sandboxFailure } from "./namespaces.ts";
import { systemProgram } from "./programs.ts";
import { SecondLooks } from "./second-looks.ts";
import type { Unconfined } from "./unconfined.ts";
import { TreeIndexes } from "./view/tree-index.ts";
import { Workplace } from "./workplace.ts";

export type SandboxOpener = (workplace: Workplace, env: Environment) => Promise<Sandbox>;

async function openForThisMachine(workplace: Workplace, env: Environment): Promise<Sandbox> {
  const level = sandboxLevel(env);
  if (level === "none") throw sandboxFailure("This machine has none.");
  if (process.platform === "darwin") return (await import("./runtime.ts")).RuntimeSandbox.open(workplace);
  const { BubblewrapSandbox } = await import("./bubblewrap.ts");
  return BubblewrapSandbox.open(workplace, env, level === "staged");
}

/** What the commands of one agent session share. Nothing is started or made before a command needs it. */
export class Session {
  readonly secondLooks = new SecondLooks();
  readonly #stateFolder: string;
  readonly #indexes: TreeIndexes;
  readonly #ownsIndexes: boolean;
  readonly #open: SandboxOpener;
  readonly #leftRunning = new Set<Unconfined>();
  readonly #freePipes: string[] = [];
  #pipesMade = 0;
  #workplace: Workplace | undefined;
  #opening: Promise<Sandbox> | undefined;
  #sandbox: Sandbox | undefined;

  constructor(
    stateFolder: string,
    { indexes, open = openForThisMachine }: { indexes?: TreeIndexes; open?: SandboxOpener } = {},
  ) {
    this.#stateFolder = stateFolder;
    this.#indexes = indexes ?? new TreeIndexes();
    this.#ownsIndexes = !indexes;
    this.#open = open;
  }

  /** Whether a process of one of its commands may still run. */
  get isBusy(): boolean {
    for (const command of this.#leftRunning) if (!command.isRunning) this.#leftRunning.delete(command);
    return this.#leftRunning.size > 0 || this.#sandbox?.isBusy === true;
  }

  workplace(env: Environment): Workplace {
    this.#workplace ??= new Workplace(this.#stateFolder, this.#indexes, env);
    return this.#workplace;
  }

  async confine(job: Job): Promise<Confinement> {
    if (this.#sandbox?.isOpen === false) {
      void this.#sandbox.close();
      this.#sandbox = this.#opening = undefined;
    }
    const { env } = job.gate;
    this.#opening ??= this.#open(this.workplace(env), env).catch((error) => {
      this.#opening = undefined;
      throw error;
    });
    this.#sandbox = await this.#opening;
    return this.#sandbox.confine(job);
  }

  /** Lets an unconfined command's processes run on until the session ends. */
  adopt(command: Unconfined): void {
    this.#leftRunning.add(command);
  }

  /** A named pipe for one call. The sockets that Node makes for a child cannot be opened as `/dev/stderr`. */
  lendPipe(env: Environment): { path: string; release(): void } | undefined {
    const mkfifo = systemProgram("mkfifo", env);
    if (!mkfifo) return undefined;
    const free = this.#freePipes.pop();
    const path = free ?? join(this.workplace(env).folder, `pipe-${this.#pipesMade++}`);
    if (!free) execFileSync(mkfifo, [path], { env: {} });
    return { path, release: () => this.#freePipes.push(path) };
  }

  async close(): Promise<void> {
    const sandbox = await this.#opening?.catch(() => undefined);
    await Promise.all([sandbox?.close(), ...[...this.#leftRunning].map((command) => command.sweep())]);
    await this.secondLooks.takeNow();
    this.#workplace?.close();
    if (this.#ownsIndexes) this.#indexes.close();
    this.#sandbox = this.#opening = this.#workplace = undefined;
    this.#freePipes.length = 0;
  }
}
