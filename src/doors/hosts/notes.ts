import { join, relative } from "node:path";
import type { Fields } from "../../core/model/fields.ts";
import type { Grant } from "../../core/model/gate.ts";
import { type Environment, homeFolder } from "../../core/os/places.ts";
import { realPath } from "../../core/os/resolve.ts";
import { hostFolder } from "./folders.ts";
import type { Host } from "./host.ts";

/**
 * What a host's model may do unasked in the folders that the host points it to. An agent could have replaced one with
 * a symlink, so each must lie in the host's own folder, or be read-only and reached from home without a link.
 */
export function notesGrants(host: Host, payload: Fields, env: Environment): Grant[] {
  const notes = host.notes?.(payload, env) ?? [];
  if (notes.length === 0) return [];
  const own = `${realPath(hostFolder(host.name, env))}/`;
  const home = homeFolder(env);
  return notes.flatMap((note): Grant[] => {
    const target = realPath(typeof note === "string" ? note : note.readOnly);
    const isOwn = target.startsWith(own);
    if (typeof note === "string")
      return isOwn ? (["read", "write"] as const).map((op) => ({ op, target, isHostsOwn: true })) : [];
    const isUnlinked = target === note.readOnly || target === join(realPath(home), relative(home, note.readOnly));
    return isOwn || isUnlinked ? [{ op: "read", target, isHostsOwn: true }] : [];
  });
}
