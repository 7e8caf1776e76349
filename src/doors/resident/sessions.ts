import { type AgentSession, endSessionAnswers } from "../../core/approvals/session-answers.ts";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { unlessThrown } from "../../core/model/errors.ts";
import { TreeIndexes } from "../../core/sandbox/mounts/tree-index.ts";
import { Session } from "../../core/sandbox/session.ts";
import { rightsKey } from "../../core/sandbox/workload.ts";

const IDLE_MS = 30 * 60_000;

/** Starts the name of a project's own session, which runs with no other name share. */
export const PLAIN_RUNS = "run-";

interface Entry {
  readonly who: AgentSession;
  readonly session: Session;
  users: number;
  lastUse: number;
}

/** The sandbox sessions of all agents, each kept until it has been idle for a while. */
export class Sessions {
  readonly #stateFolder: string;
  readonly #indexes: TreeIndexes;
  readonly #entries = new Map<string, Entry>();

  constructor(stateFolder: string) {
    this.#stateFolder = stateFolder;
    this.#indexes = new TreeIndexes(stateFolder);
  }

  async use<T>(pipeline: Pipeline, work: (session: Session) => Promise<T>): Promise<T> {
    const { agent, session, who } = pipeline;
    const key = JSON.stringify([agent, session, rightsKey(pipeline)]);
    const entry = this.#entries.get(key) ?? {
      session: new Session(this.#stateFolder, { indexes: this.#indexes }),
      who,
      users: 0,
      lastUse: 0,
    };
    this.#entries.set(key, entry);
    entry.users++;
    try {
      return await work(entry.session);
    } finally {
      entry.users--;
      entry.lastUse = performance.now();
    }
  }

  /** Says whether any session still has a process. */
  closeIdle(): boolean {
    const resting = [...this.#entries].filter(([, { session, users }]) => users === 0 && !session.isBusy);
    const isBusy = resting.length < this.#entries.size;
    for (const [key, { session, lastUse, who }] of resting) {
      if (performance.now() - lastUse < IDLE_MS) continue;
      this.#entries.delete(key);
      this.#endAnswers(who);
      void session.close();
    }
    return isBusy;
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#entries.values()].map(({ session }) => session.close()));
    for (const { who } of this.#entries.values()) this.#endAnswers(who);
    this.#entries.clear();
    this.#indexes.close();
  }

  /** The next plain run has the same name, but begins a new session. A host's conversation may go on. */
  #endAnswers(who: AgentSession): void {
    if (who.session.startsWith(PLAIN_RUNS)) unlessThrown(() => endSessionAnswers(this.#stateFolder, who));
  }
}
