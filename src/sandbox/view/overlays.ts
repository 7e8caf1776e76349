import { mkdtempSync } from "node:fs";
import { isWithin } from "../../model/paths.ts";
import type { Layer } from "../../stage/stage.ts";
import { removeTree } from "../../system/entries.ts";
import type { Environment } from "../../system/places.ts";
import { GitView } from "./git-view.ts";
import { MaskLayers } from "./mask-layers.ts";
import type { OverlaidTree } from "./mounts.ts";
import { isWithinAny } from "./paths.ts";
import type { Tree } from "./plan.ts";
import type { Sight } from "./sight.ts";

export interface MaskedTree extends Tree {
  readonly hidden: readonly string[];
  /** Files that are shown empty. */
  readonly blanks: readonly string[];
}

export interface OverlayOrder {
  /** Those of `all` that go on an overlay. */
  readonly chosen: readonly MaskedTree[];
  readonly all: readonly MaskedTree[];
  readonly layers: readonly Layer[];
  readonly project: string;
  readonly reading: Sight;
}

interface Workshop {
  readonly masks: MaskLayers;
  readonly git: GitView;
}

/** Gives each overlay of a session the layer that masks it. */
export class Overlays {
  readonly #folder: string;
  readonly #env: Environment;
  readonly #workshops = new Map<string, Workshop>();
  #spare: string | undefined;

  constructor(folder: string, env: Environment) {
    this.#folder = folder;
    this.#env = env;
  }

  /** `close` takes the sandbox's own marks out of the layers. No process may be left on them. */
  open({ chosen, all, layers, project, reading }: OverlayOrder): { trees: OverlaidTree[]; close(): void } {
    if (chosen.length === 0) return { trees: [], close() {} };
    const { masks, git } = this.#workshopOutside(chosen.map(({ root }) => root));
    const worked = all.filter(({ root, writable }) => writable || isWithin(project, root));
    const indexes = git.markedIndexes(worked.flatMap(({ hidden }) => hidden));
    const roots = all.map(({ root }) => root);
    const standIns = [
      ...indexes.map(({ real, copy }): [string, string] => [real.file, copy.file]),
      ...git.worktreeLocks(project, roots),
    ].filter(([path]) => reading.allows(path, false));

    const taken = chosen.map(({ root, hidden, blanks }) => {
      const own = standIns.filter(([path]) => isWithin(path, root) && !isWithinAny(path, hidden));
      return {
        root,
        layer: layers.find((layer) => layer.root === root),
        mask: masks.take(root, hidden, new Map([...own, ...blanks.map((path) => [path, masks.emptyFile()] as const)])),
      };
    });
    return {
      trees: taken.map(({ root, layer, mask }) => ({ root, layer, mask: mask.folder })),
      close() {
        for (const { mask } of taken.splice(0)) mask.release();
        for (const index of indexes.splice(0)) git.unmark(index, layers);
      },
    };
  }

  close(): void {
    if (this.#spare) removeTree(this.#spare);
  }

  /** The kernel refuses a layer that lies inside another, as the state folder may. */
  #workshopOutside(roots: readonly string[]): Workshop {
    let folder = this.#folder;
    if (isWithinAny(folder, roots)) {
      this.#spare ??= mkdtempSync("/var/tmp/ambit-masks-");
      folder = this.#spare;
    }
    const workshop = this.#workshops.get(folder) ?? {
      masks: new MaskLayers(folder, this.#env),
      git: new GitView(folder),
    };
    this.#workshops.set(folder, workshop);
    return workshop;
  }
}
