import { newRecordId } from "../audit/record-id.ts";
import type { ConfinedServer } from "../guard/confined-server.ts";
import type { Pipeline } from "../guard/pipeline.ts";
import { AmbitError, messageOf } from "../model/errors.ts";
import type { Permit } from "../model/gate.ts";
import { whilePaused } from "../sandbox/pause.ts";
import { refreshView } from "../sandbox/refresh-view.ts";
import { LiveLayer } from "../stage/live-layer.ts";
import { settleStage } from "../stage/settle.ts";
import { discardStage, type Layer, openStage, type Stage } from "../stage/stage.ts";
import type { Admitted } from "./upstream.ts";

const BETWEEN_CALLS_MS = 2000;
/** How long an answer waits for the calls that run beside it, whose files may be half written. */
const PATIENCE_MS = 2000;

/** Calls whose changes are judged together. */
interface Batch {
  readonly permits: Permit[];
  readonly settled: Promise<void>;
  start(): void;
}

/**
 * Keeps a long-lived server on overlays. What it has changed is judged and applied before the answer to a call goes
 * on, like the changes of a confined command, so a tool cannot write or delete more than the policy allows.
 */
export class StagedWrites {
  readonly #name: string;
  readonly #warn: (line: string) => void;
  #pipeline: Pipeline;
  #live: Stage | undefined;
  #layers: readonly LiveLayer[] = [];
  #server: ConfinedServer | undefined;
  /** Until then its sandbox may still be being built. */
  #hasSpoken = false;
  #timer: NodeJS.Timeout | undefined;
  #calls = 0;
  #batch: Batch | undefined;
  #settling: Promise<void> = Promise.resolve();
  /** Why changes were last held. */
  #held: string | undefined;
  /** When the server's view was last the real tree. */
  #seen = Date.now();

  constructor(pipeline: Pipeline, name: string, warn: (line: string) => void) {
    this.#pipeline = pipeline;
    this.#name = name;
    this.#warn = warn;
  }

  get roots(): string[] {
    return this.#layers.map(({ layer }) => layer.root);
  }

  /** Makes the layers for the sandbox to mount. */
  async open(roots: readonly string[]): Promise<readonly Layer[]> {
    this.#live = await this.#openStage(roots);
    this.#layers = this.#live.layers.map((layer) => new LiveLayer(layer));
    return this.#live.layers;
  }

  begin(server: ConfinedServer): void {
    this.#server = server;
    this.#timer = setInterval(() => this.#calls === 0 && this.#settleAndWarn(), BETWEEN_CALLS_MS).unref();
    server.child.stdout?.once("data", () => {
      this.#hasSpoken = true;
    });
  }

  async supervise<T>({ permit, pipeline }: Admitted, exchange: () => Promise<T>): Promise<T> {
    this.#pipeline = pipeline;
    await this.#settling;
    this.#refresh();
    if (this.#calls++ === 0 && !this.#hasNews()) this.#seen = Date.now();
    const heldBefore = this.#held;
    const answer = await exchange().finally(() => this.#calls--);
    await this.#settling;
    if (this.#batch || this.#hasNews()) await this.#join(permit);
    // Whose changes they were cannot be told, so each call that ran meanwhile learns of it.
    if (this.#held !== heldBefore) throw new AmbitError(this.#held);
    return answer;
  }

  /** Call it once the server has ended. */
  async close(): Promise<void> {
    clearInterval(this.#timer);
    await (this.#batch?.settled.catch(() => {}) ?? this.#settling);
    if ((await this.#settleAndWarn()) && this.#live) discardStage(this.#live);
  }

  #openStage(roots: readonly string[]): Promise<Stage> {
    return openStage(this.#pipeline.stateFolder, { project: this.#pipeline.policy.project, roots });
  }

  get #isRunning(): boolean {
    return (this.#server?.child.exitCode ?? this.#server?.child.signalCode) === null;
  }

  #hasNews(): boolean {
    try {
      return this.#layers.some((layer) => layer.news().length > 0);
    } catch {
      // The server changed a folder while it was being listed.
      return true;
    }
  }

  #join(permit: Permit): Promise<void> {
    this.#batch ??= this.#newBatch();
    const batch = this.#batch;
    batch.permits.push(permit);
    if (this.#calls === 0) batch.start();
    return batch.settled;
  }

  #newBatch(): Batch {
    const permits: Permit[] = [];
    let start = (): void => {};
    const started = new Promise<void>((resolve) => {
      start = resolve;
    });
    const patience = setTimeout(start, PATIENCE_MS);
    const settled = started.then(() => {
      clearTimeout(patience);
      this.#batch = undefined;
      return this.#inTurn(permits);
    });
    return { permits, settled, start };
  }

  async #settleAndWarn(): Promise<boolean> {
    try {
      await this.#inTurn([]);
      return true;
    } catch (error) {
      this.#warn(`What ${this.#name} changed stays in ${this.#live?.folder}: ${messageOf(error)}`);
      return false;
    }
  }

  #inTurn(permits: readonly Permit[]): Promise<void> {
    const settled = this.#settling.then(() => this.#settle(permits));
    this.#settling = settled.catch(() => {});
    return settled;
  }

  async #settle(permits: readonly Permit[]): Promise<void> {
    if (!this.#hasNews()) return;
    const pipeline = this.#pipeline;
    const stage = await this.#openStage(this.roots);
    try {
      this.#whilePaused(() => {
        for (const [index, { upper }] of stage.layers.entries()) this.#layers[index]?.handOver(upper);
      });
    } catch (error) {
      discardStage(stage);
      throw error;
    }
    const permit = {
      id: permits[0]?.id ?? newRecordId(),
      paths: permits.flatMap(({ paths }) => paths),
      grants: permits.flatMap(({ grants }) => grants),
    };
    const summary = permits[0]?.decision.effects[0]?.target ?? `MCP server ${this.#name}`;
    const options = { pipeline, permit, summary, canAsk: false, hidden: this.#server?.hidden };
    // Date.now() rounds down, and the times of files do not.
    const settlement = await settleStage({ ...stage, started: this.#seen + 1 }, options);
    this.#seen = Date.now();
    if (settlement.held) this.#held = settlement.message;
    for (const note of settlement.held ? [settlement.message] : settlement.notes) this.#warn(note);
    this.#whilePaused((open) => {
      for (const layer of this.#layers) layer.confirm();
      // A layer that cannot be renewed must stay as it is.
      if (!this.#hasSpoken) return;
      for (const layer of this.#layers) layer.prune(open);
      this.#refresh();
    });
  }

  #whilePaused(work: (open: string[]) => void): void {
    if (this.#server && this.#isRunning) whilePaused(this.#server.pid, work);
    else work([]);
  }

  #refresh(): void {
    if (this.#server && this.#isRunning && this.#hasSpoken) refreshView(this.#server, this.roots, this.#pipeline.env);
  }
}
