import { basename } from "node:path";
import type { PathEffect } from "../../../core/model/effect.ts";
import { locate } from "../../../core/os/resolve.ts";
import { walkAsProgram } from "../../../core/os/walk.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { rulingOnFile } from "../../../core/secrets/plain-files.ts";
import type { Action } from "../host.ts";

const MOST_NAMES = 200;

/** Has a search pass over the banned entries in its way, where the host lets its globs be added to. */
export function narrowedSearch(action: Action, policy: Policy): Action {
  const { call, excluding } = action;
  if (!excluding) return action;
  const effects = call.effects as readonly PathEffect[];
  const names = [...new Set(effects.flatMap((effect) => bannedNamesIn(effect, policy)))];
  if (names.length === 0 || names.length > MOST_NAMES) return action;
  const narrowed = effects.map(({ walk = {}, ...effect }) => {
    const exclude = [...(walk.exclude ?? []), ...names];
    return { ...effect, walk: { ...walk, exclude, excludeFolders: [...(walk.excludeFolders ?? []), ...names] } };
  });
  return { ...action, call: { ...call, effects: narrowed }, pinned: excluding(names) };
}

/** As globs. A name with any other character than these is left to the decision, which refuses the search. */
function bannedNamesIn({ target, walk = {} }: PathEffect, policy: Policy): string[] {
  const { path: root, stats } = locate(target);
  const names: string[] = [];
  if (!stats?.isDirectory() || policy.path("read", root, true).verdict !== "allow") return names;
  if (policy.isUniformBelow("read", root)) return names;
  walkAsProgram(root, walk, ({ path, kind }) => {
    if (kind === "link") return undefined;
    if (rulingOnFile(policy, "read", path, kind === "folder").verdict !== "deny")
      return kind === "folder" && policy.isUniformBelow("read", path) ? "skip" : undefined;
    if (/^[\w.~#@+ -]+$/.test(basename(path))) names.push(basename(path).replaceAll(" ", "?"));
    return "skip";
  });
  return names;
}
