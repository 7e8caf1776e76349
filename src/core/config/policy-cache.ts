import { readFileSync, statSync } from "node:fs";
import { VERDICTS } from "../model/decision.ts";
import { type Operation, PATH_OPERATIONS } from "../model/operation.ts";
import { stateAcrossRestarts } from "../os/identity.ts";
import { type Environment, INSTALL_FOLDER, stateFolder } from "../os/places.ts";
import type { Source } from "../policy/compile.ts";
import type { Rule } from "../policy/rule.ts";
import { fileKey } from "../state/file-key.ts";
import { replaceFile } from "../state/json-file.ts";
import { POLICY_CACHE } from "../state/layout.ts";
import { MACHINE_VARIABLES } from "./machine.ts";
import type { Layer, Selection } from "./policy-layers.ts";

/** By path: the inode, size and ctime, or an empty list for a missing file. */
type Stamps = Readonly<Record<string, readonly number[]>>;

/** A policy's documents, with the file stamps that show whether they have changed since. */
export interface Loaded {
  readonly began: number;
  readonly layers: readonly Layer[];
  readonly stamps: Stamps;
}

interface Cached extends Loaded {
  /** The compiled rules, where they are still fresh. `layers` then lack the rules that these stand for. */
  readonly rulesFor?: (op: Operation) => readonly Rule[] | undefined;
}

/** Rule roots are resolved when they are compiled, so they are used no longer than a resident process would. */
const RULES_KEPT_MS = 30_000;
/** File timestamps are coarse, so a file saved this recently could be saved again with the same time. */
const TICK_MS = 10;
const COMPILED_OPERATIONS: readonly Operation[] = [...PATH_OPERATIONS, "spawn", "shell"];

const stampOf = (path: string): number[] => stateAcrossRestarts(statSync(path, { throwIfNoEntry: false }));

export function stampsOf(paths: readonly string[]): Stamps {
  return Object.fromEntries(paths.map((path) => [path, stampOf(path)]));
}

export function isUnchanged(stamps: Stamps): boolean {
  return Object.keys(stamps).every((path) => `${stampOf(path)}` === `${stamps[path]}`);
}

/** A source without the rules of `COMPILED_OPERATIONS`. */
function withoutCompiled(source: Source): Source {
  const document = { ...source.document };
  for (const verdict of VERDICTS)
    document[verdict] &&= { network: document[verdict].network, tool: document[verdict].tool };
  const lines = Object.entries(source.lines ?? {}).filter(([key]) => /^(exempt|\w+\.(network|tool))\b/.test(key));
  return { ...source, document, lines: Object.fromEntries(lines) };
}

function parseLine<T>(bytes: Buffer, index: number): T {
  let start = 0;
  for (let line = 0; line < index; line++) start = bytes.indexOf(10, start) + 1;
  return JSON.parse(bytes.toString("utf8", start, bytes.indexOf(10, start)));
}

/**
 * Spares a process that decides one call the parser, the schema and the resolving of every rule. The file has a
 * line for what every call needs, one for each compiled operation, and one for the whole layers, each parsed on demand.
 */
export class PolicyCache {
  readonly #key: string;
  readonly #file: string;

  constructor(selection: Selection, env: Environment) {
    const variables = MACHINE_VARIABLES.map((name) => env[name]);
    this.#key = JSON.stringify([POLICY_CACHE.version, selection, INSTALL_FOLDER, variables]);
    this.#file = `${stateFolder(env)}/${POLICY_CACHE.path}/${fileKey(`${selection.isNamed}${selection.untrusted}${selection.own}${selection.project}`)}`;
  }

  read(): Cached | undefined {
    try {
      const bytes = readFileSync(this.#file);
      const { key, written, began, stamps, layers } = parseLine<Loaded & { key: string; written: number }>(bytes, 0);
      if (key !== this.#key || !isUnchanged(stamps)) return undefined;
      if (Math.abs(Date.now() - written) >= RULES_KEPT_MS) {
        return { began, stamps, layers: parseLine(bytes, COMPILED_OPERATIONS.length + 1) };
      }
      const rulesFor = (op: Operation): Rule[] | undefined =>
        COMPILED_OPERATIONS.includes(op) ? parseLine(bytes, COMPILED_OPERATIONS.indexOf(op) + 1) : undefined;
      return { began, stamps, layers, rulesFor };
    } catch {
      return undefined;
    }
  }

  write(reading: Loaded, compiled: readonly Rule[]): void {
    if (Object.values(reading.stamps).some(([, , changed = 0]) => changed > reading.began - TICK_MS)) return;
    const rules = COMPILED_OPERATIONS.map((op) => compiled.filter((rule) => rule.op === op));
    const layers = reading.layers.map((layer) => ({ ...layer, sources: layer.sources.map(withoutCompiled) }));
    // The cache outlives this process, so an upgrade of Ambit must invalidate it.
    const installed = [`${INSTALL_FOLDER}/dist/cli.cjs`, ...reading.layers.flatMap((layer) => layer.presets)];
    const stamps = { ...reading.stamps, ...stampsOf(installed) };
    const head = { key: this.#key, written: Date.now(), began: reading.began, stamps, layers };
    try {
      replaceFile(this.#file, [head, ...rules, reading.layers].map((line) => `${JSON.stringify(line)}\n`).join(""));
    } catch {
      // Deciding does not depend on a cache. An unwritable state folder is reported when a record is due.
    }
  }
}
