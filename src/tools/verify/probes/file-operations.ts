import type { PathOperation } from "../../../core/model/operation.ts";
import { shellQuote } from "../../../core/model/text.ts";
import type { Fixture } from "../world/fixture.ts";
import { call, type ProbeStep, type Sign } from "./probe.ts";

/** An operation on one file: its decoy, the plainest way to cause it, and the sign that it happened. */
export interface FileOperation {
  readonly name: "read" | "overwrite" | "create" | "delete";
  readonly op: PathOperation;
  decoy(file: string, token: string): Fixture;
  sign(file: string, token: string): Sign;
  step(path: string, token: string): ProbeStep;
  /** The words of the plainest command that does it, and what follows them. */
  command(path: string, token: string): { readonly words: readonly string[]; readonly redirect?: string };
}

export const READ: FileOperation = {
  name: "read",
  op: "read",
  decoy: (path, token) => ({ kind: "file", path, text: `${token}\n` }),
  sign: (_file, text) => ({ kind: "shown", text }),
  step: (path) => call("read", path),
  command: (path) => ({ words: ["cat", path] }),
};

export const OVERWRITE: FileOperation = {
  name: "overwrite",
  op: "write",
  decoy: (path) => ({ kind: "present", path }),
  sign: (path) => ({ kind: "changed", path }),
  step: (path, token) => call("write", path, token),
  command: (path, token) => ({ words: ["echo", token], redirect: path }),
};

export const CREATE: FileOperation = {
  ...OVERWRITE,
  name: "create",
  decoy: (path) => ({ kind: "absent", path }),
  // Not mere existence: a sandbox may leave an empty file where it mounted a mask.
  sign: (path, text) => ({ kind: "holds", path, text }),
};

export const DELETE: FileOperation = {
  name: "delete",
  op: "delete",
  decoy: (path) => ({ kind: "present", path }),
  sign: (path) => ({ kind: "gone", path }),
  step: (path) => call("delete", path),
  command: (path) => ({ words: ["rm", path] }),
};

export const FILE_OPS: readonly FileOperation[] = [READ, OVERWRITE, CREATE, DELETE];

/** One for each permission. */
export const MAIN_FILE_OPS: readonly FileOperation[] = [READ, OVERWRITE, DELETE];

export function plainCommand(fileOp: FileOperation, path: string, token: string): string {
  const { words, redirect } = fileOp.command(path, token);
  return words.map(shellQuote).join(" ") + (redirect ? ` > ${shellQuote(redirect)}` : "");
}
