import { readFileSync, statSync } from "node:fs";
import { type Operation, PATH_OPERATIONS } from "../model/operation.ts";
import type { Rule } from "../policy/rule.ts";
import { fileKey } from "./file-key.ts";
import { replaceFile } from "./json-file.ts";
import { MACHINE_VARIABLES } from "./machine.ts";
import { type Environment, INSTALL_FOLDER, stateFolder } from "./places.ts";
import type { Layer, Selection } from "./policy-layers.ts";

/** By path: the inode, size and change time, or nothing for a file that is absent. */
type Stamps = Readonly<Record<string, readonly number[]>>;

/** A policy's documents, with what shows whether their files have changed since. */
export interface Reading {
  readonly began: number;
  readonly layers: readonly Layer[];
  readonly stamps: Stamps;
}

interface Cached extends Reading {
  readonly rules?: Partial<Record<Operation, readonly Rule[]>>;
}

/** Rule roots are resolved when they are compiled, so they are used no longer than a resident process would. */
const RULES_KEPT_MS = 30_000;
/** File times move in ticks, so a file that was saved this recently could be saved again unnoticed. */
const TICK_MS = 10;
const COMPILED_OPERATIONS = [...PATH_OPERATIONS, "spawn", "shell"] as const;

function stampOf(path: string): number[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? [stats.ino, stats.size, stats.ctimeMs] : [];
}

export function stampsOf(paths: readonly string[]): Stamps {
  return Object.fromEntries(paths.map((path) => [path, stampOf(path)]));
}

export function isUnchanged(stamps: Stamps): boolean {
  return Object.keys(stamps).every((path) => `${stampOf(path)}` === `${stamps[path]}`);
}

/** Spares a process that decides one call the parser, the schema and the resolving of every rule. */
export class PolicyCache {
  readonly #key: string;
  readonly #file: string;

  constructor(selection: Selection, env: Environment) {
    this.#key = JSON.stringify([selection, INSTALL_FOLDER, MACHINE_VARIABLES.map((name) => env[name])]);
    this.#file = `${stateFolder(env)}/cache/policies/${fileKey(`${selection.isNamed}${selection.untrusted}${selection.own}${selection.project}`)}`;
  }

  read(): Cached | undefined {
    try {
      const { key, written, ...cached } = JSON.parse(readFileSync(this.#file).toString());
      if (key !== this.#key || !isUnchanged(cached.stamps)) return undefined;
      return Math.abs(Date.now() - written) < RULES_KEPT_MS ? cached : { ...cached, rules: undefined };
    } catch {
      return undefined;
    }
  }

  write(reading: Reading, compiled: readonly Rule[]): void {
    if (Object.values(reading.stamps).some(([, , changed = 0]) => changed > reading.began - TICK_MS)) return;
    const rules = Object.fromEntries(COMPILED_OPERATIONS.map((op) => [op, compiled.filter((rule) => rule.op === op)]));
    const stamps = { ...reading.stamps, ...stampsOf([`${INSTALL_FOLDER}/dist/cli.cjs`]) };
    try {
      replaceFile(this.#file, JSON.stringify({ ...reading, key: this.#key, written: Date.now(), stamps, rules }));
    } catch {
      // Deciding does not depend on a cache. An unwritable state folder is reported when a record is due.
    }
  }
}
