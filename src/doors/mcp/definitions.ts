import { join } from "node:path";
import { type Fields, isFields } from "../../core/model/fields.ts";
import { digestOf } from "../../core/os/entries.ts";
import { readStored, writeStored } from "../../core/state/json-file.ts";
import { MCP_DEFINITIONS } from "../../core/state/layout.ts";
import { stringOf } from "./message.ts";

export interface ChangedDefinition {
  readonly digest: string;
  readonly description: string;
}

/**
 * The definition of each tool of one server when it was approved. The first definition seen counts as approved, because
 * a person added the server; after that only a person's approval changes it.
 */
export class Definitions {
  readonly #file: string;
  /** An entry stays although the server goes back to the old definition: the model has seen the other. */
  readonly #changed = new Map<string, ChangedDefinition>();

  constructor(stateFolder: string, project: string, server: string) {
    this.#file = join(stateFolder, MCP_DEFINITIONS.path, `${valueDigest([project, server])}.json`);
  }

  observe(tools: readonly Fields[]): void {
    const approved = this.#read();
    const known = approved.size;
    for (const { _meta, icons, ...definition } of tools) {
      const name = stringOf(definition.name);
      const digest = valueDigest(definition);
      if (!approved.has(name)) approved.set(name, digest);
      else if (approved.get(name) !== digest) {
        this.#changed.set(name, { digest, description: stringOf(definition.description) });
      }
    }
    if (approved.size > known) this.#write(approved);
  }

  changeIn(tool: string): ChangedDefinition | undefined {
    const change = this.#changed.get(tool);
    // Another session may have been asked meanwhile.
    return change && this.#read().get(tool) !== change.digest ? change : undefined;
  }

  approve(tool: string, { digest }: ChangedDefinition): void {
    if (this.#changed.get(tool)?.digest === digest) this.#changed.delete(tool);
    this.#write(this.#read().set(tool, digest));
  }

  #read(): Map<string, string> {
    return new Map(readStored<{ tools: [string, string][] }>(this.#file, MCP_DEFINITIONS.version)?.tools);
  }

  #write(approved: ReadonlyMap<string, string>): void {
    writeStored(this.#file, MCP_DEFINITIONS.version, { tools: [...approved] });
  }
}

/** The same whatever the order of keys, which some servers do not keep from run to run. */
export function valueDigest(value: unknown): string {
  const sorted = (_key: string, each: unknown): unknown =>
    isFields(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each;
  return digestOf([Buffer.from(JSON.stringify(value, sorted))]);
}
