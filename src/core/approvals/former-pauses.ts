import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../model/errors.ts";
import type { Operation } from "../model/operation.ts";
import { entryAt } from "../os/entries.ts";
import { secureFileKey } from "../state/file-key.ts";
import { readStored } from "../state/json-file.ts";
import { FORMER_PAUSES } from "../state/layout.ts";
import type { Pause } from "./pauses.ts";
import { LONGEST_LIFE_MS } from "./store.ts";

interface Former {
  readonly question: string;
  readonly fingerprint: string;
  readonly op: Operation;
  readonly target: string;
  readonly rule: string;
}

/**
 * Takes over a call that was paused before there were stores. Its file is named by a hash, so it can be found only when
 * the run resumes. It has `isUsed` for all but the first who takes it.
 */
export function takeFormerPause(stateFolder: string, identity: unknown): Partial<Pause> | undefined {
  const file = join(stateFolder, FORMER_PAUSES.path, `${secureFileKey(JSON.stringify(identity))}.json`);
  const former = readStored<Former>(file, FORMER_PAUSES.version);
  const time = entryAt(file)?.mtimeMs ?? 0;
  if (!former || time + LONGEST_LIFE_MS < Date.now()) return undefined;
  const { question: reason, fingerprint, op, target, rule } = former;
  const effects = [{ op, target, rule, verdict: "ask" } as const];
  const pause = { time, expires: time + LONGEST_LIFE_MS, op, target, effects, reason, fingerprint };
  try {
    writeFileSync(`${file}.used`, "", { flag: "wx", mode: 0o600 });
    return { ...pause, keepsKeyOrder: true };
  } catch (error) {
    if (codeOf(error) === "EEXIST") return { ...pause, isUsed: true };
    throw error;
  }
}
