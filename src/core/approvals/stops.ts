import { existsSync, rmSync } from "node:fs";
import { printable } from "../model/text.ts";
import { entryAt } from "../os/entries.ts";
import { withLock } from "../os/lock.ts";
import { fileKey } from "../state/file-key.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { STOPS } from "../state/layout.ts";

/** A protected file that has appeared, and the id of the request about it. */
export interface Stop {
  readonly id: string;
  readonly path: string;
  readonly isRejected?: true;
}

export function stopsFolder(stateFolder: string): string {
  return `${stateFolder}/${STOPS.path}`;
}

export function stopMessage({ id, path, isRejected }: Stop): string {
  const remedy = isRejected ? `remove it, having rejected ${id}` : `remove it, or to run \`ambit approve ${id}\``;
  return (
    `${printable(path)} is protected, and appeared while a command ran. Ambit cannot tell who made it, ` +
    `so no call passes in this project. Stop, and ask the user to ${remedy}.`
  );
}

/** The stops that block every call of one project, in all processes. With no stops, there is no file to read. */
export class Stops {
  readonly #file: string;

  constructor(stateFolder: string, project: string) {
    this.#file = `${stopsFolder(stateFolder)}/${fileKey(project)}.json`;
  }

  /** A stop ends when its file is gone. */
  inForce(): Stop[] {
    if (!existsSync(this.#file)) return [];
    const stops = this.#read();
    return stops.every(({ path }) => entryAt(path)) ? stops : this.#change((all) => all);
  }

  add(stop: Stop): void {
    this.#change((all) => [...all.filter(({ id }) => id !== stop.id), stop]);
  }

  lift(id: string): void {
    this.#change((all) => all.filter((stop) => stop.id !== id));
  }

  #read(): Stop[] {
    return readStored<{ stops: Stop[] }>(this.#file, STOPS.version)?.stops ?? [];
  }

  #change(edit: (stops: Stop[]) => Stop[]): Stop[] {
    return withLock(`${this.#file}.lock`, () => {
      const stops = edit(this.#read()).filter(({ path }) => entryAt(path));
      if (stops.length > 0) writeStored(this.#file, STOPS.version, { stops });
      else rmSync(this.#file, { force: true });
      return stops;
    });
  }
}
