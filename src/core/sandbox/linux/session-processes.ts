import { basename } from "node:path";
import { killAll, processFile } from "../../os/processes.ts";
import type { SessionNetwork } from "../net/network.ts";
import { ServedPorts } from "../served-ports.ts";
import { type Aftermath, rightsKey, type Workload } from "../workload.ts";
import type { Namespaces } from "./namespaces.ts";
import { portOwnersNote } from "./port-owners.ts";

const TICK_MS = 100;
const SLOW_TICK = 10;

/** Keeps track of the processes of a session: which calls they belong to, and which ports they serve. */
export class SessionProcesses {
  readonly #namespaces: Namespaces;
  readonly #network: SessionNetwork;
  readonly #served: ServedPorts;
  /**
   * Whether each call is expected to leave a job, by its marker: the name of its folder, which appears in the mount
   * table of all its processes.
   */
  readonly #running = new Map<string, boolean>();
  readonly #lingering = new Map<string, () => void>();
  #project = "";
  #rights = "";
  #forwardsPorts = true;
  #ticks = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(namespaces: Namespaces, network: SessionNetwork, stateFolder: string) {
    this.#namespaces = namespaces;
    this.#network = network;
    this.#served = new ServedPorts(stateFolder);
  }

  get isEmpty(): boolean {
    return this.#running.size === 0 && !this.#namespaces.isOccupied;
  }

  enter(callFolder: string, { gate, plan, agentHome }: Workload): void {
    this.#running.set(markOf(callFolder), plan.lingers);
    // An agent's own server acts with its login, so commands need a rule to reach it.
    [this.#project, this.#rights] = [gate.policy.project, agentHome ? "" : rightsKey(gate)];
    this.#forwardsPorts = gate.policy.settings.sandbox.forwardPorts !== false;
    if (!this.#forwardsPorts) this.#network.forwarding.close();
    this.#timer ??= setInterval(() => this.#tick(), TICK_MS).unref();
  }

  /** Kills the call's leftover processes, unless `mayLinger`. Then `gone` settles once the last has exited. */
  async leave(callFolder: string, mayLinger: boolean): Promise<Omit<Aftermath, "notes">> {
    const mark = markOf(callFolder);
    this.#running.delete(mark);
    const released = this.#lingering.get(mark);
    this.#lingering.delete(mark);
    if (!this.#namespaces.isOccupied) {
      released?.();
      return {};
    }
    const isPresent = this.#namespaces.present([mark]).length > 0;
    const lingers = mayLinger && isPresent;
    const gone = lingers ? new Promise<void>((done) => this.#lingering.set(mark, done)) : undefined;
    await this.#namespaces.killLeftovers(mark, (mounts) =>
      [...this.#running.keys(), ...this.#lingering.keys()].some((each) => mounts.includes(each)),
    );
    released?.();
    if (lingers) this.#tick();
    return { gone, wereEnded: isPresent && !lingers };
  }

  portOwners(callFolder: string): string[] {
    return portOwnersNote(this.#namespaces.pid, this.#namespaces.processesWithout(markOf(callFolder)));
  }

  /** Kills every process of a call, also in a PID namespace of its own, and waits until none is left. */
  async stop(callFolder: string): Promise<void> {
    const isOfCall = (pid: number): boolean => processFile(pid, "mountinfo").includes(markOf(callFolder));
    await killAll((processes) => processes.map(({ pid }) => pid).filter(isOfCall));
    await this.leave(callFolder, false);
  }

  close(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#ticks = 0;
    this.#network.forwarding.close();
    this.#releaseAllBut([]);
    this.#served.announce(this.#project, undefined);
  }

  #tick(): void {
    if (this.isEmpty) {
      this.close();
      return;
    }
    const hasJobs = this.#lingering.size > 0 || [...this.#running.values()].includes(true);
    const isSlowTick = ++this.#ticks % SLOW_TICK === 0;
    // A command that is expected to end seldom serves anything.
    if (this.#forwardsPorts && (hasJobs || isSlowTick)) this.#network.forwardPorts();
    if (isSlowTick) this.#releaseAllBut(this.#namespaces.present([...this.#lingering.keys()]));
    const { ports, opening } = this.#network.forwarding;
    const isServing = hasJobs || ports.length + opening.length > 0;
    this.#served.announce(this.#project, isServing ? ports : undefined, { rights: this.#rights, opening });
  }

  #releaseAllBut(present: readonly string[]): void {
    for (const [mark, release] of this.#lingering) {
      if (!present.includes(mark) && this.#lingering.delete(mark)) release();
    }
  }
}

function markOf(callFolder: string): string {
  return `/${basename(callFolder)} `;
}
