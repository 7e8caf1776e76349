import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Operation } from "../model/operation.ts";
import { digestOf } from "../os/entries.ts";
import { storedIn, writeStored } from "../state/json-file.ts";
import { REMEMBERED } from "../state/layout.ts";

export interface NarrowRule {
  readonly op: Operation;
  /** Written like a rule of the policy, with absolute paths. */
  readonly match: string;
}

/** An answer that a person chose to keep. It turns an `ask` into an `allow` in one project, never a `deny`. */
export interface RememberedRule extends NarrowRule {
  readonly id: string;
  readonly project: string;
  readonly time: number;
}

const folderOf = (stateFolder: string): string => join(stateFolder, REMEMBERED.path);

/** The rules of one project, or of all, oldest first. */
export function rememberedRules(stateFolder: string, project?: string): RememberedRule[] {
  return storedIn<RememberedRule>(folderOf(stateFolder), REMEMBERED.version)
    .filter((rule) => project === undefined || rule.project === project)
    .sort((a, b) => a.time - b.time);
}

export function remember(stateFolder: string, project: string, { op, match }: NarrowRule): RememberedRule {
  const id = digestOf([JSON.stringify([project, op, match])]).slice(0, 10);
  const rule = { id, op, match, project, time: Date.now() };
  writeStored(join(folderOf(stateFolder), `${id}.json`), REMEMBERED.version, rule);
  return rule;
}

/** Gives the rule that was removed, if there was one. */
export function forget(stateFolder: string, id: string): RememberedRule | undefined {
  const rule = rememberedRules(stateFolder).find((each) => each.id === id);
  if (rule) rmSync(join(folderOf(stateFolder), `${rule.id}.json`), { force: true });
  return rule;
}
