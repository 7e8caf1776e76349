import type { Environment } from "../os/places.ts";
import { Supervisor } from "../supervisor/client.ts";
import { type SandboxLevel, sandboxLevel } from "./level.ts";
import { sandboxFailure } from "./linux/namespaces.ts";
import { TreeIndexes } from "./mounts/tree-index.ts";
import { SessionFolders } from "./session-folders.ts";
import type { Unconfined } from "./unconfined.ts";
import type { Sandbox } from "./workload.ts";

const MOST_NEWS = 8;

export type SandboxOpener = (folders: SessionFolders, env: Environment) => Promise<Sandbox>;

async function openForThisMachine(folders: SessionFolders, env: Environment): Promise<Sandbox> {
  if (sandboxLevel(env) === "none") throw sandboxFailure("This machine has none.");
  if (process.platform === "darwin") return (await import("./macos/runtime.ts")).RuntimeSandbox.open(folders);
  const { BubblewrapSandbox } = await import("./linux/bubblewrap.ts");
  return BubblewrapSandbox.open(folders, env);
}

/** What the commands of one agent session share. Nothing is started or made before a command needs it. */
export class Session {
  /** Notes on what background jobs did after their calls had ended. The next command passes them on. */
  readonly news = new Set<string>();
  /** The differences from an unconfined run that the agent has been told of. */
  readonly told = new Set<string>();
  readonly #stateFolder: string;
  readonly #indexes: TreeIndexes;
  readonly #ownsIndexes: boolean;
  readonly #open: SandboxOpener;
  readonly #leftRunning = new Set<Unconfined>();
  readonly #endings = new Set<Promise<unknown>>();
  #hasAnticipated = false;
  #supervisor: Supervisor | undefined;
  #folders: SessionFolders | undefined;
  #opening: Promise<Sandbox> | undefined;
  #sandbox: Sandbox | undefined;

  constructor(
    stateFolder: string,
    { indexes, open = openForThisMachine }: { indexes?: TreeIndexes; open?: SandboxOpener } = {},
  ) {
    this.#stateFolder = stateFolder;
    this.#indexes = indexes ?? new TreeIndexes(stateFolder);
    this.#ownsIndexes = !indexes;
    this.#open = open;
  }

  /** Whether a process of one of its commands may still run. */
  get isBusy(): boolean {
    for (const command of this.#leftRunning) if (!command.isRunning) this.#leftRunning.delete(command);
    return this.#leftRunning.size > 0 || this.#sandbox?.isBusy === true;
  }

  get folders(): SessionFolders {
    this.#folders ??= new SessionFolders(this.#stateFolder, this.#indexes);
    return this.#folders;
  }

  async sandbox(env: Environment): Promise<Sandbox> {
    if (this.#sandbox?.isOpen === false) this.#dropSandbox();
    this.#opening ??= this.#open(this.folders, env).catch((error) => {
      this.#opening = undefined;
      throw error;
    });
    this.#sandbox = await this.#opening;
    return this.#sandbox;
  }

  /** Starts the supervisor ahead of the session's first command, if that will need one. */
  anticipate(isNeeded: () => boolean): void {
    if (!this.#hasAnticipated && isNeeded()) this.supervisor();
    this.#hasAnticipated = true;
  }

  /** Programs cannot go on without their supervisor, so when it dies they are ended too. */
  supervisor(): Supervisor {
    if (this.#supervisor) return this.#supervisor;
    const supervisor = new Supervisor(this.folders.folder, this.#stateFolder);
    this.#supervisor = supervisor;
    void supervisor.ended.then(() => {
      if (this.#supervisor !== supervisor) return;
      this.#supervisor = undefined;
      if (this.#sandbox?.isBusy)
        this.news.add("Ambit's supervisor died, and the session's commands and jobs were ended with it.");
      this.#dropSandbox();
    });
    return supervisor;
  }

  /** Only bubblewrap can be supervised. */
  levelFor(env: Environment): SandboxLevel {
    return this.#open === openForThisMachine ? sandboxLevel(env) : "snapshot";
  }

  /** Keeps a note on a background job for the session's next command. */
  tell(note: string): void {
    if (this.news.size < MOST_NEWS) this.news.add(`In a background job: ${note}`);
  }

  takeNews(): string[] {
    const news = [...this.news];
    this.news.clear();
    return news;
  }

  /** Tracks the cleanup that follows a job's end. Closing the session waits for it. */
  track(ending: Promise<unknown>): void {
    const settled: Promise<unknown> = ending.catch(() => {}).then(() => this.#endings.delete(settled));
    this.#endings.add(settled);
  }

  /** Lets an unconfined command's processes run on until the session ends. */
  adopt(command: Unconfined): void {
    this.#leftRunning.add(command);
  }

  async close(): Promise<void> {
    const sandbox = await this.#opening?.catch(() => undefined);
    await Promise.all([sandbox?.close(), ...[...this.#leftRunning].map((command) => command.sweep())]);
    while (this.#endings.size > 0) await Promise.all(this.#endings);
    const supervisor = this.#supervisor;
    this.#supervisor = undefined;
    await supervisor?.close();
    this.#folders?.close();
    if (this.#ownsIndexes) this.#indexes.close();
    this.#sandbox = this.#opening = this.#folders = undefined;
  }

  #dropSandbox(): void {
    if (this.#sandbox) this.track(this.#sandbox.close());
    this.#sandbox = this.#opening = undefined;
  }
}
