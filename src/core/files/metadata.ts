import {
  type BigIntStats,
  constants,
  type Mode,
  type PathLike,
  type StatOptions,
  type Stats,
  type TimeLike,
} from "node:fs";
import * as plain from "node:fs/promises";
import type { CheckedPath, Gate } from "../model/gate.ts";
import { descriptorPath, HOLD, PathChanged } from "../os/pinned.ts";
import { type Encoded, encodedName, optionsOf, pathText } from "./arguments.ts";
import { type Access, closingAfter, openDecided } from "./opening.ts";
import { carryOut, type Step, withChecked } from "./step.ts";

/** Learning about an entry takes no more leave than listing its folder. */
function lookingAt(syscall: string, file: PathLike, onLink = false): Step {
  const path = pathText(file);
  return { syscall, path, effects: [{ op: "read", target: path, reach: "name", onLink }] };
}

async function statDecided(path: CheckedPath, options?: StatOptions): Promise<Stats | BigIntStats> {
  const stats = await withChecked(path, (entry) => plain.lstat(entry, options));
  if (stats.isSymbolicLink()) throw new PathChanged(path);
  return stats;
}

export async function stat(gate: Gate, file: PathLike, options?: StatOptions): Promise<Stats | BigIntStats> {
  return carryOut(gate, lookingAt("stat", file), ({ target }) => statDecided(target, options));
}

export async function lstat(gate: Gate, file: PathLike, options?: StatOptions): Promise<Stats | BigIntStats> {
  return carryOut(gate, lookingAt("lstat", file, true), ({ target }) =>
    withChecked(target, (entry) => plain.lstat(entry, options)),
  );
}

export async function access(gate: Gate, file: PathLike, mode?: number): Promise<void> {
  return carryOut(gate, lookingAt("access", file), async ({ target }) => {
    await statDecided(target);
    await withChecked(target, (entry) => plain.access(entry, mode));
  });
}

export async function readlink(gate: Gate, file: PathLike, options?: Encoded | string): Promise<string | Buffer> {
  const text = await carryOut(gate, lookingAt("readlink", file, true), ({ target }) =>
    withChecked(target, (entry) => plain.readlink(entry)),
  );
  return encodedName(text, optionsOf(options));
}

export async function realpath(gate: Gate, file: PathLike, options?: Encoded | string): Promise<string | Buffer> {
  return carryOut(gate, lookingAt("realpath", file), async ({ target }) => {
    await statDecided(target);
    return encodedName(target, optionsOf(options));
  });
}

export async function chmod(gate: Gate, file: PathLike, mode: Mode): Promise<void> {
  return change(gate, { syscall: "chmod", file, input: mode }, (held) => plain.chmod(held, mode));
}

export async function utimes(gate: Gate, file: PathLike, accessed: TimeLike, modified: TimeLike): Promise<void> {
  const input = [accessed, modified];
  return change(gate, { syscall: "utime", file, input }, (held) => plain.utimes(held, accessed, modified));
}

export async function truncate(gate: Gate, file: PathLike, length?: number): Promise<void> {
  const flags = constants.O_RDWR;
  return change(gate, { syscall: "open", file, input: length, flags }, (held) => plain.truncate(held, length));
}

interface Change {
  readonly syscall: string;
  readonly file: PathLike;
  readonly input: unknown;
  readonly flags?: number;
}

/** These calls follow a final link, so they are given the open file and not its name. */
function change(gate: Gate, what: Change, act: (held: string) => Promise<void>): Promise<void> {
  const { syscall, file, input, flags = HOLD } = what;
  const path = pathText(file);
  const access: Access[] = ["write"];
  return carryOut(
    gate,
    { syscall, path, effects: [{ op: "write", target: path }], input: { syscall, input } },
    (permitted) =>
      closingAfter(openDecided(permitted, { path: permitted.target, flags, access }), (open) =>
        act(descriptorPath(open.descriptor)),
      ),
  );
}
