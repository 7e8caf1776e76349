import { mkdirSync, mkdtempSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { isWithin } from "../../model/paths.ts";
import { entryAt, removeTree } from "../../system/entries.ts";
import type { Environment } from "../../system/places.ts";
import type { Job } from "../job.ts";
import { PolicyKeys } from "../scratch.ts";
import { GitView } from "./git-view.ts";
import { boundSockets, HOST_DISK, isOnLocalDisk, mountPoints } from "./host-disk.ts";
import { MaskLayers } from "./mask-layers.ts";
import type { BoundTree, Layer, OverlaidTree } from "./mounts.ts";
import { isWithinAny, type Tree } from "./plan.ts";
import type { Filter } from "./sight.ts";
import type { Survey } from "./survey.ts";
import type { TreeIndexes } from "./tree-index.ts";

/** They hold no sockets, and programs start faster from them without an overlay. */
const PLAIN_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix", "/sys", "/snap"];

export interface OpenTrees {
  readonly overlaid: readonly OverlaidTree[];
  readonly bound: readonly BoundTree[];
  /** What is masked in the writable trees. */
  readonly hidden: readonly string[];
  /** The entries that must not be written and have appeared since the trees were opened. */
  newlyProtected(): Promise<string[]>;
  /** Takes the sandbox's own marks out of the layers. No process may be left on them. */
  close(): void;
}

/** Finds what to mask in each tree of a view, and chooses between an overlay and a plain mount. */
export class TreeOpener {
  readonly #indexes: TreeIndexes;
  readonly #keys = new PolicyKeys();
  readonly #env: Environment;
  readonly #home: string;
  readonly #workshops = new Map<string, { masks: MaskLayers; git: GitView }>();
  #spare: string | undefined;

  constructor(folder: string, indexes: TreeIndexes, env: Environment) {
    this.#home = join(folder, "layers");
    this.#indexes = indexes;
    this.#env = env;
    mkdirSync(this.#home);
  }

  /** `hasOverlays` is false on a machine that cannot mount one. */
  async open(job: Job, view: Survey, hasOverlays: boolean): Promise<OpenTrees> {
    const mounted = hasOverlays ? mountPoints() : [];
    // The kernel refuses an overlay that would uncover what a mount hides.
    const canOverlay = ({ root, isFolder, isPlain }: Tree): boolean =>
      hasOverlays && isFolder && !isPlain && !mounted.some((point) => point !== root && isWithin(point, root));
    const writable = view.trees.filter((tree) => tree.writable);
    const staged = writable.filter((tree) => job.staged && canOverlay(tree)).map(({ root }) => root);
    const direct = writable.map(({ root }) => root).filter((root) => !staged.includes(root));
    const layers = await job.openTrees({ staged, direct });

    await this.#indexes.catchUp();
    const refused = (root: string, filter: Filter): string[] => this.#refused(job, view, root, filter);
    const masked = view.trees.map((tree) => ({
      ...tree,
      hidden: tree.isFolder ? refused(tree.root, view.reading) : [],
    }));
    const needsNoOverlay = ({ root, hidden }: (typeof masked)[number]): boolean =>
      (isWithinAny(root, PLAIN_FOLDERS) && hidden.length === 0) || !isOnLocalDisk(root);
    const onOverlay = masked.filter((tree) =>
      tree.writable ? staged.includes(tree.root) : canOverlay(tree) && !needsNoOverlay(tree),
    );
    const inProjects = masked.flatMap(({ root, hidden, writable }) =>
      writable || isWithin(job.gate.policy.project, root) ? hidden : [],
    );
    const overlays = this.#overlay(job, view, onOverlay, layers, inProjects);

    const sockets = process.platform === "linux" ? boundSockets() : [];
    const frozenIn = ({ root, isFolder, writable }: Tree): string[] =>
      writable && isFolder ? refused(root, view.writing) : [];
    const bound = masked
      .filter((tree) => !onOverlay.includes(tree))
      .map((tree): BoundTree => {
        const covered = [...tree.hidden, ...innerMounts(tree.root, view)];
        const own = sockets.filter((path) => isWithin(path, tree.root) && !isWithinAny(path, covered));
        // A link needs no mask, since what it leads to has its own, and a mount would follow it.
        const hidden = [...tree.hidden.filter(HOST_DISK.kindOf), ...own];
        return {
          ...tree,
          hidden: hidden.map((path) => ({ path, isFolder: HOST_DISK.kindOf(path) === "folder" })),
          frozen: frozenIn(tree).filter((path) => HOST_DISK.kindOf(path) && !isWithinAny(path, tree.hidden)),
        };
      });
    const directTrees = view.trees.filter(({ root }) => direct.includes(root));
    const before = new Set(directTrees.flatMap(frozenIn).map(identityOf));

    return {
      overlaid: overlays.trees,
      bound,
      hidden: masked.flatMap((tree) => (tree.writable ? tree.hidden : [])),
      newlyProtected: async () => {
        if (directTrees.length > 0) await this.#indexes.catchUp();
        return directTrees.flatMap(frozenIn).filter((path) => !before.has(identityOf(path)));
      },
      close: overlays.close,
    };
  }

  close(): void {
    if (this.#spare) removeTree(this.#spare);
  }

  /** A plain project keeps its index although `.git` is mounted apart: a second one would mean a second walk. */
  #refused({ gate }: Job, view: Survey, root: string, filter: Filter): string[] {
    const inner = innerMounts(root, view);
    const skipped = view.trees.some((tree) => tree.root === root && tree.isPlain) ? [] : inner;
    const refused = this.#indexes.refused(this.#keys.of(gate.policy), root, filter, skipped);
    return refused.filter((path) => !isWithinAny(path, inner));
  }

  #overlay(
    { gate }: Job,
    view: Survey,
    trees: readonly (Tree & { hidden: readonly string[] })[],
    layers: readonly Layer[],
    inProjects: readonly string[],
  ): { trees: OverlaidTree[]; close(): void } {
    const { masks, git } = this.#workshop(trees.map(({ root }) => root));
    const { project } = gate.policy;
    const indexes = trees.length > 0 ? git.markedIndexes(inProjects) : [];
    const standIns = [
      ...indexes.map(({ index, copy }): [string, string] => [index, copy]),
      ...git.worktreeLocks(
        project,
        view.trees.map(({ root }) => root),
      ),
    ].filter(([path]) => view.reading.allows(path, false));

    const taken = trees.map(({ root, hidden }) => {
      const own = standIns.filter(([path]) => isWithin(path, root) && !isWithinAny(path, hidden));
      return { root, layer: layers.find((layer) => layer.root === root), mask: masks.take(root, hidden, new Map(own)) };
    });
    return {
      trees: taken.map(({ root, layer, mask }) => ({ root, layer, mask: mask.folder })),
      close() {
        for (const { mask } of taken) mask.release();
        for (const index of indexes) git.unmark(index, layers);
      },
    };
  }

  /** The kernel refuses a layer that lies inside another, as the state folder may. */
  #workshop(roots: readonly string[]): { masks: MaskLayers; git: GitView } {
    const isInside = isWithinAny(this.#home, roots);
    if (isInside) this.#spare ??= mkdtempSync("/var/tmp/ambit-masks-");
    const folder = isInside ? (this.#spare as string) : this.#home;
    const workshop = this.#workshops.get(folder) ?? {
      masks: new MaskLayers(folder, this.#env),
      git: new GitView(folder, this.#env),
    };
    this.#workshops.set(folder, workshop);
    return workshop;
  }
}

/** What covers parts of a tree with a mount of its own. */
function innerMounts(root: string, { trees, tempFolders }: Survey): string[] {
  return [...trees.map((tree) => tree.root), ...tempFolders].filter((inner) => inner !== root && isWithin(inner, root));
}

/** No mount can hold a link, so one that leads somewhere else counts as new. */
function identityOf(path: string): string {
  const stats = entryAt(path);
  return `${path}\0${stats?.isSymbolicLink() ? readlinkSync(path) : ""}`;
}
