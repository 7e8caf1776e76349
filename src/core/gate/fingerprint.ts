import type { Finding } from "../decide/finding.ts";
import type { Call } from "../model/call.ts";
import { isPlainObject } from "../model/fields.ts";
import { isPathOperation } from "../model/operation.ts";
import { visibleEntry } from "../os/entries.ts";
import { stateApartFromEntries } from "../os/identity.ts";
import { walkAsProgram } from "../os/walk.ts";

/** A database may give an object's keys back in another order, and it is still the same call. */
function canonical(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return `${value}`;
  return isPlainObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

/**
 * A digest of a call, its effects, the state of every target that it asks about, and the state of the files that it
 * reads, such as a script. It is the same in any process.
 */
export function fingerprintOf(call: Call, cwd: string, findings: readonly Finding[]): string {
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  const add = (...parts: unknown[]): unknown => hash.update(JSON.stringify(parts, canonical));
  add(call.op, call.target, call.args, call.env, cwd);
  if (ArrayBuffer.isView(call.input)) hash.update(call.input as Uint8Array);
  else add(call.input);

  for (const { op, target, request, ruling, isTree } of findings) {
    const isAsked = ruling.verdict === "ask";
    const hasState = isPathOperation(op) && (isAsked || op === "read");
    add(op, target, ruling.verdict, hasState && stateApartFromEntries(visibleEntry(target)));
    if (request) add(request);
    if (!isAsked || !isTree) continue;
    walkAsProgram(target, {}, ({ path }) => {
      hash.update(`${path}\0${stateApartFromEntries(visibleEntry(path))}\0`);
      return undefined;
    });
  }
  return hash.digest("hex");
}
