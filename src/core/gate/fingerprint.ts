import type { Finding } from "../decide/finding.ts";
import type { Call } from "../model/call.ts";
import { stableJson } from "../model/fields.ts";
import { isPathOperation } from "../model/operation.ts";
import { visibleEntry } from "../os/entries.ts";
import { stateApartFromEntries } from "../os/identity.ts";
import { walkAsProgram } from "../os/walk.ts";

/**
 * A digest of a call, its effects, the state of every target that it asks about, and the state of the files that it
 * reads, such as a script. It is the same in any process.
 */
export function fingerprintOf(call: Call, cwd: string, findings: readonly Finding[], sortsKeys = true): string {
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  const add = (...parts: unknown[]): unknown => hash.update(stableJson(parts, sortsKeys));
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
