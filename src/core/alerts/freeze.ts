import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "../model/text.ts";
import { withLock } from "../os/lock.ts";
import { secureFileKey } from "../state/file-key.ts";
import { readStored, storedIn, writeStored } from "../state/json-file.ts";
import { FREEZES } from "../state/layout.ts";

const DEFAULT_SECONDS = 60;

export interface FreezeRule {
  readonly after: number;
  readonly seconds?: number | undefined;
}

export interface FrozenAgent {
  readonly agent: string;
  readonly since: string;
  readonly reason: string;
  /** By `ambit freeze`, and not by a burst of refusals. */
  readonly byPerson?: true | undefined;
}

/** A person's reason is for other people, and is kept from the agent. */
export function freezeMessage({ agent, byPerson }: FrozenAgent): string {
  return `This agent is frozen${byPerson ? "" : " after a burst of refusals"}. Stop, and ask the user to run \`ambit unfreeze ${shellQuote(agent)}\`.`;
}

/** Counts each agent's refusals over all processes, and keeps the list of those frozen. */
export class Freezer {
  readonly #folder: string;
  readonly #frozen: string;

  constructor(stateFolder: string) {
    this.#folder = join(stateFolder, FREEZES.path);
    this.#frozen = join(this.#folder, "frozen");
  }

  isFrozen(agent: string): boolean {
    return existsSync(this.#file("frozen", agent));
  }

  /** On most machines nobody was ever frozen, which one look at the folder shows. */
  freezesOf(agents: readonly string[]): FrozenAgent[] {
    if (!existsSync(this.#frozen)) return [];
    return agents.flatMap((agent) => readStored<FrozenAgent>(this.#file("frozen", agent), FREEZES.version) ?? []);
  }

  freeze(agent: string, reason: string): void {
    const frozen = { agent, since: new Date().toISOString(), reason, byPerson: true };
    this.#inTurn(() => writeStored(this.#file("frozen", agent), FREEZES.version, frozen));
  }

  frozenAgents(): FrozenAgent[] {
    const stored = storedIn<FrozenAgent>(this.#frozen, FREEZES.version);
    return stored.map(({ agent, since, reason }) => ({ agent, since, reason }));
  }

  /** Returns the frozen agent if this refusal triggers the freeze. */
  countRefusal(agent: string, rules: readonly FreezeRule[]): FrozenAgent | undefined {
    return this.#inTurn(() => {
      if (this.isFrozen(agent)) return undefined;
      const now = Date.now();
      const earlier = readStored<{ times: number[] }>(this.#file("refusals", agent), FREEZES.version)?.times ?? [];
      const times = [...earlier, now].slice(-Math.max(...rules.map((rule) => rule.after)));
      for (const { after, seconds = DEFAULT_SECONDS } of rules) {
        if (times.filter((time) => now - time <= seconds * 1000).length < after) continue;
        const frozen = { agent, since: new Date(now).toISOString(), reason: `${after} refused within ${seconds} s` };
        writeStored(this.#file("frozen", agent), FREEZES.version, frozen);
        return frozen;
      }
      writeStored(this.#file("refusals", agent), FREEZES.version, { times });
      return undefined;
    });
  }

  /** The agent starts again with no refusals counted. */
  unfreeze(agent: string): void {
    this.#inTurn(() => {
      rmSync(this.#file("refusals", agent), { force: true });
      rmSync(this.#file("frozen", agent), { force: true });
    });
  }

  #inTurn<T>(work: () => T): T {
    return withLock(join(this.#folder, "freeze.lock"), work);
  }

  #file(kind: "frozen" | "refusals", agent: string): string {
    return `${this.#folder}/${kind}/${secureFileKey(agent)}.json`;
  }
}
