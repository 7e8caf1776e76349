import { constants, lstatSync, type PathLike } from "node:fs";
import * as plain from "node:fs/promises";
import type { TransferEffect } from "../model/effect.ts";
import type { CheckedPath, Gate } from "../model/gate.ts";
import { descriptorPath } from "../os/pinned.ts";
import { pathText } from "./arguments.ts";
import { systemError } from "./node-errors.ts";
import { closingAfter, openDecided } from "./opening.ts";
import { carryOut, mustStillBeAllowed, type PermittedStep, type Step, withChecked } from "./step.ts";

const { COPYFILE_EXCL, O_CREAT, O_EXCL, O_RDONLY, O_WRONLY } = constants;

function transfer(syscall: string, op: TransferEffect["op"], from: PathLike, to: PathLike): Step {
  const [path, dest] = [pathText(from), pathText(to)];
  const walk = op === "copy" ? { walk: { followLinks: true } } : {};
  return { syscall, path, dest, effects: [{ op, from: path, target: dest, ...walk }] };
}

function between({ from, target }: PermittedStep, act: (from: string, to: string) => Promise<void>): Promise<void> {
  return withChecked(from, (source) => withChecked(target, (destination) => act(source, destination)));
}

export async function rename(gate: Gate, from: PathLike, to: PathLike): Promise<void> {
  const step = transfer("rename", "move", from, to);
  return carryOut(gate, step, (permitted) =>
    between(permitted, (source, destination) => {
      // A folder takes along whatever is in it by now, and may itself have been a file a moment ago.
      const move = { op: "move", from: permitted.from, target: permitted.target } as const;
      if (lstatSync(source).isDirectory())
        mustStillBeAllowed(permitted, { op: "write", target: permitted.from, effects: [move] });
      return plain.rename(source, destination);
    }),
  );
}

export async function link(gate: Gate, from: PathLike, to: PathLike): Promise<void> {
  return carryOut(gate, transfer("link", "link", from, to), (permitted) => between(permitted, plain.link));
}

export async function symlink(gate: Gate, text: PathLike, to: PathLike): Promise<void> {
  const step = transfer("symlink", "symlink", text, to);
  return carryOut(gate, step, ({ target }) => withChecked(target, (entry) => plain.symlink(step.path, entry)));
}

export async function copyFile(gate: Gate, from: PathLike, to: PathLike, mode = 0): Promise<void> {
  return carryOut(gate, transfer("copyfile", "copy", from, to), (permitted) =>
    copyContent(permitted, permitted.from, permitted.target, mode),
  );
}

/** Both files are opened and verified first. The kernel then copies between the descriptors, with the file's mode. */
export function copyContent(permitted: PermittedStep, from: CheckedPath, to: CheckedPath, mode: number): Promise<void> {
  return closingAfter(openDecided(permitted, { path: from, flags: O_RDONLY }), (source) => {
    if (source.stats.isDirectory()) throw systemError("EISDIR", { syscall: "copyfile", path: from });
    const flags = O_WRONLY | O_CREAT | (mode & COPYFILE_EXCL ? O_EXCL : 0);
    return closingAfter(openDecided(permitted, { path: to, flags, mode: 0o600 }), (copy) =>
      plain.copyFile(descriptorPath(source.descriptor), descriptorPath(copy.descriptor), mode & ~COPYFILE_EXCL),
    );
  });
}
