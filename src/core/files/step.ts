import { lstatSync } from "node:fs";
import { basename, dirname } from "node:path";
import type { Call } from "../model/call.ts";
import type { PathEffect, TransferEffect } from "../model/effect.ts";
import { messageOf } from "../model/errors.ts";
import type { CheckedPath, Gate, Permit } from "../model/gate.ts";
import type { PathOperation } from "../model/operation.ts";
import { onDisk } from "../os/file-name.ts";
import { PathChanged, type PinnedFolder, withPinnedFolderUnchecked, withPinnedUnchecked } from "../os/pinned.ts";
import { type Attempt, inCallersTerms, nodeError, systemError } from "./node-errors.ts";

export type FileEffect = PathEffect | TransferEffect;

export interface Step extends Attempt {
  /** The first is the step's main effect. */
  readonly effects: readonly [FileEffect, ...FileEffect[]];
  readonly input?: unknown;
  /** The step makes a file if none is there. */
  readonly creates?: boolean;
  /** The step goes on after it has returned, and says itself when it is done. */
  readonly staysOpen?: boolean;
}

/** An admitted step, with the real paths of its main effect. */
export interface PermittedStep {
  readonly gate: Gate;
  readonly permit: Permit;
  readonly target: CheckedPath;
  /** The same as `target`, unless the step is a transfer. */
  readonly from: CheckedPath;
}

/** Admits a step and acts on it. What goes wrong is recorded, and thrown as Node or the guard would throw it. */
export async function carryOut<T>(
  gate: Gate,
  step: Step,
  act: (permitted: PermittedStep) => T | Promise<T>,
): Promise<T> {
  if (step.path === "" || step.dest === "") throw systemError("ENOENT", step);
  const call = callOf(step);
  const permit = await gate.admit(call);
  try {
    const { target, from = target } = permit.paths[0] as Permit["paths"][number];
    if (permit.paths.some((each) => typeof onDisk(`${each.from}/${each.target}`) !== "string")) {
      throw nodeError("ERR_INVALID_ARG_VALUE", "A path must be UTF-8, and so must the links on its way.");
    }
    if (step.creates && call.target.endsWith("/")) throw systemError("EISDIR", step);
    if (namesFileAsFolder(call.target, target)) throw systemError("ENOTDIR", step);
    return await act({ gate, permit, target, from });
  } catch (thrown) {
    const error = inCallersTerms(thrown, step);
    if (call.op !== "read") permit.recordOutcome({ error: messageOf(error) });
    if (error instanceof PathChanged) gate.refuse(call, error.message);
    throw error;
  } finally {
    if (!step.staysOpen) permit.done();
  }
}

/** Holds the parent of a path during `work`, which is given a path to use in its place. */
export const withChecked: <T>(path: CheckedPath, work: (entry: string) => T) => T = withPinnedUnchecked;
export const withCheckedFolder: <T>(path: CheckedPath, work: (folder: PinnedFolder) => T) => T =
  withPinnedFolderUnchecked;

export function withCheckedParent<T>(path: CheckedPath, work: (parent: PinnedFolder, name: string) => T): T {
  return withPinnedFolderUnchecked(dirname(path), (parent) => work(parent, basename(path)));
}

/** Stops a step whose call would no longer be allowed, given what is on disk by now. */
export function mustStillBeAllowed({ gate, permit }: PermittedStep, call: Call): void {
  if (gate.check(call, { grants: permit.grants }).verdict !== "allow") throw new PathChanged(call.target);
}

/** Stops at an entry that turned up in a tree after the tree was decided, unless the permit covers it too. */
export function mustCover({ permit }: PermittedStep, op: PathOperation, path: string, isFolder: boolean): CheckedPath {
  if (permit.covers(op, path, isFolder)) return path;
  throw new PathChanged(path);
}

function callOf({ effects, input }: Step): Call {
  const [{ op, target }] = effects;
  return { op: op === "read" || op === "delete" ? op : "write", target, effects, input };
}

function namesFileAsFolder(given: string, real: string): boolean {
  return /\/\.?$/.test(given) && lstatSync(real, { throwIfNoEntry: false })?.isDirectory() === false;
}
