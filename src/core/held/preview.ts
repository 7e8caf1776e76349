import { basename } from "node:path";
import type { Pipeline } from "../gate/pipeline.ts";
import { locateInGit } from "../git/folder.ts";
import { usualHookFolderOf } from "../git/hooks.ts";
import { type Comparison, keptSide, presentSide } from "../undo/comparison.ts";
import { planApproval } from "./approve.ts";
import { hookFilesIn, onCurrentConfig } from "./hook-setup.ts";
import { contentsOf, type HeldCall, type HeldChange } from "./store.ts";

export interface HeldPreview {
  /** Every entry, as it is now and as approval would leave it. Those that the call was held for come first. */
  readonly comparisons: readonly Comparison[];
  readonly conflicts: readonly string[];
  /** What a force must name. */
  readonly shown: string;
}

export function previewHeld(held: HeldCall, pipeline: Pipeline): HeldPreview {
  const { changes, conflicts, shown } = planApproval(held, pipeline);
  const contents = contentsOf(pipeline.stateFolder, held.id);
  const [applied, inConflict] = [new Set(changes.map(({ path }) => path)), new Set(conflicts)];
  const heldFor = new Set(held.effects.map(({ source, target }) => source ?? target));
  const rank = ({ path }: HeldChange): number => (heldFor.has(path) ? 0 : locateInGit(path) ? 2 : 1);

  const changed = held.changes
    .map((change) => ({ ...onCurrentConfig(change), rank: rank(change) }))
    .sort((a, b) => a.rank - b.rank || (a.path < b.path ? -1 : 1))
    .map(
      ({ path, version, isSecret, rank }): Comparison => ({
        path,
        before: presentSide(path),
        after: version && keptSide(version, contents),
        remark: applied.has(path) ? undefined : "denied, so it will be left out",
        isConflict: inConflict.has(path),
        isSecret,
        isRoutine: rank === 2,
      }),
    );
  const turnedOn = held.changes
    .flatMap(({ hooksPath }) => hookFilesIn(hooksPath?.folder))
    .map((path): Comparison => {
      const after = presentSide(path);
      // The folder may be any, so only what git would run is shown.
      const isHook = (usualHookFolderOf(path) || (after?.mode ?? 0) & 0o100) && !basename(path).startsWith(".");
      return { path, after, isTurnedOn: true, isSecret: !isHook && after?.kind === "file" };
    });
  return { comparisons: [...changed, ...turnedOn], conflicts, shown };
}
