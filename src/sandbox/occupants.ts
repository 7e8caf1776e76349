import { basename } from "node:path";
import type { Namespaces } from "./namespaces.ts";
import type { SessionNetwork } from "./net/network.ts";
import { announceServing, withdrawServing } from "./served-ports.ts";

const TICK_MS = 100;
/** A command that is expected to end seldom serves anything, so its ports are looked for less often. */
const TICKS_WITHOUT_SERVER = 10;

/** Keeps track of the processes of a session: which calls they belong to, and which ports they serve. */
export class Occupants {
  readonly #namespaces: Namespaces;
  readonly #network: SessionNetwork;
  readonly #stateFolder: string;
  readonly #id: string;
  /** Each call by its folder, which shows in the mounts of all its processes. */
  readonly #running = new Set<string>();
  readonly #lingering = new Map<string, () => void>();
  #project = "";
  #ticks = 0;
  #announced: string | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(namespaces: Namespaces, network: SessionNetwork, stateFolder: string, sessionFolder: string) {
    this.#namespaces = namespaces;
    this.#network = network;
    this.#stateFolder = stateFolder;
    this.#id = basename(sessionFolder);
  }

  get isEmpty(): boolean {
    return this.#running.size === 0 && !this.#namespaces.isOccupied;
  }

  enter(callFolder: string, project: string): void {
    this.#running.add(callFolder);
    this.#project = project;
    this.#timer ??= setInterval(() => this.#tick(), TICK_MS).unref();
  }

  /** Says whether processes of the call may still be there. */
  async leave(callFolder: string, mayLinger: boolean): Promise<boolean> {
    this.#running.delete(callFolder);
    const lingers = mayLinger && this.#namespaces.isOccupied;
    if (lingers) this.#lingering.set(callFolder, () => {});
    const marks = [...this.#running, ...this.#lingering.keys()].map(markOf);
    await this.#namespaces.killLeftovers(markOf(callFolder), marks);
    if (lingers) this.#tick();
    return lingers;
  }

  whenGone(callFolder: string, release: () => void): void {
    if (this.#lingering.has(callFolder)) this.#lingering.set(callFolder, release);
    else release();
  }

  close(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#ticks = 0;
    this.#network.forwarding.close();
    this.#vacate();
  }

  #tick(): void {
    if (this.isEmpty) {
      this.close();
      return;
    }
    const { isOccupied } = this.#namespaces;
    if (isOccupied || ++this.#ticks % TICKS_WITHOUT_SERVER === 0) this.#network.forwardPorts();
    if (isOccupied) this.#announce();
    else this.#vacate();
  }

  #announce(): void {
    const { ports } = this.#network.forwarding;
    if (this.#announced === ports.join()) return;
    this.#announced = ports.join();
    announceServing(this.#stateFolder, this.#id, this.#project, ports);
  }

  #vacate(): void {
    for (const release of this.#lingering.values()) release();
    this.#lingering.clear();
    if (this.#announced !== undefined) withdrawServing(this.#stateFolder, this.#id);
    this.#announced = undefined;
  }
}

function markOf(callFolder: string): string {
  return `/${basename(callFolder)} `;
}
