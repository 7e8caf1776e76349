import type { Finding } from "../decide/finding.ts";
import type { Call } from "../model/call.ts";
import { isPathOperation } from "../model/operation.ts";
import { visibleEntry } from "../os/resolve.ts";
import { walkAsProgram } from "../os/walk.ts";

/** A folder's timestamps change with every unrelated file in it, so only its identity counts. */
function stateOf(path: string): string {
  const stats = visibleEntry(path);
  if (!stats) return "absent";
  return stats.isFile() || stats.isSymbolicLink()
    ? `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}`
    : `${stats.ino}`;
}

/**
 * A digest of a call, its effects, the state of every target that it asks about, and the state of the files that it
 * reads, such as a script. It is the same in any process.
 */
export function fingerprintOf(call: Call, cwd: string, findings: readonly Finding[]): string {
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  const add = (...parts: unknown[]): unknown =>
    hash.update(JSON.stringify(parts, (_key, value) => (typeof value === "bigint" ? `${value}` : value)));
  add(call.op, call.target, call.args, call.env, cwd);
  if (ArrayBuffer.isView(call.input)) hash.update(call.input as Uint8Array);
  else add(call.input);

  for (const { op, target, ruling, isTree } of findings) {
    const isAsked = ruling.verdict === "ask";
    add(op, target, ruling.verdict, isPathOperation(op) && (isAsked || op === "read") && stateOf(target));
    if (!isAsked || !isTree) continue;
    walkAsProgram(target, {}, ({ path }) => {
      hash.update(`${path}\0${stateOf(path)}\0`);
      return undefined;
    });
  }
  return hash.digest("hex");
}
